/* Kafka's way of spreading replicas over brokers and racks. Pure. */
#pragma once
#include "wire/errors.h"
#include "zk/topic_nodes.h"

struct placement_broker {
    int32_t id;
    const char *rack; /* NULL if it has none. */
};

struct placement {
    const struct placement_broker *brokers; /* By rising id. */
    size_t broker_count;
    int32_t first_partition; /* Above 0 when a topic grows. */
    int32_t partition_count;
    int32_t replication_factor;
    /* Any numbers: which broker leads partition 0, and how far from it the followers are. */
    uint32_t start;
    uint32_t shift;
};

/* Gives *assignments partition_count elements, from arena. */
enum kafka_error placement_assign(const struct placement *placement, struct arena *arena,
                                  struct assignment **assignments, struct problem *problem);
