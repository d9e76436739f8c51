#include "replica/leading.h"

#include "cluster/eligibility.h"
#include "os/note.h"
#include "replica/proposer.h"
#include "replica/waiter.h"

enum {
    SOON_MS = 50,
    LAG_REVIEWS_PER_LIMIT = 8,
};

static int64_t now_ms(const struct partition *partition)
{
    return partition->replicas->os->now_ms;
}

static bool is_alive(const struct partition *partition, const struct follower *follower)
{
    return metadata_broker(partition->replicas->parts.metadata, follower->id) != NULL;
}

static void cancel_review(struct partition *partition)
{
    list_remove(&partition->review_link);
    partition->review = REVIEW_NEVER;
}

static void schedule_review(struct partition *partition, enum review review)
{
    struct replicas *replicas = partition->replicas;
    struct review_queue *queue = &replicas->reviews_soon;
    int64_t delay_ms = SOON_MS;
    if (review == REVIEW_FOR_LAG) {
        queue = &replicas->reviews_for_lag;
        delay_ms = max_i64(partition->leader.lag_limit_ms / LAG_REVIEWS_PER_LIMIT, SOON_MS);
    }
    cancel_review(partition);
    list_append(&queue->partitions, &partition->review_link);
    partition->review = review;
    if (!timer_running(&queue->timer))
        timer_start(&queue->timer, delay_ms);
}

/* events are those to report whatever the effects are. */
static void act(struct partition *partition, struct leader_effects effects, unsigned events)
{
    struct replicas *replicas = partition->replicas;
    if (effects.propose_isr)
        proposer_add(replicas->proposer, partition);
    if (effects.revoke_eligibility)
        eligibility_revoke(replicas->eligibility, slice_from(partition->topic->name),
                           partition->key.index, partition->partition_epoch);
    if (effects.review > partition->review)
        schedule_review(partition, effects.review);
    if (effects.committed) {
        log_set_high_watermark(partition->log, partition->leader.high_watermark);
        events |= PARTITION_COMMITTED;
    }
    if (events)
        waiters_wake(partition, events);
}

static void read_settings(struct partition *partition)
{
    partition->leader.min_insync_replicas = partition->topic->config->min_insync_replicas;
    partition->leader.lag_limit_ms = partition->replicas->parts.config->replica_lag_time_max_ms;
}

void leading_start(struct partition *partition, const struct partition_state *state)
{
    struct leader *leader = &partition->leader;
    proposer_remove(partition);
    log_begin_epoch(partition->log, state->leader_epoch);
    read_settings(partition);
    leader->end_offset = partition->offsets->end;
    leader->high_watermark = partition->offsets->high_watermark;
    leader->epoch_start_offset = partition->offsets->next;
    act(partition,
        leader_on_epoch(leader, partition->replicas->broker_id, state->replicas, state->isr,
                        now_ms(partition)),
        PARTITION_COMMITTED);
}

void leading_stop(struct partition *partition)
{
    proposer_remove(partition);
    cancel_review(partition);
    leader_destroy(&partition->leader);
}

void leading_on_write(struct partition *partition)
{
    act(partition, leader_on_write(&partition->leader, partition->offsets->end, now_ms(partition)),
        PARTITION_WRITTEN);
}

void leading_on_fetch(struct partition *partition, struct follower *follower,
                      struct follower_report report)
{
    if (follower->state == FOLLOWER_OUTSIDE)
        follower->alive = is_alive(partition, follower);
    unsigned events = report.start_offset != follower->start_offset ? PARTITION_COMMITTED : 0;
    act(partition, leader_on_fetch(&partition->leader, follower, report, now_ms(partition)),
        events);
}

static void note_isr_change(const struct partition *partition, struct ids isr)
{
    const struct leader *leader = &partition->leader;
    struct os *os = partition->replicas->os;
    for (int32_t i = 0; i < leader->follower_count; i++) {
        const struct follower *follower = &leader->followers[i];
        bool left = follower->state == FOLLOWER_LEAVING && !ids_contain(isr, follower->id);
        bool joined = follower->state == FOLLOWER_JOINING && ids_contain(isr, follower->id);
        partition->replicas->isr_shrinks += left;
        partition->replicas->isr_expansions += joined;
        if (left)
            note_warn(os,
                      "%s-%d: broker %d left the ISR, as it has not caught up for %lld ms "
                      "(replica.lag.time.max.ms is %lld); it is at offset %lld of %lld",
                      PARTITION_ARGS(partition), follower->id,
                      (long long)(os->now_ms - follower->caught_up_ms),
                      (long long)leader->lag_limit_ms, (long long)follower->end_offset,
                      (long long)leader->end_offset);
        else if (joined)
            note_info(os, "%s-%d: broker %d joined the ISR, as it has caught up at offset %lld",
                      PARTITION_ARGS(partition), follower->id, (long long)follower->end_offset);
    }
}

void leading_on_isr(struct partition *partition, struct ids isr, int32_t partition_epoch)
{
    note_isr_change(partition, isr);
    proposer_remove(partition);
    partition->partition_epoch = partition_epoch;
    act(partition, leader_on_isr(&partition->leader, isr, now_ms(partition)), PARTITION_COMMITTED);
}

void leading_on_refusal(struct partition *partition)
{
    act(partition, leader_on_refusal(&partition->leader, now_ms(partition)), PARTITION_COMMITTED);
}

void leading_on_settings(struct partition *partition)
{
    read_settings(partition);
    act(partition, leader_on_tick(&partition->leader, now_ms(partition)), PARTITION_COMMITTED);
}

static void run_reviews(void *arg)
{
    struct review_queue *queue = arg;
    struct list due;
    list_init(&due);
    list_splice(&due, &queue->partitions);
    for (struct partition *partition;
         (partition = LIST_FIRST_ITEM(&due, struct partition, review_link));) {
        struct leader *leader = &partition->leader;
        cancel_review(partition);
        for (int32_t i = 0; i < leader->follower_count; i++)
            leader->followers[i].alive = is_alive(partition, &leader->followers[i]);
        act(partition, leader_on_tick(leader, now_ms(partition)), 0);
    }
}

void review_queue_init(struct review_queue *queue, struct os *os)
{
    list_init(&queue->partitions);
    timer_init(&queue->timer, os, run_reviews, queue);
}

void leading_on_eligibility_revoked(void *arg, struct slice topic, int32_t index,
                                    int32_t partition_epoch)
{
    struct partition *partition = partition_get(arg, topic, index);
    if (partition && partition->role == ROLE_LEADER &&
        partition->partition_epoch == partition_epoch)
        act(partition, leader_on_eligibility_revoked(&partition->leader, now_ms(partition)), 0);
}

int64_t leading_low_watermark(const struct partition *partition)
{
    const struct leader *leader = &partition->leader;
    int64_t lowest = partition->offsets->start;
    for (int32_t i = 0; i < leader->follower_count; i++)
        if (is_alive(partition, &leader->followers[i]))
            lowest = min_i64(lowest, leader->followers[i].start_offset);
    return lowest;
}
