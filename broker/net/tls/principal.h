/* From a certificate's subject to a user's name, exactly as Kafka does it, so that ACLs carry over.
 * Pure; any thread. */
#pragma once
#include <openssl/types.h>

#include "wire/base/buf.h"
#include "wire/base/problem.h"

/* Java's rendering of RFC 2253, such as CN=alice,O=Example. */
void distinguished_name_print(const X509_NAME *name, struct buf *out);

struct principal_rules;

/* text is the value of ssl.principal.mapping.rules. Returns NULL with the reason. */
struct principal_rules *principal_rules_parse(struct slice text, struct problem *problem);

/* Appends what the first matching rule makes of name. Returns false if there is none. */
bool principal_rules_apply(const struct principal_rules *rules, struct slice name, struct buf *out);

/* Accepts NULL. */
void principal_rules_free(struct principal_rules *rules);
