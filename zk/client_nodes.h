/* The znodes that hold quotas and SCRAM credentials, in the format of zk/configs.h:
 *
 *     /config/users/USER    /config/users/USER/clients/CLIENT_ID    /config/clients/CLIENT_ID
 *
 * Each name is percent-encoded, or is <default>. */
#pragma once
#include "wire/base/arena.h"

#define ZK_USER_CONFIGS "/config/users"
#define ZK_CLIENT_CONFIGS "/config/clients"
#define ZK_CLIENTS_OF_USER "/clients"
/* Kafka's quotas by address, which no broker of ours applies. */
#define ZK_IP_CONFIGS "/config/ips"

/* A part is null if the entity lacks it, and empty for the default. It has at least one. */
struct client_entity {
    struct slice user;
    struct slice client_id;
};

const char *zk_client_config_path(struct arena *arena, struct client_entity entity);

/* False unless path is just what zk_client_config_path() gives for some entity. */
bool zk_client_config_entity(struct arena *arena, const char *path, struct client_entity *entity);
