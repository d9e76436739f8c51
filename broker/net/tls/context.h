/* What one side brings to a handshake: its keys, whom it trusts, and its rules. It never changes,
 * so any thread may use it; references are the state thread's. */
#pragma once
#include <openssl/bio.h>

#include "net/tls/settings.h"

enum tls_role {
    TLS_CLIENT,
    TLS_SERVER,             /* The client's certificate says who it is. */
    TLS_SERVER_BEFORE_SASL, /* The login will. */
};

struct tls_context {
    size_t references;
    enum tls_role role;
    SSL_CTX *ssl;
    BIO_METHOD *transport;
    bool checks_host;
    struct principal_rules *rules; /* Of a TLS_SERVER only. */
    uint32_t records_per_key;

    /* Of its first certificate. The texts are empty if it has none. */
    struct buf subject;
    struct buf alternative_names; /* Each between two line breaks. */
    int64_t expires_ms;
};

/* The stores of settings must have been read. Returns NULL with the reason. */
struct tls_context *tls_context_new(const struct tls_settings *settings, enum tls_role role,
                                    struct problem *problem);

/* Gathers, reads and builds, and so blocks. */
struct tls_context *tls_context_load(struct os *os, tls_lookup_cb *lookup, const void *arg,
                                     enum tls_role role, struct problem *problem);

static inline struct tls_context *tls_context_ref(struct tls_context *context)
{
    context->references++;
    return context;
}

/* Accepts NULL. */
void tls_context_unref(struct tls_context *context);

/* Takes the oldest of this thread's errors from OpenSSL, and forgets the rest. */
const char *tls_take_error(void);
