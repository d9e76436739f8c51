/* The limits on connections that differ by listener or by address. */
#pragma once
#include "config/config.h"

/* The listener's own max.connections or max.connection.creation.rate; INT32_MAX if it has none. */
int32_t config_listener_limit(const struct broker_config *config,
                              const struct listener_config *listener, const char *key);

/* How many connections a numeric address may have. */
int32_t config_address_limit(const struct broker_config *config, const char *address);

/* Whether text will do for max.connections.per.ip.overrides. */
bool address_limits_valid(struct slice text);
