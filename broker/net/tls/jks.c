/* The file is: magic, version, a count, the entries, and SHA-1 over the password, a fixed phrase
 * and all before it. A key is XORed with a chain of SHA-1 digests that starts from a salt. */
#include "net/tls/jks.h"

#include <openssl/pkcs12.h>
#include <openssl/sha.h>

#include "wire/base/bytes.h"

enum {
    TAG_KEY = 1,
    TAG_TRUSTED_CERTIFICATE = 2,
    DATE_BYTES = 8,
};

#define MAGIC SLICE("\xfe\xed\xfe\xed")
#define INTEGRITY_PHRASE SLICE("Mighty Aphrodite")
#define KEY_PROTECTION_OID "1.3.6.1.4.1.42.2.17.1.1"

struct reader {
    struct slice rest;
    int32_t version;
    bool failed;
};

static struct slice take(struct reader *reader, size_t len)
{
    reader->failed |= len > reader->rest.len;
    if (reader->failed)
        return SLICE_NULL;
    struct slice taken = {reader->rest.data, len};
    reader->rest = slice_skip(reader->rest, len);
    return taken;
}

static uint32_t take_u32(struct reader *reader)
{
    struct slice bytes = take(reader, 4);
    return bytes.data ? (uint32_t)load_i32(bytes.data) : 0;
}

static void skip_text(struct reader *reader)
{
    struct slice len = take(reader, 2);
    take(reader, len.data ? (uint16_t)load_i16(len.data) : 0);
}

static void take_item(struct reader *reader, enum jks_kind kind, jks_items *items)
{
    if (kind != JKS_PROTECTED_KEY && reader->version == 2)
        skip_text(reader); /* "X.509" */
    struct slice der = take(reader, take_u32(reader));
    if (!reader->failed)
        VEC_PUSH(items, (struct jks_item){kind, der});
}

static void take_entry(struct reader *reader, jks_items *items)
{
    uint32_t tag = take_u32(reader);
    skip_text(reader); /* The alias. */
    take(reader, DATE_BYTES);
    if (tag == TAG_TRUSTED_CERTIFICATE) {
        take_item(reader, JKS_TRUSTED_CERTIFICATE, items);
        return;
    }
    reader->failed |= tag != TAG_KEY;
    take_item(reader, JKS_PROTECTED_KEY, items);
    uint32_t links = take_u32(reader);
    for (uint32_t i = 0; i < links && !reader->failed; i++)
        take_item(reader, i ? JKS_ISSUER : JKS_OWN_CERTIFICATE, items);
}

/* SHA-1 of the password in UTF-16, and two more parts. digest may be one of them. */
static bool hash(const char *password, struct slice first, struct slice second, char *digest)
{
    int len = 0;
    unsigned char *wide = OPENSSL_utf82uni(password, -1, NULL, &len);
    EVP_MD_CTX *sha = EVP_MD_CTX_new();
    bool done = wide && sha && EVP_DigestInit(sha, EVP_sha1()) &&
                EVP_DigestUpdate(sha, wide, (size_t)len - 2) && /* Less its terminator. */
                EVP_DigestUpdate(sha, first.data, first.len) &&
                EVP_DigestUpdate(sha, second.data, second.len) &&
                EVP_DigestFinal(sha, (unsigned char *)digest, NULL);
    EVP_MD_CTX_free(sha);
    OPENSSL_clear_free(wide, (size_t)len);
    return done;
}

static bool hashes_to(const char *expected, const char *password, struct slice first,
                      struct slice second)
{
    char digest[SHA_DIGEST_LENGTH];
    return hash(password, first, second, digest) && !CRYPTO_memcmp(digest, expected, sizeof digest);
}

bool jks_has_magic(struct slice file)
{
    return slice_starts_with(file, MAGIC);
}

bool jks_parse(struct slice file, const char *password, jks_items *items, struct problem *problem)
{
    if (!jks_has_magic(file))
        return problem_set(problem, "it is not a JKS store");
    struct reader reader = {.rest = slice_skip(file, MAGIC.len)};
    reader.version = (int32_t)take_u32(&reader);
    if (reader.version != 1 && reader.version != 2)
        return problem_set(problem, "it is a JKS store of an unknown version");
    for (uint32_t left = take_u32(&reader); left && !reader.failed; left--)
        take_entry(&reader, items);

    struct slice covered = {file.data, file.len - reader.rest.len};
    struct slice digest = take(&reader, SHA_DIGEST_LENGTH);
    if (reader.failed)
        return problem_set(problem, "it is cut short or damaged");
    return !password || hashes_to(digest.data, password, INTEGRITY_PHRASE, covered) ||
           problem_set(problem, "the store's password is wrong, or the file is damaged");
}

/* sealed is the salt, the hidden key, and a digest of the plain one. */
static bool unseal(struct slice sealed, const char *password, struct buf *key)
{
    char pad[SHA_DIGEST_LENGTH];
    memcpy(pad, sealed.data, sizeof pad);
    struct slice hidden = {sealed.data + sizeof pad, sealed.len - 2 * sizeof pad};
    char *plain = buf_extend(key, hidden.len);
    for (size_t i = 0; i < hidden.len; i++) {
        if (i % sizeof pad == 0 && !hash(password, SLICE_OF(pad), SLICE(""), pad))
            return false;
        plain[i] = (char)(hidden.data[i] ^ pad[i % sizeof pad]);
    }
    return hashes_to(hidden.data + hidden.len, password, (struct slice){plain, hidden.len},
                     SLICE(""));
}

bool jks_recover_key(struct slice protected_key, const char *password, struct buf *key,
                     struct problem *problem)
{
    const unsigned char *der = (const unsigned char *)protected_key.data;
    X509_SIG *wrapper = d2i_X509_SIG(NULL, &der, (long)protected_key.len);
    if (!wrapper)
        return problem_set(problem, "a key in it is damaged");
    const X509_ALGOR *algorithm;
    const ASN1_OCTET_STRING *octets;
    X509_SIG_get0(wrapper, &algorithm, &octets);
    struct slice sealed = {(const char *)ASN1_STRING_get0_data(octets),
                           (size_t)ASN1_STRING_length(octets)};
    char oid[64] = "";
    OBJ_obj2txt(oid, sizeof oid, algorithm->algorithm, true);

    bool recovered = false;
    if (strcmp(oid, KEY_PROTECTION_OID) != 0 || sealed.len <= 2 * SHA_DIGEST_LENGTH)
        problem_set(problem, "a key in it is damaged");
    else if (!(recovered = unseal(sealed, password, key)))
        problem_set(problem, "the key's password is wrong");
    X509_SIG_free(wrapper);
    return recovered;
}
