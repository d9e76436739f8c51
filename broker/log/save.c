/* The chores that get a log onto the disk: the sync that the flush settings ask for, and the save
 * that starts writeback, writes the indexes and moves the recovery point. */
#include "log/folder.h"
#include "log/internal.h"

enum {
    /* Bounds what recovery and truncation have to read. */
    RECOVERY_POINT_BYTES = 256 << 20
};

struct sync_job {
    struct job job;
    int64_t offset;
    bool names;
};

static bool prepare_sync(struct job *job)
{
    struct sync_job *sync = (struct sync_job *)job;
    struct log *log = job->log;
    timer_stop(&log->flush_timer);
    if (log->written_offset == log->synced_offset)
        return false;
    size_t last = log_segment_at(log, log->written_offset - 1);
    for (size_t i = log_segment_at(log, log->synced_offset); i <= last; i++) {
        int64_t base = log->state.segments.items[i]->base;
        io_sync_file(&job->io, segment_path(&job->io, job->folder, base, ".log"));
    }
    if (log->names_unsynced)
        io_sync_folder(&job->io, job->folder);
    sync->offset = log->written_offset;
    sync->names = log->names_unsynced;
    log->names_unsynced = false;
    return true;
}

static void do_sync(struct job *job)
{
    io_commit(&job->io);
}

static void finish_sync(struct job *job, bool ok)
{
    struct sync_job *sync = (struct sync_job *)job;
    struct log *log = job->log;
    if (!ok) {
        log->names_unsynced |= sync->names;
        return;
    }
    log->synced_offset = sync->offset;
}

const struct chore_kind sync_chore = {sizeof(struct sync_job), LANE_URGENT, prepare_sync, do_sync,
                                      finish_sync};

static bool lacks_final_snapshot(const struct log *log)
{
    return log->state.snapshot_offset != log->written_offset &&
           (log->written_offset > log->state.segments.items[0]->base ||
            log->state.producers.by_id.count);
}

bool log_is_saved(const struct log *log)
{
    return log->recovery_point == log->written_offset && !lacks_final_snapshot(log) &&
           !log->epochs_unsaved && !log->topic_id_unsaved;
}

static struct slice keep(struct job *job, struct buf *bytes)
{
    struct slice copy = arena_copy(&job->io.arena, buf_slice(bytes));
    buf_free(bytes);
    return copy;
}

static void plan_snapshot(struct job *job, struct log *log, struct save *save)
{
    int64_t newest = log->state.snapshot_offset;
    bool at_base = log->state.segments.items[log_segment_at(log, newest)]->base == newest;
    bool is_end = save->recovery_point == log->offsets.next;
    const struct segment *last = &save->segments[save->count - 1];
    if (last->snapshot.len && last->base == save->recovery_point) {
        save->snapshot_offset = last->base;
    } else if (is_end && lacks_final_snapshot(log)) {
        struct buf bytes = {0};
        producers_encode(&log->state.producers, &bytes);
        save->snapshot = keep(job, &bytes);
        save->snapshot_offset = save->recovery_point;
    }
    if (save->snapshot_offset > newest && !at_base)
        save->stale_snapshot = newest;
}

static void plan_aborts(struct job *job, const struct log *log, struct save *save)
{
    struct abort_range range = aborts_between(&log->state.transactions.aborts,
                                              save->segments[0].base, save->recovery_point);
    save->aborts.entries.items = ARENA_NEW(&job->io.arena, struct abort_entry, range.count);
    for (size_t i = 0; i < range.count; i++)
        save->aborts.entries.items[save->aborts.entries.count++] = range.entries[i];
}

struct save save_plan(struct job *job, struct log *log, bool everything)
{
    size_t first = log_segment_at(log, log->recovery_point);
    size_t end = log->state.segments.count;
    while (end > first + 1 && !log->state.segments.items[end - 1]->has_file)
        end--;
    /* One that was saved to its end as the active segment has been finished since. */
    if (first && log->state.segments.items[first]->snapshot.len)
        first--;
    struct save save = {
        .folder = log_folder(&job->io, log),
        .segments = ARENA_NEW(&job->io.arena, struct segment, end - first),
        .count = end - first,
        .synced_count = end - first - !everything,
        .recovery_point =
            everything ? log->written_offset
                       : max_i64(log->state.segments.items[end - 1]->base, log->recovery_point),
        .snapshot_offset = log->state.snapshot_offset,
        .stale_snapshot = -1,
        .written_bytes = log->written_bytes,
    };
    if (log->topic_id_unsaved)
        save.topic_id = log->topic_id;
    for (size_t i = 0; i < save.count; i++)
        save.segments[i] = job_copy_segment(job, log->state.segments.items[first + i]);
    if (save.synced_count)
        plan_aborts(job, log, &save);
    if (save.synced_count || save.segments[0].snapshot.len)
        plan_snapshot(job, log, &save);
    if (log->epochs_unsaved && save.synced_count) {
        struct buf text = {0};
        epochs_encode(&log->state.epochs, &text);
        save.epochs = keep(job, &text);
    }
    return save;
}

