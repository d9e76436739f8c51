/* What ZooKeeper holds for users and client ids: quotas and SCRAM credentials, as texts.
 * live_config.h keeps it current. All zeroes is an empty table. State thread only. */
#pragma once
#include "config/overrides.h"
#include "os/os.h"
#include "wire/base/map.h"
#include "zk/client_nodes.h"
#include "zk/types.h"

struct client_config {
    const char *path;
    struct client_entity entity;
    struct overrides settings;
    struct arena arena;
};

struct client_configs {
    struct map by_path; /* Of struct client_config. None is without settings. */
    /* Optional. The settings are empty if the entity is about to go. */
    void (*on_change)(void *arg, const struct client_config *config);
    void *arg;
};

/* NULL if it has no settings. Void once the loop runs again. */
const struct overrides *client_configs_user(const struct client_configs *configs,
                                            struct slice user);

/* Takes in the outcome of reading a znode. One that cannot be read keeps its last settings. */
void client_configs_apply(struct client_configs *configs, struct os *os,
                          const struct zk_result *result);

void client_configs_free(struct client_configs *configs);
