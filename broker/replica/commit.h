/* Appending to a partition as its leader, and waiting until that is safe. State thread only. */
#pragma once
#include "replica/replicas.h"
#include "replica/waiter.h"

enum acks {
    ACKS_ALL = -1,
    ACKS_NONE = 0,
    ACKS_LEADER = 1,
};

/* On an error, nothing was appended. */
enum kafka_error partition_append(struct partition *partition, struct batch batch, enum acks acks,
                                  enum append_origin origin, struct log_appended *appended);

struct commit_wait;

/* Runs once, never inside commit_wait_start(), and may free wait. After an error the records may
 * still turn out to be committed. Waits that succeed do so in the order of their offsets, if they
 * were started in that order. */
typedef void commit_cb(struct commit_wait *wait, enum kafka_error error);

/* Lives inside its user's struct. */
struct commit_wait {
    struct waiter waiter;
    struct timer timer;
    int64_t end_offset;
    enum acks acks;
    commit_cb *done;
};

/* Waits until all below end_offset is written or, for ACKS_ALL, held by every in-sync replica.
 * Call it in the same step as the append. */
void commit_wait_start(struct commit_wait *wait, struct partition *partition, int64_t end_offset,
                       enum acks acks, int64_t timeout_ms, commit_cb *done);

/* done will not run. Also accepts one that has finished or is all zeroes. */
void commit_wait_cancel(struct commit_wait *wait);