static void write_snapshot(struct io *io, const char *folder, int64_t offset, struct slice bytes)
{
    if (bytes.len)
        io_replace(io, folder, io_path(io, SEGMENT_NAME ".snapshot", offset), bytes);
}

void save_write(struct io *io, const struct save *save)
{
    for (size_t i = 0; i < save->count; i++) {
        const struct segment *segment = &save->segments[i];
        segment_write_indexes(io, save->folder, segment, "", i < save->synced_count);
        int64_t end_offset = i + 1 < save->count ? segment[1].base : INT64_MAX;
        if (i < save->synced_count && save->aborts.entries.count)
            aborts_write(io, segment_path(io, save->folder, segment->base, ".txnindex"),
                         aborts_between(&save->aborts, segment->base, end_offset));
        write_snapshot(io, save->folder, segment->base, buf_slice(&segment->snapshot));
    }
    write_snapshot(io, save->folder, save->recovery_point, save->snapshot);
    if (save->epochs.data)
        io_replace(io, save->folder, EPOCHS_FILE, save->epochs);
    if (!uuid_is_zero(save->topic_id))
        folder_replace_topic_id(io, save->folder, save->topic_id);
}

void save_tidy(struct io *io, const struct save *save)
{
    if (save->stale_snapshot >= 0)
        io_remove(io, segment_path(io, save->folder, save->stale_snapshot, ".snapshot"));
}

void save_apply(struct log *log, const struct save *save)
{
    for (size_t i = 0; i < save->count; i++) {
        struct segment *segment =
            log->state.segments.items[log_segment_at(log, save->segments[i].base)];
        if (segment->base != save->segments[i].base)
            continue; /* Retention has dropped it. */
        segment_indexes_written(segment, &save->segments[i]);
        buf_free(&segment->snapshot);
    }
    log->topic_id_unsaved &= !uuid_equal(save->topic_id, log->topic_id);
    log->state.snapshot_offset = save->snapshot_offset;
    if (save->recovery_point > log->recovery_point) {
        log->recovery_point = save->recovery_point;
        log->saved_bytes = save->written_bytes;
        log->dir->checkpoints_stale |= 1 << CHECKPOINT_RECOVERY;
    }
}

struct save_job {
    struct job job;
    struct save save;
    int64_t writeback_bytes;
};

static bool prepare_save(struct job *job)
{
    struct save_job *saving = (struct save_job *)job;
    struct log *log = job->log;
    /* Segments that were dropped unsynced go first. Were they to come back torn after a power cut,
     * below a later recovery point, the gap would pass for compaction's. */
    if (log->dropped.count && log->recovery_point < log->state.segments.items[0]->base) {
        log->chores_wanted |= 1U << CHORE_SAVE;
        return false;
    }
    saving->writeback_bytes = log->written_bytes - log->written_back_bytes;
    log->written_back_bytes = log->written_bytes;
    bool everything =
        log->written_bytes - log->saved_bytes >= RECOVERY_POINT_BYTES && !log->queue.count;
    saving->save = save_plan(job, log, everything);
    log->epochs_unsaved &= !saving->save.epochs.data;
    return true;
}

static void do_save(struct job *job)
{
    struct save_job *saving = (struct save_job *)job;
    const struct save *save = &saving->save;
    struct io *io = &job->io;
    const struct segment *active = &save->segments[save->count - 1];
    int64_t len = min_i64(saving->writeback_bytes, active->written);
    if (len) {
        const char *path = segment_path(io, job->folder, active->base, ".log");
        int fd = io_open(io, path, FILE_WRITE);
        if (!io->err)
            io_check(io, file_start_writeback(io->os, fd, active->written - len, len), "write",
                     path);
        io_close(io, fd, path);
    }
    save_write(io, save);
    io_commit(io);
    save_tidy(io, save);
}

static void finish_save(struct job *job, bool ok)
{
    const struct save *save = &((struct save_job *)job)->save;
    if (ok)
        save_apply(job->log, save);
    else
        job->log->epochs_unsaved |= save->epochs.data != NULL;
}

const struct chore_kind save_chore = {sizeof(struct save_job), LANE_BULK, prepare_save, do_save,
                                      finish_save};
