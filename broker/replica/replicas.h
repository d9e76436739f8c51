/* The partitions that this broker holds, in the roles that the controller gave them.
 * State thread only. */
#pragma once
#include "log/log.h"

struct broker_config;
struct live_config;
struct metadata;
struct net;
struct partition;
struct replicas;
struct server;
struct store;
struct zk_client;

/* All are borrowed: server and zk until replicas_stop(), the rest until replicas_free(). */
struct replicas_parts {
    const struct broker_config *config;
    struct net *net;
    struct server *server;
    struct store *store;
    struct metadata *metadata;
    struct live_config *live_config;
    struct zk_client *zk;
};

struct replicas *replicas_new(const struct replicas_parts *parts);

/* Call for every registration. */
void replicas_registered(struct replicas *replicas, int64_t broker_epoch);
void replicas_unregistered(struct replicas *replicas);

/* Call when a log's directory has failed. */
void replicas_lose_log(struct replicas *replicas, struct log *log);

/* Whether some partition that this broker leads has another replica that could take over. */
bool replicas_could_hand_over(const struct replicas *replicas);

/* Gives up every role, which ends every wait. Both accept NULL. */
void replicas_stop(struct replicas *replicas);
/* Once the store is closed. */
void replicas_free(struct replicas *replicas);

enum role {
    ROLE_NONE, /* Stopped, or not yet told. */
    ROLE_FOLLOWER,
    ROLE_LEADER,
};

struct role_change {
    const char *topic;
    int32_t index;
    enum role role;
    int32_t leader_id; /* -1 for a follower of a partition without a leader. */
    int32_t leader_epoch;
    int32_t partition_epoch;
    /* Both last until a change to ROLE_NONE has been reported. A log that was following may still
     * have batches queued, up to its next offset, but is never in the middle of a truncation. */
    struct partition *partition;
    struct log *log;
};

struct role_observer {
    /* Runs for each new leader epoch. Commit waits go on if this broker stays the leader, and have
     * failed by now if not. */
    void (*on_role)(void *arg, const struct role_change *change);
    void *arg;
    struct list link;
};

/* list_remove() of its link ends it. */
void replicas_observe(struct replicas *replicas, struct role_observer *observer);

/* The partition if this broker leads or follows it; otherwise NULL, and what to tell the client. */
struct partition *replicas_find(struct replicas *replicas, struct slice topic, int32_t index,
                                enum kafka_error *error);
struct partition *replicas_find_by_id(struct replicas *replicas, struct uuid topic_id,
                                      int32_t index, enum kafka_error *error);
/* Likewise, if this broker leads it. */
struct partition *replicas_find_leader(struct replicas *replicas, struct slice topic, int32_t index,
                                       enum kafka_error *error);

struct leader_hint {
    int32_t id; /* Both are -1 if nothing is known. */
    int32_t epoch;
};

/* Whom to send a client to. */
struct leader_hint replicas_leader_hint(struct replicas *replicas, struct slice topic,
                                        int32_t index);

struct log *partition_log(const struct partition *partition);
