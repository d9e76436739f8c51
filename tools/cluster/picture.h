/* A cluster as the commands see it, whether ZooKeeper or a broker told them. */
#pragma once
#include <jansson.h>

#include "config/protocol.h"
#include "wire/base/map.h"
#include "wire/base/vec.h"
#include "zk/topic_nodes.h"

enum {
    UNKNOWN = -1 /* Also for no leader and no controller. */
};

enum broker_kind {
    KIND_UNKNOWN, /* Only ZooKeeper tells. */
    KIND_KAFKA,
    KIND_ODRADEK,
};

struct seen_broker {
    int32_t id;
    int64_t epoch;
    char *rack;    /* NULL if it has none. */
    char *address; /* Of each listener, if there are several. */
    enum broker_kind kind;
    const struct protocol_level *protocol; /* NULL if it does not say. */
    char *bootstrap; /* Its listeners of the mirror's security protocol, as for -b, or NULL. */
};

struct seen_partition {
    struct assignment assignment;
    int32_t leader;
    int32_t leader_epoch; /* UNKNOWN until it has had a leader. */
    struct ids isr;
};

struct seen_topic {
    char *name;
    int32_t min_insync_replicas;
    VEC(struct seen_partition) partitions;
    struct arena arena; /* Holds the assignments. */
};

struct picture {
    char *cluster_id;
    int32_t controller_id;
    int32_t controller_epoch;
    VEC(struct seen_broker) brokers; /* The live ones, by rising id. */
    struct map topics;               /* Name to struct seen_topic. */
    bool from_broker;                /* Not from ZooKeeper. */
};

#define PICTURE_EMPTY ((struct picture){.controller_id = UNKNOWN, .controller_epoch = UNKNOWN})

/* Each gives NULL for what it does not have. */
struct seen_broker *picture_broker(const struct picture *picture, int32_t id);
struct seen_topic *picture_topic(const struct picture *picture, struct slice name);

/* Takes over the strings. The id must be new. */
void picture_add_broker(struct picture *picture, struct seen_broker broker);
void picture_remove_broker(struct picture *picture, int32_t id);
struct seen_topic *picture_add_topic(struct picture *picture, struct slice name);
void picture_remove_topic(struct picture *picture, struct seen_topic *topic);
void picture_free(struct picture *picture);

/* These copy the lists. Partitions are added as needed, and never removed. */
void topic_assign(struct seen_topic *topic, const struct assignment *assignments, size_t count);
void partition_set_isr(struct seen_partition *partition, struct ids isr);

/* In the order of their names, ending in NULL. */
struct seen_topic **picture_topics(const struct picture *picture, struct arena *arena);

/* Those that hold replicas and are not live. */
struct ids picture_missing_brokers(const struct picture *picture, struct arena *arena);

/* From best to worst. ZooKeeper may still list dead brokers; these count only live ones. */
enum health {
    HEALTHY,
    UNDER_REPLICATED,
    BELOW_MINIMUM,
    OFFLINE,
    HEALTH_KINDS,
};

size_t partition_live_isr(const struct picture *picture, const struct seen_partition *partition);
/* The in-sync replicas that acks=all needs, taking an unknown setting for 1. */
size_t partition_minimum(const struct seen_topic *topic, const struct seen_partition *partition);
enum health partition_health(const struct picture *picture, const struct seen_topic *topic,
                             const struct seen_partition *partition);
const char *health_text(enum health health);

/* Adds one for each partition to its kind. */
void topic_count_health(const struct picture *picture, const struct seen_topic *topic,
                        size_t counts[HEALTH_KINDS]);

/* Like "broker 1" or "brokers 1, 2 and 3". */
const char *brokers_text(struct arena *arena, struct ids brokers);

#define PARTITION_COLUMNS "topic partition leader epoch replicas isr health"
/* Its topic, index, leader, epoch, replicas, ISR and health. */
json_t *partition_json(const struct picture *picture, const struct seen_topic *topic, size_t index);
