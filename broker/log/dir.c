/* A log directory's health and free space. */
#include <errno.h>

#include "log/folder.h"
#include "log/internal.h"

enum {
    /* Kept free for checkpoints, indexes and compaction: a twentieth, within these bounds. */
    RESERVE_DIVISOR = 20,
    MAX_RESERVE_BYTES = 256 << 20,
    /* Others may share the disk, so look again after taking this part of the room. */
    PROBE_DIVISOR = 16,
    COMPLAINT_INTERVAL_MS = 30000,
};

void dir_fail(struct log_dir *dir, const char *failure)
{
    if (dir->failed)
        return;
    dir->failed = true;
    note_error(dir->store->os,
               "log directory %s goes offline: %s. Repair or replace the disk, then restart",
               dir->path, failure);
    if (dir->store->loaded && !dir->store->closing)
        task_defer(&dir->failure_task);
}

void dir_report_failure(void *arg)
{
    struct log_dir *dir = arg;
    struct store *store = dir->store;
    struct store_observer *observer = &store->observer;
    for (struct log *log; (log = LIST_FIRST_ITEM(&dir->logs, struct log, dir_link));) {
        log_ref(log);
        if (observer->on_log_lost)
            observer->on_log_lost(observer->arg, log);
        if (!log->retired) {
            log_retire(log);
            log_unref(log);
        }
        log_unref(log);
    }
    dir_cancel_requests(dir, -EIO);
    if (observer->on_dir_failed)
        observer->on_dir_failed(observer->arg, dir->path, store_working_dirs(store));
}

void dir_complain(struct log_dir *dir, int err, const char *failure)
{
    struct os *os = dir->store->os;
    if (err == -ENOSPC || err == -EDQUOT)
        dir->room_bytes = 0;
    if (dir->complained_ms && os->now_ms - dir->complained_ms < COMPLAINT_INTERVAL_MS)
        return;
    dir->complained_ms = os->now_ms;
    note_warn(os, "%s; trying again every second", failure);
}

static int64_t reserve_bytes(const struct log_dir *dir)
{
    return min_i64(dir->total_bytes / RESERVE_DIVISOR, MAX_RESERVE_BYTES);
}

void dir_set_space(struct log_dir *dir, int64_t total_bytes, int64_t usable_bytes)
{
    dir->total_bytes = total_bytes;
    dir->usable_bytes = usable_bytes;
    /* Some file systems do not say. */
    dir->room_bytes =
        total_bytes ? usable_bytes - reserve_bytes(dir) - dir->taken_bytes : INT64_MAX;
    if (dir->refused_bytes && dir->room_bytes >= dir->refused_bytes + reserve_bytes(dir) / 8) {
        dir->refused_bytes = 0;
        note_info(dir->store->os, "log directory %s has room again, and takes writes", dir->path);
    }
}

struct probe_job {
    struct job job;
    const char *path;
    int64_t total_bytes;
    int64_t usable_bytes;
};

static void do_probe(struct job *job)
{
    struct probe_job *probe = (struct probe_job *)job;
    int err = dir_space(job->io.os, probe->path, &probe->total_bytes, &probe->usable_bytes);
    io_check(&job->io, err, "inspect", probe->path);
}

static void finish_probe(struct job *job)
{
    struct probe_job *probe = (struct probe_job *)job;
    job->dir->probing = false;
    if (job_succeeded(job))
        dir_set_space(job->dir, probe->total_bytes, probe->usable_bytes);
}

void dir_probe_space(struct log_dir *dir)
{
    if (dir->probing || dir->failed || dir->store->closing)
        return;
    dir->probing = true;
    dir->taken_bytes = 0;
    struct probe_job *probe = job_new(sizeof *probe, dir, NULL);
    probe->path = dir->path;
    job_submit(&probe->job, LANE_URGENT, do_probe, finish_probe);
}

bool dir_take_room(struct log_dir *dir, int64_t bytes)
{
    if (bytes > dir->room_bytes) {
        if (!dir->refused_bytes)
            note_error(dir->store->os,
                       "log directory %s is full, and refuses writes until there is room. Lower "
                       "retention, delete a topic or enlarge the disk",
                       dir->path);
        dir->refused_bytes = bytes;
        return false;
    }
    if (dir->taken_bytes > dir->room_bytes / PROBE_DIVISOR)
        dir_probe_space(dir);
    dir->room_bytes -= bytes;
    dir->taken_bytes += bytes;
    return true;
}

bool dir_borrow_reserve(struct log_dir *dir, int64_t bytes)
{
    dir->room_bytes -= bytes;
    dir->taken_bytes += bytes;
    return dir->room_bytes > -reserve_bytes(dir) / 2;
}

struct purge_job {
    struct job job;
    const char *folder;
    bool gone;
};

static void do_purge(struct job *job)
{
    struct purge_job *purge = (struct purge_job *)job;
    purge->gone = folder_remove_some(&job->io, purge->folder);
}

static void purge_trash(struct log_dir *dir);

static void finish_purge(struct job *job)
{
    struct log_dir *dir = job->dir;
    dir->purging = false;
    /* Someone's own files in there are no reason to give up on the disk. */
    if (job->io.err)
        note_warn(dir->store->os, "%s; it is left until the next start", job->io.failure);
    if (job->io.err || ((struct purge_job *)job)->gone) {
        free(dir->trash.items[0]);
        dir->trash.items[0] = dir->trash.items[--dir->trash.count];
    }
    if (dir->refused_bytes || !dir->trash.count)
        dir_probe_space(dir);
    purge_trash(dir);
}

static void purge_trash(struct log_dir *dir)
{
    if (dir->purging || !dir->trash.count || dir->failed || dir->store->closing)
        return;
    dir->purging = true;
    struct purge_job *purge = job_new(sizeof *purge, dir, NULL);
    purge->folder = dir->trash.items[0];
    job_submit(&purge->job, LANE_BULK, do_purge, finish_purge);
}

void dir_discard(struct log_dir *dir, const char *folder)
{
    VEC_PUSH(&dir->trash, xstrdup(folder));
    purge_trash(dir);
}
