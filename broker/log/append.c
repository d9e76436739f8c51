/* An append is reserved at once, written by write.c, and then published. */
#include <errno.h>

#include "log/internal.h"

static int64_t roll_age_ms(const struct topic_config *config)
{
    if (config->cleanup_policy & CLEANUP_COMPACT)
        return min_i64(config->segment_ms, config->max_compaction_lag_ms);
    return config->segment_ms;
}

void log_choose_jitter(struct log *log)
{
    int64_t bound = min_i64(log->config->segment_jitter_ms, roll_age_ms(log->config));
    log->roll_jitter_ms = bound > 0 ? (int64_t)(os_random(log->store->os) % (uint64_t)bound) : 0;
}

void log_roll(struct log *log, int64_t base)
{
    segment_finish_indexes(log_active(log));
    struct segment *segment = segment_new(base, log->store->os->wall_ms);
    producers_encode(&log->state.producers, &segment->snapshot);
    VEC_PUSH(&log->state.segments, segment);
    log_choose_jitter(log);
    task_defer(&log->task);
}

static bool is_full(const struct log *log, const struct segment *segment,
                    const struct batch_header *header)
{
    const struct topic_config *config = log->config;
    int64_t age_ms = segment->first_timestamp >= 0
                         ? max_i64(header->max_timestamp, 0) - segment->first_timestamp
                         : log->store->os->wall_ms - segment->created_ms;
    /* The time index keeps one entry for the roll. */
    return segment->size + (int64_t)header->size > config->segment_bytes ||
           age_ms > roll_age_ms(config) - log->roll_jitter_ms ||
           index_bytes(&segment->offsets) + OFFSET_ENTRY_BYTES > config->segment_index_bytes ||
           index_bytes(&segment->times) + 2 * TIME_ENTRY_BYTES > config->segment_index_bytes;
}

static struct segment *segment_for(struct log *log, const struct batch_header *header)
{
    struct segment *segment = log_active(log);
    if (header->last_offset - segment->base <= INT32_MAX &&
        (segment->size == 0 || !is_full(log, segment, header)))
        return segment;
    /* A segment starts where the last one ends, so that recovery can tell a lost tail. */
    bool reachable = header->last_offset - log->offsets.next <= INT32_MAX;
    log_roll(log, reachable ? log->offsets.next : header->base_offset);
    return log_active(log);
}

static void note_epoch(struct log *log, const struct batch_header *header)
{
    struct epochs *epochs = &log->state.epochs;
    int32_t epoch = header->leader_epoch;
    if (epoch == log->last_batch_epoch && epoch == epochs_latest(epochs))
        return;
    epochs_cut_end(epochs, log->offsets.next);
    /* A gap that compaction left counts towards the later epoch. The earlier one then ends too soon
     * rather than too late, so a replica that forked inside the gap is still cut back. */
    epochs_assign(epochs, epoch, log->offsets.next);
    log->last_batch_epoch = epochs_latest(epochs);
    log->epochs_unsaved = true;
}

static void enqueue(struct log *log, struct queued_write write)
{
    if (log->queue.count && !log->writing) {
        struct queued_write *last = &log->queue.items[log->queue.count - 1];
        if (last->owner == write.owner && last->segment == write.segment &&
            (char *)last->bytes.iov_base + last->bytes.iov_len == write.bytes.iov_base) {
            last->bytes.iov_len += write.bytes.iov_len;
            last->end_offset = write.end_offset;
            return;
        }
    }
    blob_ref(write.owner);
    VEC_PUSH(&log->queue, write);
    task_defer(&log->task);
}

