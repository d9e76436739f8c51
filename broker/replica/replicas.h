/* The partitions that this broker holds, in the roles that the controller gave them.
 * State thread only. */
#pragma once
#include "log/log.h"

struct partition;
struct replicas;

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
    /* Runs for each new leader epoch, after the commit waits of the old one have failed. */
    void (*on_role)(void *arg, const struct role_change *change);
    void *arg;
    struct list link;
};

/* list_remove() of its link ends it. */
void replicas_observe(struct replicas *replicas, struct role_observer *observer);

/* The partition if this broker leads it; otherwise NULL, and what to tell the client. */
struct partition *replicas_find_leader(struct replicas *replicas, struct slice topic, int32_t index,
                                       enum kafka_error *error);
struct log *partition_log(const struct partition *partition);
