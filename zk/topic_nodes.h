/* The znodes under /brokers/topics: where a topic's replicas are, and who leads each partition.
 * Whatever a reader returns is in its arena. */
#pragma once
#include "wire/base/problem.h"
#include "wire/base/uuid.h"
#include "zk/ids.h"

/* While a partition moves, replicas holds the target and then the rest. */
struct assignment {
    struct ids replicas;
    struct ids adding;
    struct ids removing;
};

struct zk_topic_node {
    struct uuid id; /* Zero if its writer gave it none. */
    struct assignment *partitions;
    size_t partition_count;
};

/* The znode's version is the partition's epoch. */
struct zk_state_node {
    int32_t leader; /* -1 for none. */
    int32_t leader_epoch;
    int32_t controller_epoch;
    bool recovering; /* From an unclean election. */
    struct ids isr;
};

const char *zk_topic_path(struct arena *arena, struct slice topic);
const char *zk_partitions_path(struct arena *arena, struct slice topic);
const char *zk_partition_path(struct arena *arena, struct slice topic, int32_t index);
const char *zk_state_path(struct arena *arena, struct slice topic, int32_t index);

/* Whether ZooKeeper takes the znode of a topic this large, with ids of up to max_broker_id. */
bool zk_topic_node_fits(int64_t partitions, int64_t replicas_each, int32_t max_broker_id);

struct slice zk_topic_node_encode(struct arena *arena, const struct zk_topic_node *node);
bool zk_topic_node_decode(struct arena *arena, struct slice json, struct zk_topic_node *node,
                          struct problem *problem);

struct slice zk_state_node_encode(struct arena *arena, const struct zk_state_node *node);
bool zk_state_node_decode(struct arena *arena, struct slice json, struct zk_state_node *node,
                          struct problem *problem);
