#include "wire/sasl/mechanism.h"

static const char *const names[SASL_MECHANISMS] = {
    [SASL_PLAIN] = "PLAIN",
    [SASL_SCRAM_SHA_256] = "SCRAM-SHA-256",
    [SASL_SCRAM_SHA_512] = "SCRAM-SHA-512",
};

const char *sasl_mechanism_name(enum sasl_mechanism mechanism)
{
    INVARIANT(mechanism < SASL_MECHANISMS);
    return names[mechanism];
}

bool sasl_mechanism_find(struct slice name, enum sasl_mechanism *mechanism)
{
    for (*mechanism = 0; *mechanism < SASL_MECHANISMS; ++*mechanism) {
        if (slice_is(name, names[*mechanism]))
            return true;
    }
    return false;
}
