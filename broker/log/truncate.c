/* A truncation saves the log, cuts its files, and reads the state back as a restart would. */
#include <errno.h>

#include "log/folder.h"
#include "log/index.h"
#include "log/internal.h"

struct truncation {
    int64_t offset;
    bool restart;
    bool saved; /* An earlier try got that far, so the segments in memory are out of date. */
    struct log_call *call;
};

struct truncate_job {
    struct job job;
    struct truncation truncation;
    struct save save;
    struct segment last; /* The segment to cut. */
    const int64_t *dropped;
    size_t dropped_count;
    struct recovery recovery;
};

static bool prepare_truncate(struct job *job)
{
    struct truncate_job *cut = (struct truncate_job *)job;
    struct log *log = job->log;
    struct truncation *truncation = log->truncation;
    log_begin_reshaping(log);
    log->writes_held = true;
    log_drop_queue(log); /* Empty, unless the disk is full. */
    if (!truncation->restart)
        truncation->offset = min_i64(truncation->offset, log->written_offset);
    truncation->restart |= truncation->offset < log->state.segments.items[0]->base;

    cut->truncation = *truncation;
    if (!truncation->restart) {
        size_t number = log_segment_at(log, truncation->offset);
        while (!log->state.segments.items[number]->has_file)
            number--;
        cut->last = job_copy_segment(job, log->state.segments.items[number]);
        if (!truncation->saved)
            cut->save = save_plan(job, log, true);
    }
    cut->dropped_count = log->dropped.count;
    cut->dropped = job_copy_offsets(job, log->dropped.items, log->dropped.count);
    cut->recovery = (struct recovery){
        .folder = job->folder,
        .index_interval_bytes = log->config->index_interval_bytes,
        .start_offset = log->offsets.start,
        .closed_ms = -1,
        .expired_ms = store_expired_ms(log->store),
    };
    return true;
}

/* Newest first and one at a time, so that a crash leaves no hole. */
static void remove_files_after(struct io *io, const char *folder, int64_t base, int64_t offset)
{
    struct folder_files files = folder_list(io, folder);
    for (size_t i = files.segments.count; i-- > 0 && files.segments.items[i] > base;) {
        segment_remove_files(io, folder, files.segments.items[i]);
        io_sync_folder_now(io, folder);
    }
    VEC_EACH (snapshot, &files.snapshots)
        if (*snapshot > offset)
            io_remove(io, segment_path(io, folder, *snapshot, ".snapshot"));
    io_sync_folder(io, folder);
    folder_files_free(&files);
}

/* Returns the offset after the last batch that stays. */
static int64_t cut_file(struct io *io, const char *folder, const struct segment *segment,
                        int64_t offset)
{
    const char *path = segment_path(io, folder, segment->base, ".log");
    struct scanner scanner;
    scanner_open(&scanner, io, path, segment->base, segment->written, INT64_MAX);
    scanner_seek(&scanner, index_find_position(io, folder, segment, offset - 1), offset - 1);
    int64_t position = scanner.position;
    int64_t end_offset = scanner.next_offset;
    for (struct scanned batch;
         scanner_next_sound(&scanner, &batch) && batch.header.last_offset < offset;) {
        position = scanner.position;
        end_offset = scanner.next_offset;
    }
    scanner_close(&scanner);
    io_write_file(io, path, SLICE(""), position);
    io_sync_file(io, path);
    return end_offset;
}

static void do_truncate(struct job *job)
{
    struct truncate_job *cut = (struct truncate_job *)job;
    struct io *io = &job->io;
    struct recovery *recovery = &cut->recovery;
    int64_t offset = cut->truncation.offset;
    remove_dropped(io, job->folder, cut->dropped, cut->dropped_count);
    if (cut->truncation.restart) {
        remove_files_after(io, job->folder, -1, -1);
        recovery->start_offset = recovery->recovery_point = offset;
    } else {
        if (!cut->truncation.saved) {
            save_write(io, &cut->save);
            io_commit(io);
            cut->truncation.saved = !io->err;
        }
        remove_files_after(io, job->folder, cut->last.base, offset);
        recovery->recovery_point = cut_file(io, job->folder, &cut->last, offset);
        recovery->start_offset = min_i64(recovery->start_offset, recovery->recovery_point);
    }
    io_commit(io);
    recover_log(io, recovery);
    io_commit(io);
}

static void finish_truncate(struct job *job, bool ok)
{
    struct truncate_job *cut = (struct truncate_job *)job;
    struct log *log = job->log;
    if (!ok) {
        log_state_free(&cut->recovery.state);
        if (log->truncation)
            log->truncation->saved = cut->truncation.saved;
        return;
    }
    /* Whatever is appended next must not pass for what a checkpoint speaks of. */
    int64_t end = cut->recovery.end_offset;
    bool checkpoint_ahead =
        cut->truncation.restart || end < log->recovery_point || end < log->offsets.high_watermark;
    log_take_state(log, &cut->recovery);
    VEC_FREE(&log->dropped);
    VEC_FREE(&log->bad_indexes);
    log->stalled = log->writes_held = false;
    log->generation++;
    log_end_reshaping(log);
    log->dir->checkpoints_stale = ALL_CHECKPOINTS;

    struct log_call *call = log->truncation->call;
    free(log->truncation);
    log->truncation = NULL;
    if (!checkpoint_ahead || !log_is_live(log)) {
        log_call_finish(call, 0);
        return;
    }
    list_append(&log->dir->checkpoint_waits, &call->link);
    dir_write_checkpoints(log->dir, ALL_CHECKPOINTS);
}

const struct chore_kind truncate_chore = {sizeof(struct truncate_job), LANE_URGENT,
                                          prepare_truncate, do_truncate, finish_truncate};

static void begin(struct log *log, int64_t offset, bool restart, log_cb *done, void *arg)
{
    INVARIANT(!log->truncation);
    log->truncation = NEW(struct truncation);
    *log->truncation = (struct truncation){
        .offset = max_i64(offset, 0), .restart = restart, .call = log_call_new(log, done, arg)};
    log->generation++;
    log_want(log, CHORE_TRUNCATE);
}

void log_truncate(struct log *log, int64_t offset, log_cb *done, void *arg)
{
    if (offset < log->offsets.next) {
        begin(log, offset, false, done, arg);
        return;
    }
    int32_t latest = log_latest_epoch(log);
    epochs_cut_end(&log->state.epochs, log->offsets.next);
    log->epochs_unsaved |= latest != log_latest_epoch(log);
    log_call_finish(log_call_new(log, done, arg), 0);
}

void log_restart_at(struct log *log, int64_t offset, log_cb *done, void *arg)
{
    begin(log, offset, true, done, arg);
}

void log_cancel_truncation(struct log *log)
{
    if (!log->truncation)
        return;
    log_call_finish(log->truncation->call, -ECANCELED);
    free(log->truncation);
    log->truncation = NULL;
}
