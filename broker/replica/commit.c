#include "replica/commit.h"

#include "replica/partition.h"

enum kafka_error partition_append(struct partition *partition, struct batch batch, enum acks acks,
                                  enum append_origin origin, struct log_appended *appended)
{
    if (partition->role != ROLE_LEADER)
        return partition->log ? KAFKA_NOT_LEADER_OR_FOLLOWER : KAFKA_STORAGE_ERROR;
    if (acks == ACKS_ALL && leader_below_min_isr(&partition->leader))
        return KAFKA_NOT_ENOUGH_REPLICAS;
    enum kafka_error error =
        log_append(partition->log, batch, partition->leader_epoch, origin, appended);
    if (!error && !appended->duplicate)
        partition->topic->produced_bytes += (int64_t)batch.size;
    if (error == KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER && partition_may_be_deposed(partition))
        return KAFKA_NOT_LEADER_OR_FOLLOWER;
    return error;
}

static void finish(struct commit_wait *wait, enum kafka_error error)
{
    commit_wait_cancel(wait);
    wait->done(wait, error);
}

static bool is_safe(const struct commit_wait *wait)
{
    const struct log_offsets *offsets = wait->waiter.partition->offsets;
    return wait->end_offset <= (wait->acks == ACKS_ALL ? offsets->high_watermark : offsets->end);
}

static void on_partition_event(struct waiter *waiter, unsigned events)
{
    struct commit_wait *wait = CONTAINER_OF(waiter, struct commit_wait, waiter);
    if (events & PARTITION_NEW_ROLE)
        finish(wait, KAFKA_NOT_LEADER_OR_FOLLOWER);
    else if (is_safe(wait))
        finish(wait, KAFKA_NONE);
    else if (wait->acks == ACKS_ALL && leader_below_min_isr(&waiter->partition->leader))
        finish(wait, KAFKA_NOT_ENOUGH_REPLICAS_AFTER_APPEND);
}

static void on_deadline(void *arg)
{
    struct commit_wait *wait = arg;
    finish(wait, is_safe(wait) ? KAFKA_NONE : KAFKA_REQUEST_TIMED_OUT);
}

void commit_wait_start(struct commit_wait *wait, struct partition *partition, int64_t end_offset,
                       enum acks acks, int64_t timeout_ms, commit_cb *done)
{
    *wait = (struct commit_wait){
        .waiter = {.interests = acks == ACKS_ALL ? PARTITION_COMMITTED : PARTITION_WRITTEN,
                   .wake = on_partition_event},
        .end_offset = end_offset,
        .acks = acks,
        .done = done,
    };
    waiter_attach(&wait->waiter, partition);
    timer_init(&wait->timer, partition->replicas->os, on_deadline, wait);
    /* The timeout limits replication, not the leader's own write. */
    if (is_safe(wait))
        timer_start(&wait->timer, 0);
    else if (acks == ACKS_ALL)
        timer_start(&wait->timer, max_i64(timeout_ms, 1));
}

void commit_wait_cancel(struct commit_wait *wait)
{
    waiter_detach(&wait->waiter);
    timer_stop(&wait->timer);
}
