/* The controller's own znodes, and those through which brokers and operators address it.
 * Whatever a reader returns is in its arena. */
#pragma once
#include "wire/base/problem.h"
#include "zk/ids.h"

/* Feature versioning is on, and no feature is finalised. */
struct slice zk_features_encode(struct arena *arena, int version);

struct slice zk_controller_encode(struct arena *arena, int32_t broker_id, int64_t timestamp_ms);
bool zk_controller_decode(struct slice json, int32_t *broker_id, struct problem *problem);

/* Whether a KRaft controller holds /controller. */
bool zk_controller_is_kraft(struct slice json);

/* The first of the features in /feature that every broker must have, or NULL. */
const char *zk_required_feature(struct arena *arena, struct slice json);

bool zk_log_dir_event_decode(struct slice json, int32_t *broker_id, struct problem *problem);

struct slice zk_producer_block_encode(struct arena *arena, int32_t broker_id, int64_t first_id,
                                      int64_t last_id);
/* *last_id is -1 if no block was ever given out. */
bool zk_producer_block_decode(struct slice json, int64_t *last_id, struct problem *problem);

/* What /admin/reassign_partitions and /admin/preferred_replica_election list. */
struct zk_admin_entry {
    struct slice topic;
    int32_t index;
    struct ids replicas; /* Of a reassignment. Unchecked, so that the others can go ahead. */
};

struct zk_admin_list {
    struct zk_admin_entry *entries;
    size_t count;
};

struct slice zk_reassignments_encode(struct arena *arena, struct zk_admin_list list);
bool zk_admin_list_decode(struct arena *arena, struct slice json, bool with_replicas,
                          struct zk_admin_list *list, struct problem *problem);
