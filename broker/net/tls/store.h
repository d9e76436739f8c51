/* The contents of a key store or trust store in PEM, PKCS#12 or JKS. Pure; any thread. */
#pragma once
#include <openssl/types.h>

#include "wire/base/problem.h"
#include "wire/base/slice.h"
#include "wire/base/vec.h"

/* All zeroes is an empty one. */
struct tls_store {
    VEC(EVP_PKEY *) keys;
    VEC(X509 *) chains;  /* The certificates that came with keys. */
    VEC(X509 *) trusted; /* Those that Java would trust, were it a trust store. */
};

/* Each adds to store, even if it then fails. A NULL key_password leaves the keys unread. */
bool tls_store_read_pem(struct tls_store *store, struct slice text, const char *key_password,
                        struct problem *problem);
/* Tells JKS from PKCS#12 by the bytes, as Java does. password may be NULL. */
bool tls_store_read_binary(struct tls_store *store, struct slice file, const char *password,
                           const char *key_password, struct problem *problem);

void tls_store_free(struct tls_store *store);
