/* A password as Kafka keeps it among a broker's settings in ZooKeeper: encrypted under a key that
 * is derived from a secret, with all else that it takes to decrypt it.
 *
 *     encryptedPassword:BASE64,keyLength:128,cipherAlgorithm:AES/CBC/PKCS5Padding,
 *     initializationVector:BASE64,keyFactoryAlgorithm:PBKDF2WithHmacSHA512,salt:BASE64,
 *     iterations:4096,passwordLength:6
 *
 * Any thread. */
#pragma once
#include "wire/base/arena.h"

/* The derivation runs on the state thread: a millisecond for every few thousand rounds. */
enum {
    SEAL_MOST_ITERATIONS = 100000
};

struct seal_recipe {
    struct slice cipher;      /* By Java's names. */
    struct slice key_factory; /* Null for the default. */
    int32_t key_bits;
    int32_t iterations;
};

/* The recipe must be one that the settings allow. */
struct slice seal_password(struct arena *arena, struct seal_recipe recipe, const char *secret,
                           struct slice password);

/* Null if the text is malformed or was made with another secret, which may be NULL. */
struct slice seal_open(struct arena *arena, struct slice sealed, const char *secret);
