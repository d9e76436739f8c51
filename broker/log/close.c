/* The stop: once every job has ended, a few more save each directory's logs, and a last one vouches
 * for them. */
#include <errno.h>

#include "log/internal.h"

enum {
    /* Making files is work for several cores, but the logs of one job share its syncs. */
    SHARES_PER_DIR = 4,
    LEAST_LOGS_PER_SHARE = 64,
};

struct closing {
    bool mark_clean;
    bool saving;
    size_t working_dirs;
    int err;
    log_cb *done;
    void *arg;
    struct task task;
};

/* The last job of a directory. It waits for the shares. */
struct close_job {
    struct job job;
    struct checkpoint_texts texts;
    size_t dir_count;
    bool mark_clean;
    size_t shares_left;
    bool share_failed;
};

struct share_job {
    struct job job;
    struct close_job *last;
    struct save *saves;
    size_t count;
};

static void do_close(struct job *job)
{
    struct close_job *closing = (struct close_job *)job;
    struct io *io = &job->io;
    const char *path = job->dir->path;
    checkpoints_write(io, path, &closing->texts);
    if (closing->dir_count > 1)
        io_replace(io, path, DIR_COUNT_FILE, arena_printf(&io->arena, "%zu\n", closing->dir_count));
    else
        io_remove(io, io_path(io, "%s/" DIR_COUNT_FILE, path));
    io_commit(io);
    if (closing->mark_clean)
        io_replace(io, path, CLEAN_MARKER_FILE, SLICE("{\"version\":0,\"brokerEpoch\":-1}"));
    io_commit(io);
}

static void report_failure(struct job *job)
{
    struct store *store = job->dir->store;
    if (!job->io.err)
        return;
    store->closing->err = job->io.err;
    note_error(store->os, "%s; the next start will recover %s", job->io.failure, job->dir->path);
}

static void release_share(struct close_job *closing)
{
    if (--closing->shares_left)
        return;
    if (closing->share_failed)
        job_free(&closing->job);
    else
        job_submit(&closing->job, LANE_URGENT, do_close, report_failure);
}

static void do_share(struct job *job)
{
    struct share_job *share = (struct share_job *)job;
    for (size_t i = 0; i < share->count; i++)
        save_write(&job->io, &share->saves[i]);
    io_commit(&job->io);
    for (size_t i = 0; i < share->count; i++)
        save_tidy(&job->io, &share->saves[i]);
}

static void finish_share(struct job *job)
{
    struct close_job *closing = ((struct share_job *)job)->last;
    report_failure(job);
    closing->share_failed |= job->io.err != 0;
    release_share(closing);
}

static struct share_job *share_new(struct close_job *closing, size_t room)
{
    struct share_job *share = job_new(sizeof *share, closing->job.dir, NULL);
    share->last = closing;
    share->saves = ARENA_NEW(&share->job.io.arena, struct save, room);
    closing->shares_left++;
    return share;
}

static void close_dir(struct log_dir *dir)
{
    struct close_job *closing = job_new(sizeof *closing, dir, NULL);
    closing->mark_clean = dir->store->closing->mark_clean;
    closing->dir_count = dir->store->dir_count;
    closing->shares_left = 1; /* This function's own. */
    size_t room = max_size(dir->log_count / SHARES_PER_DIR + 1, LEAST_LOGS_PER_SHARE);
    struct share_job *share = NULL;
    LIST_EACH (log, &dir->logs, struct log, dir_link) {
        /* Its files are not what its state says, which only a recovery can put right. */
        bool unsound = log->stalled || log->reshaping;
        closing->mark_clean &= !unsound;
        if (unsound || log_is_saved(log))
            continue;
        if (!share)
            share = share_new(closing, room);
        segment_finish_indexes(log_active(log));
        share->saves[share->count++] = save_plan(&share->job, log, true);
        log->recovery_point = log->written_offset;
        if (share->count == room) {
            job_submit(&share->job, LANE_URGENT, do_share, finish_share);
            share = NULL;
        }
    }
    if (share)
        job_submit(&share->job, LANE_URGENT, do_share, finish_share);
    closing->texts = checkpoints_format(&closing->job.io, dir, ALL_CHECKPOINTS);
    release_share(closing);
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
