/* A copy of the ssl.* settings of one listener or client, and of the files that they name, which a
 * worker may own. */
#pragma once
#include "os/os.h"
#include "wire/base/buf.h"
#include "wire/base/problem.h"

enum tls_key {
    TLS_PROTOCOL,
    TLS_ENABLED_PROTOCOLS,
    TLS_CIPHER_SUITES,
    TLS_CLIENT_AUTH,
    TLS_ENDPOINT_IDENTIFICATION,
    TLS_PRINCIPAL_RULES,
    TLS_KEYSTORE_TYPE,
    TLS_KEYSTORE_LOCATION,
    TLS_KEYSTORE_PASSWORD,
    TLS_KEYSTORE_KEY,
    TLS_KEYSTORE_CHAIN,
    TLS_KEY_PASSWORD,
    TLS_TRUSTSTORE_TYPE,
    TLS_TRUSTSTORE_LOCATION,
    TLS_TRUSTSTORE_PASSWORD,
    TLS_TRUSTSTORE_CERTIFICATES,
    TLS_KEYS,
};

struct tls_settings {
    char *texts[TLS_KEYS]; /* NULL for one that is unset or empty. */
    struct buf key_store;
    struct buf trust_store;
};

const char *tls_key_name(enum tls_key key);

/* Gives a setting's text, or NULL for its default. */
typedef const char *tls_lookup_cb(const void *arg, const char *name);

void tls_settings_gather(struct tls_settings *settings, tls_lookup_cb *lookup, const void *arg);

/* Blocks. */
bool tls_settings_read_stores(struct tls_settings *settings, struct os *os,
                              struct problem *problem);

/* Differs if any text or store does. */
struct tls_digest {
    unsigned char bytes[32];
};

struct tls_digest tls_settings_digest(const struct tls_settings *settings);

/* Wipes the secrets. */
void tls_settings_free(struct tls_settings *settings);
