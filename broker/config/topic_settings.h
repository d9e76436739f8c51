/* A topic's own settings, checked and laid over the broker's. */
#pragma once
#include "config/config.h"
#include "config/overrides.h"
#include "wire/errors.h"

/* Checks one setting from a request, and adds it. A null value is refused. */
enum kafka_error topic_settings_add(struct overrides *own, struct slice name, struct slice value,
                                    struct problem *problem);

/* Checks a topic's whole set, each setting and the rules between them. */
enum kafka_error topic_settings_check(const struct broker_config *config,
                                      const struct overrides *own, struct problem *problem);

/* The part of that check without which this broker must not hold the topic. */
bool topic_settings_check_format(const struct broker_config *config, const struct overrides *own,
                                 struct problem *problem);

/* Leaves out what is wrong, and then returns false with the first such problem. Lists in *resolved
 * come from arena. */
bool topic_settings_resolve(const struct broker_config *config, const struct overrides *own,
                            struct arena *arena, struct topic_config *resolved,
                            struct problem *problem);
