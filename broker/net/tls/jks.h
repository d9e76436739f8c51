/* Java's own key store format, which OpenSSL does not read. Pure: bytes in, views out. */
#pragma once
#include "wire/base/buf.h"
#include "wire/base/problem.h"
#include "wire/base/vec.h"

enum jks_kind {
    JKS_PROTECTED_KEY,
    JKS_OWN_CERTIFICATE, /* Of the key before it. */
    JKS_ISSUER,          /* The rest of that key's chain. */
    JKS_TRUSTED_CERTIFICATE,
};

struct jks_item {
    enum jks_kind kind;
    struct slice der;
};

typedef VEC(struct jks_item) jks_items;

bool jks_has_magic(struct slice file);

/* Appends views into file, even if it then fails. As in Java, a NULL password skips the check of
 * integrity. */
bool jks_parse(struct slice file, const char *password, jks_items *items, struct problem *problem);

/* Appends the key as PKCS#8. */
bool jks_recover_key(struct slice protected_key, const char *password, struct buf *key,
                     struct problem *problem);
