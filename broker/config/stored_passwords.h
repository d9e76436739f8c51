/* The passwords among a broker's dynamic settings, under password.encoder.*. */
#pragma once
#include "config/config.h"
#include "config/overrides.h"

/* What ZooKeeper is to hold for a setting's value: a password is encrypted. Null, with the problem,
 * if there is no secret for that. */
struct slice stored_form_of(const struct broker_config *config, struct slice name,
                            struct slice value, struct arena *arena, struct problem *problem);

/* The reverse, with either secret. */
struct slice stored_value_of(const struct broker_config *config, const struct override *entry,
                             struct arena *arena, struct problem *problem);

/* Encrypts anew those that only the old secret opens. Returns whether there were any. */
bool stored_passwords_renew(const struct broker_config *config, struct overrides *settings);
