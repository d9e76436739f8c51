/* The znodes under /config: each entity's settings, and the notifications of their changes. */
#pragma once
#include "config/overrides.h"
#include "wire/base/arena.h"
#include "wire/base/problem.h"

#define ZK_TOPIC_CONFIGS "/config/topics"
#define ZK_BROKER_CONFIGS "/config/brokers"
#define ZK_CONFIG_CHANGES "/config/changes"
#define ZK_CONFIG_CHANGE_PREFIX "config_change_"
#define ZK_DEFAULT_ENTITY "<default>"
#define ZK_CLUSTER_CONFIG ZK_BROKER_CONFIGS "/" ZK_DEFAULT_ENTITY

const char *zk_topic_config_path(struct arena *arena, struct slice topic);
const char *zk_broker_config_path(struct arena *arena, int32_t broker_id);

struct slice zk_config_encode(struct arena *arena, const struct overrides *settings);

/* Adds to *settings. Null or empty data holds none. On failure *settings is empty. */
bool zk_config_decode(struct slice json, struct overrides *settings, struct problem *problem);

/* path is the entity's whole path, like /config/topics/t. */
struct slice zk_config_change_encode(struct arena *arena, const char *path);

/* Returns the entity's whole path, or NULL. */
const char *zk_config_change_decode(struct arena *arena, struct slice json,
                                    struct problem *problem);
