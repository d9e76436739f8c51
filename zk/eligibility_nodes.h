/* Our own znodes, which tell the controller who is safe to elect when the ISR has nobody.
 *
 *   /odradek/unclean_starts/ID         set to no data by the registration of a broker that may
 *                                      have lost writes; the controller fills it once it has acted
 *   /odradek/eligible/TOPIC-PARTITION    written with the partition's state, and void unless both
 *                                        have the same mzxid; the leader may delete it
 *   /odradek/log_ends/ID-EPOCH-NUMBER    ephemeral: a broker's logs that have no leader
 *
 * Whatever a reader returns is in its arena. */
#pragma once
#include "wire/base/problem.h"
#include "wire/base/uuid.h"
#include "zk/ids.h"

/* Replicas that held every committed record when they left the ISR, with none committed since. */
struct zk_eligible_node {
    struct ids eligible;
    struct ids doubted; /* These have had an unclean start since. */
};

const char *zk_eligible_path(struct arena *arena, struct slice topic, int32_t index);
struct slice zk_eligible_node_encode(struct arena *arena, const struct zk_eligible_node *node);
bool zk_eligible_node_decode(struct arena *arena, struct slice json, struct zk_eligible_node *node,
                             struct problem *problem);

struct zk_log_end {
    struct uuid topic_id;
    int32_t index;
    int32_t leader_epoch; /* Of the state without a leader, under which the log cannot change. */
    int32_t last_epoch;   /* Of the last batch; -1 if there is none. */
    int64_t end_offset;
};

struct zk_log_ends_node {
    int32_t broker_id;
    int64_t broker_epoch;
    struct zk_log_end *logs;
    size_t count;
};

struct slice zk_log_ends_node_encode(struct arena *arena, const struct zk_log_ends_node *node);
bool zk_log_ends_node_decode(struct arena *arena, struct slice json, struct zk_log_ends_node *node,
                             struct problem *problem);
