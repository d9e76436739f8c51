#include "replica/following.h"

#include <errno.h>

#include "net/server.h"
#include "os/note.h"
#include "replica/fetcher.h"
#include "replica/waiter.h"

static void back_off(struct partition *partition)
{
    fetcher_pause(partition,
                  backoff_next_ms(&partition->following.backoff,
                                  partition->replicas->parts.config->replica_fetch_backoff_ms));
}

static int32_t last_batch_epoch(const struct partition *partition)
{
    const struct log_offsets *offsets = partition->offsets;
    return offsets->end > offsets->start ? log_epoch_at(partition->log, offsets->end - 1) : -1;
}

static void on_truncated(void *arg, int err)
{
    struct partition *partition = arg;
    partition->truncating = false;
    waiters_wake(partition, PARTITION_WRITTEN | PARTITION_COMMITTED);
    if (partition->following.fetcher && err)
        back_off(partition);
    else if (partition->following.fetcher)
        fetcher_refresh(partition);

    os_cb *after = partition->after_truncation;
    partition->after_truncation = NULL;
    if (after)
        after(partition->after_truncation_arg);
}

static void begin_truncation(struct partition *partition, int64_t first_dropped)
{
    server_revoke_file_ranges(partition->replicas->parts.server,
                              first_dropped < partition->offsets->high_watermark);
    partition->truncating = true;
    partition->following.leader_high_watermark = -1;
    fetcher_refresh(partition);
}

/* Drops the records from offset on, and then fetches again. why completes "as ...". */
static void truncate_at(struct partition *partition, int64_t offset, const char *why)
{
    const struct log_offsets *offsets = partition->offsets;
    bool drops_commits = offset < offsets->high_watermark;
    NOTE_AT(partition->replicas->os, drops_commits ? NOTE_WARN : NOTE_INFO,
            "%s-%d: dropping offsets %lld to %lld, as %s%s", PARTITION_ARGS(partition),
            (long long)offset, (long long)offsets->next - 1, why,
            drops_commits ? "; some of them had been committed" : "");
    begin_truncation(partition, offset);
    log_truncate(partition->log, offset, on_truncated, partition);
}

static void start_afresh(struct partition *partition, int64_t offset)
{
    note_info(partition->replicas->os,
              "%s-%d: starting afresh at offset %lld, as the leader has deleted all before it",
              PARTITION_ARGS(partition), (long long)offset);
    begin_truncation(partition, partition->offsets->start);
    log_restart_at(partition->log, offset, on_truncated, partition);
}

void following_start(struct partition *partition)
{
    if (partition->leader_id < 0)
        return;
    partition->following = (struct following){.leader_high_watermark = -1};
    fetcher_add(partition);

    /* Without an epoch the leader cannot say where the logs part. */
    const struct log_offsets *offsets = partition->offsets;
    if (!partition->truncating && offsets->high_watermark < offsets->end &&
        last_batch_epoch(partition) < 0)
        truncate_at(partition, offsets->high_watermark,
                    "they are uncommitted and bear no leader epoch");
}

void following_stop(struct partition *partition)
{
    if (partition->following.fetcher)
        fetcher_remove(partition);
}

/* The leader's offsets apply only to a log that it has found to agree with its own. */
static void adopt_leader_offsets(struct partition *partition)
{
    const struct following *following = &partition->following;
    const struct log_offsets *offsets = partition->offsets;
    int64_t committed = min_i64(following->leader_high_watermark, offsets->end);
    if (committed > offsets->high_watermark) {
        log_set_high_watermark(partition->log, committed);
        waiters_wake(partition, PARTITION_COMMITTED);
    }
    if (min_i64(following->leader_start_offset, offsets->high_watermark) > offsets->start) {
        log_advance_start(partition->log, following->leader_start_offset);
        fetcher_refresh(partition);
    }
}

void following_on_write(struct partition *partition)
{
    waiters_wake(partition, PARTITION_WRITTEN);
    if (!partition->following.fetcher || partition->truncating)
        return;
    adopt_leader_offsets(partition);
    fetcher_refresh(partition);
}

void following_describe(const struct partition *partition, struct fetch_request_partition *out)
{
    out->partition = partition->key.index;
    out->current_leader_epoch = partition->leader_epoch;
    out->fetch_offset = partition->offsets->end;
    out->last_fetched_epoch = last_batch_epoch(partition);
    out->log_start_offset = partition->offsets->start;
    out->partition_max_bytes = partition->replicas->parts.config->replica_fetch_max_bytes;
}

/* If we lack the leader's epoch, this only steps back to an older one, and the next fetch asks
 * about that. */
