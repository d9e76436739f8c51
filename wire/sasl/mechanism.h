/* The SASL mechanisms that we have. */
#pragma once
#include "wire/base/slice.h"

/* SCRAM's numbers are those of Kafka's admin requests. */
enum sasl_mechanism {
    SASL_PLAIN,
    SASL_SCRAM_SHA_256,
    SASL_SCRAM_SHA_512,
    SASL_MECHANISMS,
};

/* The longest name that RFC 4422 allows a mechanism. */
enum {
    SASL_NAME_LIMIT = 20
};

#define SASL_MECHANISM_NAMES "PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512"

/* Whom a client logs in as. */
struct sasl_identity {
    enum sasl_mechanism mechanism;
    const char *user;
    const char *password;
};

const char *sasl_mechanism_name(enum sasl_mechanism mechanism);
bool sasl_mechanism_find(struct slice name, enum sasl_mechanism *mechanism);

static inline bool sasl_is_scram(int mechanism)
{
    return mechanism == SASL_SCRAM_SHA_256 || mechanism == SASL_SCRAM_SHA_512;
}
