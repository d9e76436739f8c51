/* What in ZooKeeper keeps this broker out of a cluster: KRaft, a feature, delegation tokens, tiered
 * storage, or a stored setting that it cannot honour. Only reads. State thread only. */
#pragma once
#include "config/config.h"
#include "zk/client.h"

/* Marks the one warning that no other part of a starting broker would give. */
#define OPEN_ZNODES_SETTING "zookeeper.set.acl"

/* The findings last for the call. */
typedef void obstacles_cb(void *arg, const struct findings *findings);

/* broker_id is -1 for a broker that has none yet. If the session or the scope ends first, done does
 * not run. */
void obstacles_search(struct zk_scope *scope, const struct broker_config *config, int32_t broker_id,
                      obstacles_cb *done, void *arg);
