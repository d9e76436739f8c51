#include <errno.h>

#include "log/internal.h"

static void take_turn(void *arg)
{
    struct log *log = log_ref(arg);
    /* A chore begins with the queue written, so that what it is told of is all in the files. */
    if (log_is_live(log) && !log->writing)
        (log_chore_is_due(log) ? log_write_queue : log_start_writing)(log);
    if (log_is_live(log))
        log_publish(log);
    if (log_is_live(log) && log->chores_wanted && !log->writing)
        log_start_chore(log);
    log_unref(log);
}

static void flush_is_due(void *arg)
{
    log_want(arg, CHORE_SYNC);
}

static void close_segments(struct log *log)
{
    VEC_EACH (segment, &log->state.segments)
        segment_close(*segment);
}

void log_take_state(struct log *log, struct recovery *recovery)
{
    close_segments(log);
    log_state_free(&log->state);
    log->state = recovery->state;
    recovery->state = (struct log_state){0};

    int64_t end = recovery->end_offset;
    log->offsets.start = recovery->start_offset;
    log->offsets.end = log->offsets.next = end;
    log->written_offset = log->synced_offset = log->recovery_point = end;
    log->cleaned_offset = min_i64(log->cleaned_offset, end);
    log->last_batch_epoch = epochs_at(&log->state.epochs, end - 1);
    log->written_back_bytes = log->saved_bytes = log->written_bytes;
    log->epochs_unsaved = false;
    log->store->may_have_damage |= log->state.damage.count > 0;
    log_set_high_watermark(log, log->offsets.high_watermark);
}

struct log *log_new(struct log_dir *dir, struct slice topic, int32_t partition,
                    struct uuid topic_id, struct recovery *recovery)
{
    struct store *store = dir->store;
    struct log *log = xcalloc(1, sizeof *log + topic.len + 1);
    log->store = store;
    log->dir = dir;
    log->config = &store->config->topic_defaults;
    log->references = 1;
    log->topic_id = topic_id;
    log->partition = partition;
    log->topic_len = topic.len;
    memcpy(log->topic, topic.data, topic.len);
    task_init(&log->task, store->os, take_turn, log);
    timer_init(&log->flush_timer, store->os, flush_is_due, log);
    list_init(&log->parked_reads);
    log_take_state(log, recovery);

    map_add(&store->logs, log_key(log), log);
    list_append(&dir->logs, &log->dir_link);
    dir->log_count++;
    dir->checkpoints_stale = ALL_CHECKPOINTS;
    return log;
}

void log_retire(struct log *log)
{
    log_finish_writing(log);
    log->retired = true;
    map_remove(&log->store->logs, log_key(log));
    list_remove(&log->dir_link);
    list_remove(&log->retry_link);
    log->dir->log_count--;
    task_cancel(&log->task);
    timer_stop(&log->flush_timer);
    log_drop_queue(log);
    close_segments(log);
    log_cancel_truncation(log);
    log_cancel_restoration(log);
    log_cancel_move(log);
    if (log->being_cleaned)
        store_interrupt_cleaning(log->store);
    log_calls_finish(&log->parked_reads, -ECANCELED);
}

void log_unref(struct log *log)
{
    if (!log || --log->references)
        return;
    INVARIANT(log->retired);
    log_state_free(&log->state);
    VEC_FREE(&log->dropped);
    VEC_FREE(&log->bad_indexes);
    free(log);
}

