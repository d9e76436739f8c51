/* Settings that one listener may have a value of its own for, as listener.name.NAME.KEY, or
 * listener.name.NAME.MECHANISM.KEY. Both parts are in lower case. */
#pragma once
#include "config/config.h"

/* The listener's own value, else the broker's, else the default; NULL if there is none. key must
 * name a row that is per_listener. The text lasts until the dynamic settings change. */
const char *config_listener_text(const struct broker_config *config,
                                 const struct listener_config *listener, const char *key);

/* Only what was set for this listener, or for one of its SASL mechanisms if that is not NULL. */
const char *config_listener_own_text(const struct broker_config *config,
                                     const struct listener_config *listener, const char *mechanism,
                                     const char *key);

/* False, with advice, for a listener's setting under a name that no listener looks for. */
bool config_name_is_read(const struct broker_config *config, const char *name,
                         struct problem *problem);
