/* One replica on this broker, and the table of them. Only replica/ changes these structs.
 * State thread only. */
#pragma once
#include "cluster/live_config.h"
#include "cluster/metadata.h"
#include "os/backoff.h"
#include "replica/leader.h"
#include "replica/replicas.h"
#include "replica/throttle.h"

/* The arguments of "%s-%d". */
#define PARTITION_ARGS(partition) (partition)->topic->name, (partition)->key.index

struct partition_key {
    struct uuid topic_id; /* Zero for a topic from before ids. */
    int32_t index;
};

struct hosted_topic {
    char *name;
    /* Of the partition added last. Others may be left over from an earlier topic of this name. */
    struct uuid id;
    const struct topic_config *config;
    struct map partitions; /* By index. Never empty. */
    int64_t produced_bytes;
    int64_t consumed_bytes;
    int64_t replicated_bytes;
};

/* What a follower must ask its leader before it can fetch again. */
enum probe {
    PROBE_NONE,
    PROBE_START,
    PROBE_END,
};

struct following {
    struct fetcher *fetcher; /* NULL unless it follows a leader. */
    struct list member_link;
    struct list queue_link; /* In the fetcher's changed, paused or probing list, or none. */
    bool in_session;        /* What the leader's replies say of it counts. */
    bool writing;           /* The fetcher holds its next request for this. */
    enum probe probe;
    bool probe_sent;
    int64_t paused_until_ms;
    struct backoff backoff;
    int64_t leader_high_watermark;
    int64_t leader_start_offset;
};

struct partition {
    struct replicas *replicas;
    struct hosted_topic *topic;
    struct partition_key key;
    struct log *log;                   /* NULL once its directory has failed. */
    const struct log_offsets *offsets; /* The log's. */

    enum role role;
    int32_t leader_id;
    int32_t leader_epoch;
    int32_t partition_epoch;
    int32_t replication_factor; /* Without the replicas that a move is still adding. */
    uint32_t lapses_when_ordered;
    struct list waiters;

    struct leader leader;
    struct list review_link;
    enum review review; /* Whose queue it is in. */
    struct list proposal_link;
    bool proposal_sent;

    struct following following;
    bool truncating;
    /* Runs once when the truncation under way has ended. */
    os_cb *after_truncation;
    void *after_truncation_arg;
};

/* The led partitions to look at again when one timer fires. */
struct review_queue {
    struct list partitions;
    struct timer timer;
};

struct replicas {
    struct os *os;
    struct replicas_parts parts;
    int32_t broker_id;
    int64_t broker_epoch;
    uint32_t lapses; /* Of this broker's registration. */

    struct map topics;
    struct map partitions_by_id;
    struct list role_observers;
    struct metadata_observer metadata_observer;
    struct live_config_observer config_observer;

    struct review_queue reviews_for_lag;
    struct review_queue reviews_soon;
    struct proposer *proposer;
    struct eligibility *eligibility;
    struct throttle leader_throttle;
    int64_t isr_shrinks;
    int64_t isr_expansions;

    struct list fetchers;
    struct throttle follower_throttle;

    struct orders *orders;
    struct repair *repair;
};

/* In any role or none; NULL if there is no such partition. */
struct partition *partition_get(const struct replicas *replicas, struct slice topic, int32_t index);
struct partition *partition_get_by_id(const struct replicas *replicas, struct partition_key key);

/* Without a role. */
struct partition *partition_new(struct replicas *replicas, struct log *log);
/* It must have no role, and no truncation under way. Its log stays. */
void partition_free(struct partition *partition);

/* Gives an id to a partition that has none. */
void partition_adopt_topic_id(struct partition *partition, struct uuid topic_id);

struct partition_state {
    int32_t leader_id;
    int32_t leader_epoch;
    int32_t partition_epoch;
    struct ids replicas;
    struct ids isr;
    int32_t adding_count; /* Those of replicas that a move is still adding. */
};

/* Leads or follows, as the state says. No truncation may be under way. */
void partition_take_role(struct partition *partition, const struct partition_state *state);
void partition_drop_role(struct partition *partition);

/* Whether another broker may have taken over, and have records that this one has not heard of.
 * Clients take "out of order" and "out of range" as final, so such a leader says neither. */
bool partition_may_be_deposed(const struct partition *partition);

/* Compares the leader epoch that a request names, if it is not -1. */
static inline enum kafka_error partition_check_epoch(const struct partition *partition,
                                                     int32_t leader_epoch)
{
    if (leader_epoch == -1 || leader_epoch == partition->leader_epoch)
        return KAFKA_NONE;
    return leader_epoch < partition->leader_epoch ? KAFKA_FENCED_LEADER_EPOCH
                                                  : KAFKA_UNKNOWN_LEADER_EPOCH;
}

/* Drops a topic's settings once it is neither in the metadata nor hosted here. */
void replicas_forget_if_deleted(struct replicas *replicas, struct slice topic);
