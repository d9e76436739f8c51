#include "net/tls/settings.h"

#include <errno.h>
#include <openssl/evp.h>

#include "config/table.h"
#include "os/file.h"
#include "os/note.h"

enum {
    LARGEST_STORE_BYTES = 16 * 1024 * 1024
};

const char *tls_key_name(enum tls_key key)
{
    static const char *const names[TLS_KEYS] = {
        [TLS_PROTOCOL] = "ssl.protocol",
        [TLS_ENABLED_PROTOCOLS] = "ssl.enabled.protocols",
        [TLS_CIPHER_SUITES] = "ssl.cipher.suites",
        [TLS_CLIENT_AUTH] = "ssl.client.auth",
        [TLS_ENDPOINT_IDENTIFICATION] = "ssl.endpoint.identification.algorithm",
        [TLS_PRINCIPAL_RULES] = "ssl.principal.mapping.rules",
        [TLS_KEYSTORE_TYPE] = "ssl.keystore.type",
        [TLS_KEYSTORE_LOCATION] = "ssl.keystore.location",
        [TLS_KEYSTORE_PASSWORD] = "ssl.keystore.password",
        [TLS_KEYSTORE_KEY] = "ssl.keystore.key",
        [TLS_KEYSTORE_CHAIN] = "ssl.keystore.certificate.chain",
        [TLS_KEY_PASSWORD] = "ssl.key.password",
        [TLS_TRUSTSTORE_TYPE] = "ssl.truststore.type",
        [TLS_TRUSTSTORE_LOCATION] = "ssl.truststore.location",
        [TLS_TRUSTSTORE_PASSWORD] = "ssl.truststore.password",
        [TLS_TRUSTSTORE_CERTIFICATES] = "ssl.truststore.certificates",
    };
    return names[key];
}

void tls_settings_gather(struct tls_settings *settings, tls_lookup_cb *lookup, const void *arg)
{
    *settings = (struct tls_settings){0};
    for (enum tls_key key = 0; key < TLS_KEYS; key++) {
        const char *text = lookup(arg, tls_key_name(key));
        if (!text)
            text = setting_find(SCOPE_BROKER, slice_from(tls_key_name(key)))->default_text;
        struct slice trimmed = slice_trim(slice_from(text));
        settings->texts[key] = trimmed.len ? slice_dup(trimmed) : NULL;
    }
}

static int read_whole(struct os *os, const char *path, struct buf *contents)
{
    int fd = file_open(os, path, FILE_READ_ONLY);
    if (fd < 0)
        return fd;
    int64_t size = file_size(os, fd);
    if (size > LARGEST_STORE_BYTES)
        size = -EFBIG;
    if (size > 0)
        size = file_read(os, fd, buf_reserve(contents, (size_t)size), (size_t)size, 0);
    contents->len = (size_t)max_i64(size, 0);
    (void)file_close(os, fd);
    return (int)min_i64(size, 0);
}

static bool read_store(struct tls_settings *settings, enum tls_key key, struct buf *contents,
                       struct os *os, struct problem *problem)
{
    const char *path = settings->texts[key];
    int err = path ? read_whole(os, path, contents) : 0;
    return !err || problem_set(problem, "cannot read %s %s: %s", tls_key_name(key), path,
                               os_error_text(err));
}

bool tls_settings_read_stores(struct tls_settings *settings, struct os *os, struct problem *problem)
{
    return read_store(settings, TLS_KEYSTORE_LOCATION, &settings->key_store, os, problem) &&
           read_store(settings, TLS_TRUSTSTORE_LOCATION, &settings->trust_store, os, problem);
}

static void add_to_digest(EVP_MD_CTX *sha, struct slice part)
{
    INVARIANT(EVP_DigestUpdate(sha, &part.len, sizeof part.len));
    INVARIANT(EVP_DigestUpdate(sha, part.data, part.len));
}

struct tls_digest tls_settings_digest(const struct tls_settings *settings)
{
    EVP_MD_CTX *sha = EVP_MD_CTX_new();
    INVARIANT(sha && EVP_DigestInit(sha, EVP_sha256()));
    for (enum tls_key key = 0; key < TLS_KEYS; key++)
        add_to_digest(sha, slice_from(settings->texts[key]));
    add_to_digest(sha, buf_slice(&settings->key_store));
    add_to_digest(sha, buf_slice(&settings->trust_store));
    struct tls_digest digest;
    INVARIANT(EVP_DigestFinal(sha, digest.bytes, NULL));
    EVP_MD_CTX_free(sha);
    return digest;
}

void tls_settings_free(struct tls_settings *settings)
{
    for (enum tls_key key = 0; key < TLS_KEYS; key++) {
        if (settings->texts[key])
            OPENSSL_cleanse(settings->texts[key], strlen(settings->texts[key]));
        free(settings->texts[key]);
    }
    if (settings->key_store.len)
        OPENSSL_cleanse(settings->key_store.data, settings->key_store.len);
    buf_free(&settings->key_store);
    buf_free(&settings->trust_store);
    *settings = (struct tls_settings){0};
}