size_t log_segment_at(const struct log *log, int64_t offset)
{
    size_t low = 0;
    for (size_t high = log->state.segments.count - 1; low < high;) {
        size_t middle = high - (high - low) / 2;
        if (log->state.segments.items[middle]->base <= offset)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

int64_t log_segment_end(const struct log *log, size_t number)
{
    if (number + 1 == log->state.segments.count)
        return log->written_offset;
    return min_i64(log->state.segments.items[number + 1]->base, log->written_offset);
}

bool log_seal(struct log *log, size_t number)
{
    if (number + 1 == log->state.segments.count)
        log_roll(log, log->offsets.next);
    return segment_follows_saved(log->state.segments.items[number + 1]);
}

void log_replace_segments(struct log *log, size_t count, struct segment *segment)
{
    size_t first = log_segment_at(log, segment->base);
    struct segment **segments = log->state.segments.items;
    INVARIANT(segments[first]->base == segment->base && first + count < log->state.segments.count);
    for (size_t i = first; i < first + count; i++) {
        segment_close(segments[i]);
        segment_free(segments[i]);
    }
    segments[first] = segment;
    VEC_REMOVE(&log->state.segments, first + 1, count - 1);
}

const char *log_folder(struct io *io, const struct log *log)
{
    return io_path(io, "%s/%s-%d", log->dir->path, log->topic, log->partition);
}

static void run_call(void *arg)
{
    struct log_call *call = arg;
    call->done(call->arg, log_is_live(call->log) ? call->err : -ECANCELED);
    log_unref(call->log);
    free(call);
}

struct log_call *log_call_new(struct log *log, log_cb *done, void *arg)
{
    struct log_call *call = NEW(struct log_call);
    *call = (struct log_call){.log = log_ref(log), .done = done, .arg = arg};
    task_init(&call->task, log->store->os, run_call, call);
    return call;
}

void log_call_finish(struct log_call *call, int err)
{
    call->err = err;
    task_defer(&call->task);
}

void log_calls_finish(struct list *calls, int err)
{
    for (struct log_call *call; (call = LIST_POP(calls, struct log_call, link));)
        log_call_finish(call, err);
}

const struct log_offsets *log_offsets(const struct log *log)
{
    return &log->offsets;
}

const char *log_topic(const struct log *log)
{
    return log->topic;
}

int32_t log_partition(const struct log *log)
{
    return log->partition;
}

struct uuid log_topic_id(const struct log *log)
{
    return log->topic_id;
}

void log_adopt_topic_id(struct log *log, struct uuid topic_id)
{
    log->topic_id = topic_id;
    log->topic_id_unsaved = true;
    log_want(log, CHORE_SAVE);
}

int64_t log_size_bytes(const struct log *log)
{
    int64_t size = 0;
    VEC_EACH (segment, &log->state.segments)
        size += (*segment)->written;
    return size;
}

const char *log_dir_path(const struct log *log)
{
    return log->dir->path;
}

bool log_next_producer(const struct log *log, size_t *cursor, struct log_producer *described)
{
    const struct producer *producer = map_next(&log->state.producers.by_id, cursor);
    if (!producer)
        return false;
    const struct producer_batch *last = producer_last_batch(producer);
    *described = (struct log_producer){
        .id = producer->id,
        .epoch = producer->epoch,
        .last_sequence = last ? last->last_sequence : -1,
        .last_timestamp = producer->last_timestamp,
        .coordinator_epoch = producer->coordinator_epoch,
        .transaction_start = producer->transaction_start,
    };
    return true;
}

bool log_transaction_is_open(const struct log *log, int64_t producer_id, int16_t producer_epoch)
{
    const struct producer *producer = map_get(&log->state.producers.by_id, SLICE_OF(producer_id));
    return producer && producer->epoch == producer_epoch && producer->transaction_start >= 0;
}

bool log_oldest_transaction(const struct log *log, struct log_transaction *oldest)
{
    if (log->state.transactions.open.count)
        *oldest = log->state.transactions.open.items[0];
    return log->state.transactions.open.count > 0;
}

void log_configure(struct log *log, const struct topic_config *config)
{
    log->config = config;
    log->configured = true;
    log_choose_jitter(log);
    if (log->written_offset > log->synced_offset) {
        timer_stop(&log->flush_timer);
        task_defer(&log->task);
    }
}

void log_observe(struct log *log, struct log_observer observer)
{
    log->observer = observer;
}

void log_set_high_watermark(struct log *log, int64_t offset)
{
    offset = min_i64(max_i64(offset, log->offsets.start), log->offsets.end);
    if (offset != log->offsets.high_watermark)
        log->dir->checkpoints_stale |= 1 << CHECKPOINT_WATERMARK;
    log->offsets.high_watermark = offset;
    log->offsets.last_stable =
        max_i64(transactions_stable_offset(&log->state.transactions, offset), log->offsets.start);
}

uint32_t log_generation(const struct log *log)
{
    return log->generation;
}

void log_begin_epoch(struct log *log, int32_t leader_epoch)
{
    /* Until it has a batch, nothing is lost by not saving it. */
    epochs_assign(&log->state.epochs, leader_epoch, log->offsets.next);
}

int32_t log_latest_epoch(const struct log *log)
{
    return epochs_latest(&log->state.epochs);
}

int32_t log_epoch_at(const struct log *log, int64_t offset)
{
    return epochs_at(&log->state.epochs, offset);
}

struct epoch_end log_epoch_end(const struct log *log, int32_t leader_epoch)
{
    return epochs_end(&log->state.epochs, leader_epoch, log->offsets.next);
}
