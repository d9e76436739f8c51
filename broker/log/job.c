#include "log/internal.h"

void *job_new(size_t size, struct log_dir *dir, struct log *log)
{
    struct job *job = xcalloc(1, size);
    job->dir = dir;
    job->io.os = dir->store->os;
    if (log) {
        job->log = log_ref(log);
        job->folder = log_folder(&job->io, log);
    }
    return job;
}

void job_free(struct job *job)
{
    log_unref(job->log);
    io_free(&job->io);
    free(job);
}

static void run_work(void *arg)
{
    struct job *job = arg;
    job->work(job);
}

static void run_finish(void *arg)
{
    struct job *job = arg;
    struct store *store = job->dir->store;
    io_note_remarks(&job->io);
    job->finish(job);
    job_free(job);
    if (--store->jobs == 0 && store->closing)
        store_continue_closing(store);
}

void job_submit(struct job *job, enum lane lane, job_cb *work, job_cb *finish)
{
    job->work = work;
    job->finish = finish;
    job->dir->store->jobs++;
    os_submit(job->io.os, lane, run_work, run_finish, job);
}

bool job_succeeded(struct job *job)
{
    if (io_error_is_transient(job->io.err))
        dir_complain(job->dir, job->io.err, job->io.failure);
    else if (job->io.err)
        dir_fail(job->dir, job->io.failure);
    return !job->io.err && !job->dir->failed;
}

static void move_to_arena(struct buf *buf, struct arena *arena)
{
    if (buf->len)
        *buf = (struct buf){(char *)arena_copy(arena, buf_slice(buf)).data, buf->len, 0};
    else
        *buf = (struct buf){0};
}

struct segment job_copy_segment(struct job *job, const struct segment *segment)
{
    struct segment copy = *segment;
    copy.open = NULL;
    move_to_arena(&copy.offsets.pending, &job->io.arena);
    move_to_arena(&copy.times.pending, &job->io.arena);
    move_to_arena(&copy.snapshot, &job->io.arena);
    return copy;
}

const int64_t *job_copy_offsets(struct job *job, const int64_t *offsets, size_t count)
{
    int64_t *copy = ARENA_NEW(&job->io.arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        copy[i] = offsets[i];
    return copy;
}
