/* Old segments leave the log at once. A chore removes their files. */
#include "log/internal.h"
#include "wire/base/plural.h"

enum {
    REMOVALS_AT_ONCE = 8
};

static void raise_start(struct log *log, int64_t offset)
{
    if (offset <= log->offsets.start)
        return;
    log->offsets.start = offset;
    log->offsets.last_stable = max_i64(log->offsets.last_stable, offset);
    epochs_cut_start(&log->state.epochs, offset);
    log->epochs_unsaved = log->start_moved = true;
    log->dir->checkpoints_stale |= 1 << CHECKPOINT_START;
    task_defer(&log->task);
}

/* NULL if the segment stays. size is that of the log from this segment on. */
static const char *reason_to_drop(const struct log *log, size_t number, int64_t size)
{
    const struct topic_config *config = log->config;
    const struct segment *segment = log->state.segments.items[number];
    bool active = segment == log_active(log);
    int64_t end = active ? log->offsets.next : log->state.segments.items[number + 1]->base;
    if (end > log->offsets.high_watermark || (active && !segment->size))
        return NULL;
    if (end <= log->offsets.start)
        return "the log's start offset";
    if (!(config->cleanup_policy & CLEANUP_DELETE))
        return NULL;
    if (config->retention_bytes >= 0 && size - segment->size >= config->retention_bytes)
        return "retention.bytes";
    if (config->retention_ms >= 0 &&
        log->store->os->wall_ms - segment_newest_ms(segment) > config->retention_ms)
        return "retention.ms";
    return NULL;
}

static void drop_segments(struct log *log, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct segment *segment = log->state.segments.items[i];
        VEC_PUSH(&log->dropped, segment->base);
        segment_close(segment);
        segment_free(segment);
    }
    VEC_REMOVE(&log->state.segments, 0, count);
    log->shape++;
    raise_start(log, log->state.segments.items[0]->base);
    log_forget_damage(log, 0, log->state.segments.items[0]->base);
    aborts_replace(&log->state.transactions.aborts, 0, log->state.segments.items[0]->base,
                   (struct abort_range){0});
    log_want(log, CHORE_REMOVE);
}

void log_apply_retention(struct log *log)
{
    if (!log->configured || !log_is_live(log) || log->truncation || log->reshaping ||
        log->being_cleaned)
        return;
    int64_t size = log_size_bytes(log);
    size_t count = 0;
    const char *reason = NULL;
    for (const char *next;
         count < log->state.segments.count && (next = reason_to_drop(log, count, size)) != NULL;
         count++) {
        size -= log->state.segments.items[count]->size;
        reason = next;
    }
    if (count == log->state.segments.count) {
        log_roll(log, log->offsets.next);
        log_write_queue(log);
    }
    /* The name of the first segment that stays is all that records the log's offsets. */
    while (count && !log->state.segments.items[count]->has_file)
        count--;
    if (!count)
        return;
    drop_segments(log, count);
    note_info(log->store->os, "%s-%d: deleted %zu segment%s because of %s; it starts at %" PRId64,
              log->topic, log->partition, count, plural(count), reason, log->offsets.start);
}

void log_advance_start(struct log *log, int64_t offset)
{
    offset = min_i64(offset, log->offsets.high_watermark);
    if (offset <= log->offsets.start || log->truncation)
        return;
    raise_start(log, offset);
    if (log->state.segments.count > 1 && log->state.segments.items[1]->base <= offset)
        log_apply_retention(log);
}

void remove_dropped(struct io *io, const char *folder, const int64_t *bases, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        io_sync_folder_now(io, folder);
        segment_remove_files(io, folder, bases[i]);
        io_remove(io, segment_path(io, folder, bases[i], ".snapshot"));
    }
    if (count)
        io_sync_folder_now(io, folder);
}

struct remove_job {
    struct job job;
    const int64_t *bases;
    size_t count;
};

static bool prepare_remove(struct job *job)
{
    struct remove_job *removal = (struct remove_job *)job;
    removal->count = min_size(job->log->dropped.count, REMOVALS_AT_ONCE);
    removal->bases = job_copy_offsets(job, job->log->dropped.items, removal->count);
    return removal->count > 0;
}

static void do_remove(struct job *job)
{
    struct remove_job *removal = (struct remove_job *)job;
    remove_dropped(&job->io, job->folder, removal->bases, removal->count);
}

static void finish_remove(struct job *job, bool ok)
{
    struct log *log = job->log;
    if (!ok)
        return;
    VEC_REMOVE(&log->dropped, 0, ((struct remove_job *)job)->count);
    if (log->dropped.count)
        log_want(log, CHORE_REMOVE);
    else
        VEC_FREE(&log->dropped);
    dir_probe_space(log->dir);
}

const struct chore_kind remove_chore = {sizeof(struct remove_job), LANE_BULK, prepare_remove,
                                        do_remove, finish_remove};
