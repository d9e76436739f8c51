/* What the controller last told this broker about the cluster. State thread only.
 * Pointers into it last until the next UpdateMetadata, so never keep one across a turn. */
#pragma once
#include "wire/base/list.h"
#include "wire/base/map.h"
#include "wire/base/uuid.h"
#include "wire/base/vec.h"

struct update_metadata_request;

enum {
    NO_BROKER = -1,
    LEADER_BEING_DELETED = -2
};

struct broker_address {
    char *listener;
    char *host;
    int32_t port;
};

struct live_broker {
    int32_t id;
    char *rack; /* NULL if it has none. */
    VEC(struct broker_address) addresses;
};

/* One allocation, with the three lists behind it. */
struct partition_metadata {
    int32_t leader;
    int32_t leader_epoch;
    int32_t partition_epoch;
    int32_t controller_epoch;
    int32_t replicas_count;
    int32_t isr_count;
    int32_t offline_count;
    int32_t *replicas;
    int32_t *isr;
    int32_t *offline;
};

struct topic_metadata {
    char *name;
    struct uuid id;
    VEC(struct partition_metadata *) partitions; /* By index; NULL where none is known. */
    int32_t known_partitions;
};

/* Any callback may be NULL. All but the last run once the whole update has been applied. */
struct metadata_observer {
    void (*on_update)(void *arg);
    void (*on_partition_changed)(void *arg, struct slice topic, int32_t partition);
    void (*on_partition_deleted)(void *arg, struct slice topic, int32_t partition);
    /* The topic is about to be dropped, though its deletion was never announced. */
    void (*on_topic_vanished)(void *arg, const struct topic_metadata *topic);
    void *arg;
    struct list link;
};

struct metadata {
    int32_t controller_id;
    int32_t controller_epoch;        /* The highest seen in any of the controller's requests. */
    VEC(struct live_broker) brokers; /* By rising id. Empty until the first update. */
    struct map topics;               /* Name to struct topic_metadata. */
    struct map topics_by_id;
    int64_t partition_count;
    struct list observers;
};

void metadata_init(struct metadata *metadata);
void metadata_destroy(struct metadata *metadata);

/* Takes a request of any version whose epochs were checked. */
void metadata_update(struct metadata *metadata, const struct update_metadata_request *update);

/* Drops a known topic whose deletion was never announced. */
void metadata_forget_topic(struct metadata *metadata, struct slice name);

/* list_remove() of its link ends it. */
void metadata_observe(struct metadata *metadata, struct metadata_observer *observer);

/* All give NULL for what is not known. */
const struct live_broker *metadata_broker(const struct metadata *metadata, int32_t id);
const struct broker_address *metadata_address(const struct metadata *metadata, int32_t broker_id,
                                              const char *listener);
const struct topic_metadata *metadata_topic(const struct metadata *metadata, struct slice name);
const struct topic_metadata *metadata_topic_by_id(const struct metadata *metadata, struct uuid id);
const struct partition_metadata *metadata_partition(const struct metadata *metadata,
                                                    struct slice topic, int32_t index);
