/* SCRAM's keys (RFC 5802), and the text in which ZooKeeper keeps a user's. Any thread. */
#pragma once
#include "wire/base/arena.h"
#include "wire/sasl/mechanism.h"

enum {
    SCRAM_KEY_LIMIT_BYTES = 64,
    /* What Kafka lets an admin request store. */
    SCRAM_LEAST_ITERATIONS = 4096,
    SCRAM_MOST_ITERATIONS = 16384,
    /* Of a salt or nonce that we make. Kafka's look the same. */
    SCRAM_WORD_LEN = 25,
};

struct scram_key {
    unsigned char bytes[SCRAM_KEY_LIMIT_BYTES];
    size_t len;
};

/* Enough to check a login, but not to make one. */
struct scram_credential {
    struct slice salt;
    int32_t iterations;
    struct scram_key stored_key;
    struct scram_key server_key;
};

static inline struct slice scram_key_slice(const struct scram_key *key)
{
    return (struct slice){(const char *)key->bytes, key->len};
}

size_t scram_key_len(enum sasl_mechanism mechanism);
struct scram_key scram_hash(enum sasl_mechanism mechanism, struct slice data);
struct scram_key scram_hmac(enum sasl_mechanism mechanism, struct slice key, struct slice data);

/* Slow by design, so a broker calls it on a worker. Like Kafka, it takes the password's bytes as
 * they are, without SASLprep. */
struct scram_key scram_salt_password(enum sasl_mechanism mechanism, struct slice password,
                                     struct slice salt, int32_t iterations);

struct scram_key scram_client_key(enum sasl_mechanism mechanism, struct slice salted_password);

/* Borrows salt. */
struct scram_credential scram_credential_derive(enum sasl_mechanism mechanism,
                                                struct slice salted_password, struct slice salt,
                                                int32_t iterations);

/* salt=BASE64,stored_key=BASE64,server_key=BASE64,iterations=N */
struct slice scram_credential_format(struct arena *arena,
                                     const struct scram_credential *credential);
bool scram_credential_parse(struct arena *arena, enum sasl_mechanism mechanism, struct slice text,
                            struct scram_credential *credential);

/* SCRAM_WORD_LEN digits and small letters, as hard to guess as seed is. */
struct slice scram_word(struct arena *arena, struct slice seed);
