#include "wire/sasl/scram_credential.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "wire/base/base64.h"

static const EVP_MD *digest_of(enum sasl_mechanism mechanism)
{
    INVARIANT(sasl_is_scram(mechanism));
    return mechanism == SASL_SCRAM_SHA_256 ? EVP_sha256() : EVP_sha512();
}

size_t scram_key_len(enum sasl_mechanism mechanism)
{
    return (size_t)EVP_MD_get_size(digest_of(mechanism));
}

struct scram_key scram_hash(enum sasl_mechanism mechanism, struct slice data)
{
    struct scram_key hash = {.len = scram_key_len(mechanism)};
    INVARIANT(EVP_Digest(data.data, data.len, hash.bytes, NULL, digest_of(mechanism), NULL));
    return hash;
}

struct scram_key scram_hmac(enum sasl_mechanism mechanism, struct slice key, struct slice data)
{
    struct scram_key mac = {.len = scram_key_len(mechanism)};
    INVARIANT(HMAC(digest_of(mechanism), key.len ? key.data : "", (int)key.len,
                   (const unsigned char *)data.data, data.len, mac.bytes, NULL));
    return mac;
}

struct scram_key scram_salt_password(enum sasl_mechanism mechanism, struct slice password,
                                     struct slice salt, int32_t iterations)
{
    struct scram_key salted = {.len = scram_key_len(mechanism)};
    INVARIANT(PKCS5_PBKDF2_HMAC(password.data, (int)password.len, (const unsigned char *)salt.data,
                                (int)salt.len, iterations, digest_of(mechanism), (int)salted.len,
                                salted.bytes));
    return salted;
}

struct scram_key scram_client_key(enum sasl_mechanism mechanism, struct slice salted_password)
{
    return scram_hmac(mechanism, salted_password, SLICE("Client Key"));
}

struct scram_credential scram_credential_derive(enum sasl_mechanism mechanism,
                                                struct slice salted_password, struct slice salt,
                                                int32_t iterations)
{
    struct scram_key client_key = scram_client_key(mechanism, salted_password);
    return (struct scram_credential){
        .salt = salt,
        .iterations = iterations,
        .stored_key = scram_hash(mechanism, scram_key_slice(&client_key)),
        .server_key = scram_hmac(mechanism, salted_password, SLICE("Server Key")),
    };
}

struct slice scram_credential_format(struct arena *arena, const struct scram_credential *credential)
{
    return arena_printf(arena, "salt=%s,stored_key=%s,server_key=%s,iterations=%d",
                        base64_encode(arena, credential->salt).data,
                        base64_encode(arena, scram_key_slice(&credential->stored_key)).data,
                        base64_encode(arena, scram_key_slice(&credential->server_key)).data,
                        credential->iterations);
}

static void read_key(struct arena *arena, struct slice text, struct scram_key *key)
{
    struct slice bytes = base64_decode(arena, text);
    key->len = bytes.len <= sizeof key->bytes ? bytes.len : 0;
    if (key->len)
        memcpy(key->bytes, bytes.data, key->len);
}

bool scram_credential_parse(struct arena *arena, enum sasl_mechanism mechanism, struct slice text,
                            struct scram_credential *credential)
{
    *credential = (struct scram_credential){0};
    for (struct slice value, name; slice_split(&text, ',', &value);) {
        if (!slice_split(&value, '=', &name))
            return false;
        if (slice_is(name, "salt"))
            credential->salt = base64_decode(arena, value);
        else if (slice_is(name, "stored_key"))
            read_key(arena, value, &credential->stored_key);
        else if (slice_is(name, "server_key"))
            read_key(arena, value, &credential->server_key);
        else if (!slice_is(name, "iterations") || !slice_to_i32(value, &credential->iterations))
            return false;
    }
    return credential->salt.len > 0 && credential->iterations > 0 &&
           credential->stored_key.len == scram_key_len(mechanism) &&
           credential->server_key.len == scram_key_len(mechanism);
}

struct slice scram_word(struct arena *arena, struct slice seed)
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyz";
    struct scram_key hash = scram_hash(SASL_SCRAM_SHA_512, seed);
    char *word = ARENA_NEW(arena, char, SCRAM_WORD_LEN + 1);
    for (size_t i = 0; i < SCRAM_WORD_LEN; i++)
        word[i] = digits[(hash.bytes[2 * i] * 256U + hash.bytes[2 * i + 1]) % (sizeof digits - 1)];
    return (struct slice){word, SCRAM_WORD_LEN};
}
