/* The stop: once every job has ended, one more for each directory saves all its logs together. */
#include <errno.h>

#include "log/internal.h"

struct closing {
    bool mark_clean;
    bool saving;
    size_t working_dirs;
    int err;
    log_cb *done;
    void *arg;
    struct task task;
};

struct close_job {
    struct job job;
    struct save *saves;
    size_t count;
    struct checkpoint_texts texts;
    bool mark_clean;
};

static void do_close(struct job *job)
{
    struct close_job *closing = (struct close_job *)job;
    struct io *io = &job->io;
    const char *path = job->dir->path;
    for (size_t i = 0; i < closing->count; i++)
        save_write(io, &closing->saves[i]);
    io_commit(io);
    for (size_t i = 0; i < closing->count; i++)
        save_tidy(io, &closing->saves[i]);
    checkpoints_write(io, path, &closing->texts);
    io_commit(io);
    if (closing->mark_clean)
        io_replace(io, path, CLEAN_MARKER_FILE, SLICE("{\"version\":0,\"brokerEpoch\":-1}"));
    io_commit(io);
}

static void finish_close(struct job *job)
{
    struct store *store = job->dir->store;
    if (!job->io.err)
        return;
    store->closing->err = job->io.err;
    note_error(store->os, "%s; the next start will recover %s", job->io.failure, job->dir->path);
}

static void close_dir(struct log_dir *dir)
{
    struct close_job *closing = job_new(sizeof *closing, dir, NULL);
    struct io *io = &closing->job.io;
    closing->saves = ARENA_NEW(&io->arena, struct save, dir->log_count);
    closing->mark_clean = dir->store->closing->mark_clean;
    LIST_EACH (log, &dir->logs, struct log, dir_link) {
        if (log->stalled || log->reshaping) {
            /* Its files are not what its state says, which only a recovery can put right. */
            closing->mark_clean = false;
        } else if (!log_is_saved(log)) {
            segment_finish_indexes(log_active(log));
            closing->saves[closing->count++] = save_plan(&closing->job, log, true);
            log->recovery_point = log->written_offset;
        }
    }
    closing->texts = checkpoints_format(io, dir, ALL_CHECKPOINTS);
    job_submit(&closing->job, LANE_URGENT, do_close, finish_close);
}

static void report_closed(void *arg)
{
    struct closing *closing = arg;
    closing->done(closing->arg, closing->err);
}

void store_continue_closing(struct store *store)
{
    struct closing *closing = store->closing;
    if (!closing->saving && store->loaded) {
        closing->saving = true;
        MAP_EACH (log, &store->logs, struct log) {
            log->stalled = false;
            if (!log->dir->failed)
                log_write_queue(log);
        }
        DIR_EACH (dir, store)
            if (!dir->failed)
                close_dir(dir);
        if (store_working_dirs(store) < closing->working_dirs)
            closing->err = -EIO;
    }
    MAP_EACH (log, &store->logs, struct log) {
        log_retire(log);
        log_unref(log);
    }
    if (!store->jobs)
        task_defer(&closing->task);
}

void store_close(struct store *store, bool mark_clean, log_cb *done, void *arg)
{
    INVARIANT(!store->closing);
    struct closing *closing = store->closing = NEW(struct closing);
    *closing = (struct closing){.mark_clean = mark_clean, .done = done, .arg = arg};
    closing->working_dirs = store_working_dirs(store);
    task_init(&closing->task, store->os, report_closed, closing);
    store_stop_routines(store);
    store_interrupt_cleaning(store);
    timer_stop(&store->move_timer);
    DIR_EACH (dir, store) {
        task_cancel(&dir->failure_task);
        dir_cancel_requests(dir, -ECANCELED);
    }
    if (!store->jobs)
        store_continue_closing(store);
}
