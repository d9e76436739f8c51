/* What the sasl.* settings and the JAAS file come to: who may log in on each listener, and as whom
 * this broker logs in to the others. */
#pragma once
#include "config/config.h"
#include "config/jaas.h"
#include "wire/base/map.h"

struct listener_logins {
    const struct listener_config *listener;
    bool offers[SASL_MECHANISMS];
    struct map plain_passwords; /* Of texts, by user. */
};

/* NULL for a listener without SASL. */
const struct listener_logins *config_logins(const struct broker_config *config,
                                            const struct listener_config *listener);