static void reserve(struct log *log, struct blob *owner, const char *bytes,
                    const struct batch_header *header)
{
    INVARIANT(!log->truncation);
    struct segment *segment = segment_for(log, header);
    uint32_t position = (uint32_t)segment->size;
    segment_add_batch(segment, header, log->config->index_interval_bytes);
    struct tail_mark mark = {(int32_t)(header->base_offset - segment->base),
                             (int32_t)(header->last_offset - segment->base),
                             (uint32_t)segment->size};
    tail_add(&segment_use(log, segment)->tail, mark, position);
    note_epoch(log, header);
    if (header->producer_id >= 0)
        transactions_record(&log->state.transactions, &log->state.producers, header,
                            (struct slice){bytes, header->size});
    log->offsets.next = header->last_offset + 1;
    enqueue(log, (struct queued_write){
                     owner, {(char *)bytes, header->size}, segment, log->offsets.next});
}

static bool take_room(struct log *log, size_t bytes)
{
    return !log->stalled && log_is_live(log) && dir_take_room(log->dir, (int64_t)bytes);
}

enum kafka_error log_append(struct log *log, struct batch batch, int32_t leader_epoch,
                            enum append_origin origin, struct log_appended *appended)
{
    if (batch.size > (size_t)log->config->segment_bytes)
        return KAFKA_RECORD_LIST_TOO_LARGE;
    batch_assign(batch.data, log->offsets.next, leader_epoch);
    struct batch_header header;
    INVARIANT(batch_peek(batch_bytes(batch), &header) == BATCH_WHOLE);
    INVARIANT(header.last_offset >= header.base_offset);

    *appended = (struct log_appended){header.base_offset, header.last_offset + 1,
                                      header.max_timestamp, false};
    if (header.producer_id >= 0) {
        enum kafka_error error =
            producers_check(&log->state.producers, &header, batch_bytes(batch), origin, appended);
        if (error || appended->duplicate)
            return error;
        if (origin == APPEND_FROM_CLIENT && !log_has_room_for_producer(log, header.producer_id))
            return KAFKA_POLICY_VIOLATION;
    }
    if (!take_room(log, batch.size))
        return KAFKA_STORAGE_ERROR;
    reserve(log, batch.owner, batch.data, &header);
    return KAFKA_NONE;
}

static bool follows_on(const struct log *log, const struct batch_header *header)
{
    /* The leader's log may start within a batch, and then so does ours. */
    bool empty = log->state.segments.count == 1 && log_active(log)->size == 0;
    return header->base_offset >= 0 && header->last_offset >= header->base_offset &&
           (empty ? header->last_offset : header->base_offset) >= log->offsets.next &&
           (header->leader_epoch < 0 || header->leader_epoch >= log->last_batch_epoch);
}

int64_t log_replicate(struct log *log, struct blob *owner, struct slice batches,
                      int32_t max_leader_epoch)
{
    int64_t taken = 0;
    int err = 0;
    while (!err) {
        struct batch_header header;
        enum batch_state state = batch_peek(batches, &header);
        if (state == BATCH_CUT_IN_HEADER || state == BATCH_CUT_IN_RECORDS ||
            (state == BATCH_WHOLE && header.leader_epoch > max_leader_epoch))
            break;
        if (state == BATCH_MALFORMED || !follows_on(log, &header) ||
            !batch_crc_ok((struct slice){batches.data, header.size})) {
            err = -EBADMSG;
        } else if (!take_room(log, header.size)) {
            err = -ENOSPC;
        } else {
            reserve(log, owner, batches.data, &header);
            taken += (int64_t)header.size;
            batches = slice_skip(batches, header.size);
        }
    }
    return taken ? taken : err;
}

void log_publish(struct log *log)
{
    int64_t unsynced = log->written_offset - log->synced_offset;
    int64_t end = log->written_offset;
    if (unsynced && unsynced >= log->config->flush_messages) {
        log->chores_wanted |= 1 << CHORE_SYNC;
        end = max_i64(log->offsets.end, log->synced_offset);
    } else if (unsynced && log->config->flush_ms != INT64_MAX &&
               !timer_running(&log->flush_timer)) {
        timer_start(&log->flush_timer, log->config->flush_ms);
    }
    if (end == log->offsets.end && !log->start_moved)
        return;

    log->offsets.end = end;
    log->start_moved = false;
    if (log->observer.on_change)
        log->observer.on_change(log->observer.arg);
}