static void cut_divergent_tail(struct partition *partition,
                               struct fetch_response_diverging_epoch leader)
{
    struct epoch_end own = log_epoch_end(partition->log, leader.epoch);
    int64_t offset =
        own.end_offset < 0 ? leader.end_offset : min_i64(leader.end_offset, own.end_offset);
    if (offset < partition->offsets->end)
        truncate_at(partition, offset, "the leader's log differs from there on");
    else
        back_off(partition);
}

static void apply_throttle(struct partition *partition, size_t bytes)
{
    struct replicas *replicas = partition->replicas;
    if (!throttled_replicas_contain(
            &partition->topic->config->follower_replication_throttled_replicas,
            partition->key.index, replicas->broker_id))
        return;
    int64_t rate = replicas->parts.config->follower_replication_throttled_rate;
    throttle_count(&replicas->follower_throttle, bytes, rate, replicas->os->now_ms);

    /* One that is in sync is counted, but never held back. */
    int64_t delay_ms = throttle_delay_ms(&replicas->follower_throttle, rate, replicas->os->now_ms);
    if (delay_ms && partition->offsets->next < partition->following.leader_high_watermark)
        fetcher_pause(partition, delay_ms);
}

static void take_records(struct partition *partition, struct slice records, struct blob *frame)
{
    int64_t taken = log_replicate(partition->log, frame, records, partition->leader_epoch);
    if (taken == -EBADMSG)
        note_warn(partition->replicas->os,
                  "%s-%d: broker %d sent a damaged batch for offset %lld; asking again",
                  PARTITION_ARGS(partition), partition->leader_id,
                  (long long)partition->offsets->next);
    if (taken <= 0) {
        back_off(partition);
        return;
    }
    backoff_reset(&partition->following.backoff);
    fetcher_await_write(partition);
    apply_throttle(partition, (size_t)taken);
}

static void on_fetch_error(struct partition *partition, int16_t error)
{
    if (error == KAFKA_OFFSET_OUT_OF_RANGE) {
        fetcher_probe(partition, PROBE_START);
        return;
    }
    /* The rest are usual while an order from the controller has reached only one of us. */
    int64_t pause_before_ms = partition->following.backoff.last_ms;
    back_off(partition);
    int64_t longest_ms = partition->replicas->parts.config->replica_fetch_backoff_ms;
    if (pause_before_ms < longest_ms && partition->following.backoff.last_ms >= longest_ms)
        note_warn(partition->replicas->os,
                  "%s-%d: broker %d, its leader at epoch %d, keeps answering %s; still trying",
                  PARTITION_ARGS(partition), partition->leader_id, partition->leader_epoch,
                  kafka_error_name(error));
}

/* A leader cannot tell whether records differ from those that it has deleted. To keep them behind
 * the start offset would not do, as a crash can take that back. */
static bool cannot_be_compared(const struct partition *partition,
                               const struct fetch_response_partition *in)
{
    int64_t kept_end = partition->offsets->end;
    if (in->diverging_epoch.end_offset >= 0)
        kept_end = min_i64(kept_end, in->diverging_epoch.end_offset);
    return partition->following.leader_high_watermark < 0 && kept_end <= in->log_start_offset &&
           partition->offsets->high_watermark < kept_end;
}

void following_on_fetched(struct partition *partition, const struct fetch_response_partition *in,
                          struct blob *frame)
{
    if (in->error_code) {
        on_fetch_error(partition, in->error_code);
    } else if (cannot_be_compared(partition, in)) {
        start_afresh(partition, in->log_start_offset);
    } else if (in->diverging_epoch.end_offset >= 0) {
        cut_divergent_tail(partition, in->diverging_epoch);
    } else {
        partition->following.leader_high_watermark = in->high_watermark;
        partition->following.leader_start_offset = in->log_start_offset;
        if (in->records.bytes.len)
            take_records(partition, in->records.bytes, frame);
        adopt_leader_offsets(partition);
    }
}

void following_on_probed(struct partition *partition, enum probe probe, int16_t error,
                         int64_t leader_offset)
{
    int64_t end_offset = partition->offsets->end;
    bool answered = !error && leader_offset >= 0;
    if (answered && probe == PROBE_START && leader_offset > end_offset) {
        start_afresh(partition, leader_offset);
    } else if (answered && probe == PROBE_START) {
        fetcher_probe(partition, PROBE_END);
    } else if (answered && leader_offset < end_offset) {
        truncate_at(partition, leader_offset, "the leader's log ends there");
    } else {
        back_off(partition);
    }
}
