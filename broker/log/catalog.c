/* Which logs a directory holds. One round serves all that was asked since the last, with shared
 * syncs: deletions, then checkpoints, then creations. In that order, a new log can never inherit
 * the checkpointed offsets of an old one of the same name. */
#include <errno.h>

#include "log/folder.h"
#include "log/internal.h"

struct creation {
    struct store *store;
    char *topic;
    int32_t partition;
    struct uuid topic_id;
    store_created_cb *done;
    void *arg;
    const char *folder;
    /* A stand-in is built here, under the name of trash, so that it never shows without its mark.
     */
    const char *draft;
    const char *made; /* Whichever of the two exists. */
    int err;
    struct task failure;
    struct list link;
};

struct deletion {
    struct log *log;
    enum folder_kind fate;
    char *trash;
    struct creation *successor;
    log_cb *done;
    void *arg;
    const char *folder;
    bool renamed;
    int err;
    struct task task;
    struct list link;
};

struct round {
    struct job job;
    const char *path;
    int64_t began_ms;
    struct list deletions;
    struct list creations;
    struct list waits;
    unsigned checkpoints;
    struct checkpoint_texts texts;
    bool deleted;
    bool checkpointed;
};

static void end_creation(struct creation *creation, int err, struct log *log)
{
    creation->done(creation->arg, err, log);
    free(creation->topic);
    free(creation);
}

static void report_failed_creation(void *arg)
{
    struct creation *creation = arg;
    end_creation(creation, creation->err, NULL);
}

static void fail_creation(struct creation *creation, int err)
{
    creation->err = err;
    task_init(&creation->failure, creation->store->os, report_failed_creation, creation);
    task_defer(&creation->failure);
}

/* Kafka's choice, the one with the fewest logs, but a full one only as the last resort. */
static struct log_dir *choose_dir(struct store *store)
{
    struct log_dir *best = NULL;
    DIR_EACH (dir, store) {
        if (dir->failed)
            continue;
        bool full = dir->refused_bytes || dir->room_bytes <= 0;
        bool best_full = best && (best->refused_bytes || best->room_bytes <= 0);
        if (!best || (full != best_full ? best_full : dir->log_count < best->log_count))
            best = dir;
    }
    return best;
}

static void place(struct creation *creation)
{
    struct store *store = creation->store;
    struct log_dir *dir = store_take_preferred_dir(store, creation->topic, creation->partition);
    if (!dir)
        dir = choose_dir(store);
    if (!dir || store->closing) {
        fail_creation(creation, store->closing ? -ECANCELED : -EIO);
        return;
    }
    dir->log_count++;
    list_append(&dir->creations, &creation->link);
    task_defer(&dir->round_task);
}

void store_create(struct store *store, struct slice topic, int32_t partition, struct uuid topic_id,
                  store_created_cb *done, void *arg)
{
    INVARIANT(!store_find(store, topic, partition));
    struct creation *creation = NEW(struct creation);
    *creation = (struct creation){
        .store = store,
        .topic = slice_dup(topic),
        .partition = partition,
        .topic_id = topic_id,
        .done = done,
        .arg = arg,
    };
    struct store_key key;
    if (!store_make_key(&key, topic, partition) || partition < 0 ||
        !topic_name_check(topic, NULL)) {
        fail_creation(creation, -EINVAL);
        return;
    }
    struct deletion *deletion = map_get(&store->deletions, store_key_bytes(&key, topic));
    if (!deletion) {
        place(creation);
        return;
    }
    INVARIANT(!deletion->successor);
    deletion->successor = creation;
}

static void end_deletion(void *arg)
{
    struct deletion *deletion = arg;
    struct log *log = deletion->log;
    map_remove(&log->store->deletions, log_key(log));
    if (deletion->successor && deletion->err)
        fail_creation(deletion->successor, deletion->err);
    else if (deletion->successor)
        place(deletion->successor);
    deletion->done(deletion->arg, deletion->err);
    log_unref(log);
    free(deletion->trash);
    free(deletion);
}

static void finish_deletion(struct deletion *deletion, int err)
{
    deletion->err = err;
    task_defer(&deletion->task);
}

void deletion_proceed(struct deletion *deletion)
{
    struct log_dir *dir = deletion->log->dir;
    deletion->log->deletion = NULL;
    if (dir->failed || dir->store->closing) {
        finish_deletion(deletion, dir->failed ? -EIO : -ECANCELED);
        return;
    }
    deletion->trash = folder_unique_path(dir->store->os, dir->path, deletion->log->topic,
                                         deletion->log->partition, deletion->fate);
    list_append(&dir->deletions, &deletion->link);
    dir->round_postponed = false; /* It may be what makes room. */
    task_defer(&dir->round_task);
}

static void begin_deletion(struct store *store, struct log *log, enum folder_kind fate,
                           log_cb *done, void *arg)
{
    struct deletion *deletion = NEW(struct deletion);
    *deletion = (struct deletion){
        .log = log,
        .fate = fate,
        .done = done,
        .arg = arg,
    };
    task_init(&deletion->task, store->os, end_deletion, deletion);
    log_retire(log);
    map_add(&store->deletions, log_key(log), deletion);
    log->deletion = deletion;
    if (!log->chore_running)
        deletion_proceed(deletion);
}

void store_delete(struct store *store, struct log *log, log_cb *done, void *arg)
{
    begin_deletion(store, log, FOLDER_DELETED, done, arg);
}

void store_set_aside(struct store *store, struct log *log, log_cb *done, void *arg)
{
    begin_deletion(store, log, FOLDER_STRAY, done, arg);
}

static void fail_creations(struct log_dir *dir, struct list *creations, int err)
{
    for (struct creation *creation; (creation = LIST_POP(creations, struct creation, link));) {
        dir->log_count--;
        fail_creation(creation, err);
    }
}

void dir_cancel_requests(struct log_dir *dir, int err)
{
    task_cancel(&dir->round_task);
    fail_creations(dir, &dir->creations, err);
    for (struct deletion *deletion; (deletion = LIST_POP(&dir->deletions, struct deletion, link));)
        finish_deletion(deletion, err);
    log_calls_finish(&dir->checkpoint_waits, err);
}

static bool check_name(struct io *io, struct creation *creation, int err)
{
    /* Neither a name that is too long nor a stray file in the way is the disk's fault. */
    if (err != -ENAMETOOLONG && err != -EEXIST)
        return io_check(io, err, "create", creation->folder);
    creation->err = err;
    io_remark(io, NOTE_ERROR, "cannot create %s: %s", creation->folder, os_error_text(err));
    return false;
}

static void begin_folder(struct round *round, struct creation *creation)
{
    struct io *io = &round->job.io;
    const char *path = creation->draft ? creation->draft : creation->folder;
    struct file_info info;
    int err = creation->draft ? file_stat(io->os, creation->folder, &info) : -ENOENT;
    if (err == -ENOENT)
        err = dir_create(io->os, path);
    else if (!err)
        err = -EEXIST;
    if (!check_name(io, creation, err))
        return;
    creation->made = path;
    folder_fill(io, path, creation->topic_id);
    if (creation->draft)
        folder_mark_stand_in(io, path, round->began_ms);
}

static void publish_drafts(struct round *round)
{
    struct io *io = &round->job.io;
    LIST_EACH (creation, &round->creations, struct creation, link) {
        if (!creation->draft || !creation->made)
            continue;
        io_rename(io, creation->draft, creation->folder);
        io_sync_folder(io, round->path);
        if (!io->err)
            creation->made = creation->folder;
    }
    io_commit(io);
}

/* For good, since the next try may choose another directory. */
static void unmake_folders(struct round *round)
{
    struct io undo = {.os = round->job.io.os};
    LIST_EACH (creation, &round->creations, struct creation, link) {
        if (creation->made) {
            folder_remove_some(&undo, creation->made);
            io_sync_folder(&undo, round->path);
        }
    }
    io_commit(&undo);
    /* What is left would stand in the way of every retry, and only a restart can adopt it. */
    if (undo.err)
        io_make_failure_final(&round->job.io);
    io_free(&undo);
}

static void create_folders(struct round *round)
{
    struct io *io = &round->job.io;
    LIST_EACH (creation, &round->creations, struct creation, link)
        if (!io->err)
            begin_folder(round, creation);
    if (!list_empty(&round->creations))
        io_sync_folder(io, round->path);
    io_commit(io);
    publish_drafts(round);
    if (io_error_is_transient(io->err))
        unmake_folders(round);
}

static void do_round(struct job *job)
{
    struct round *round = (struct round *)job;
    struct io *io = &job->io;
    LIST_EACH (deletion, &round->deletions, struct deletion, link) {
        if (!deletion->renamed)
            io_rename(io, deletion->folder, deletion->trash);
        deletion->renamed |= !io->err;
    }
    if (!list_empty(&round->deletions))
        io_sync_folder_now(io, round->path);
    round->deleted = !io->err;
    checkpoints_write(io, round->path, &round->texts);
    io_commit(io);
    round->checkpointed = !io->err;
    create_folders(round);
}

static void open_created(struct log_dir *dir, struct creation *creation)
{
    dir->log_count--;
    if (creation->err || dir->store->closing) {
        fail_creation(creation, creation->err ? creation->err : -ECANCELED);
        return;
    }
    struct recovery empty = {.state.snapshot_offset = -1};
    VEC_PUSH(&empty.state.segments, segment_new(0, dir->store->os->wall_ms));
    empty.state.segments.items[0]->has_file = true;
    struct log *log =
        log_new(dir, slice_from(creation->topic), creation->partition, creation->topic_id, &empty);
    end_creation(creation, 0, log);
}

static void finish_round(struct job *job)
{
    struct round *round = (struct round *)job;
    struct log_dir *dir = job->dir;
    bool ok = job_succeeded(job);
    dir->round_running = false;
    dir->round_postponed = !ok;
    if (round->deleted) {
        for (struct deletion *one; (one = LIST_POP(&round->deletions, struct deletion, link));) {
            if (one->fate == FOLDER_DELETED)
                dir_discard(dir, one->trash);
            finish_deletion(one, 0);
        }
    }
    if (round->checkpointed)
        log_calls_finish(&round->waits, 0);
    else
        dir->checkpoints_due |= round->checkpoints;
    list_splice(&dir->deletions, &round->deletions);
    list_splice(&dir->checkpoint_waits, &round->waits);
    if (!ok)
        fail_creations(dir, &round->creations, dir->failed ? -EIO : job->io.err);
    for (struct creation *one; (one = LIST_POP(&round->creations, struct creation, link));)
        open_created(dir, one);
    if (dir->failed || dir->store->closing)
        dir_cancel_requests(dir, dir->failed ? -EIO : -ECANCELED);
    else
        task_defer(&dir->round_task);
}

static void take_over(struct list *to, struct list *from)
{
    list_init(to);
    list_splice(to, from);
}

static void name_folders(struct io *io, const struct log_dir *dir, struct creation *creation)
{
    creation->folder = io_path(io, "%s/%s-%d", dir->path, creation->topic, creation->partition);
    if (store_has_failed_dir(dir->store))
        creation->draft = folder_unique_path_in(io, dir->path, slice_from(creation->topic),
                                                creation->partition, FOLDER_DELETED);
}

void dir_run_round(void *arg)
{
    struct log_dir *dir = arg;
    if (!list_empty(&dir->deletions))
        dir->checkpoints_due = ALL_CHECKPOINTS;
    if (dir->round_running || dir->round_postponed || dir->failed || dir->store->closing ||
        (!dir->checkpoints_due && list_empty(&dir->creations)))
        return;
    dir->round_running = true;
    struct round *round = job_new(sizeof *round, dir, NULL);
    struct io *io = &round->job.io;
    round->path = dir->path;
    round->began_ms = io->os->wall_ms;
    take_over(&round->deletions, &dir->deletions);
    take_over(&round->creations, &dir->creations);
    take_over(&round->waits, &dir->checkpoint_waits);
    LIST_EACH (deletion, &round->deletions, struct deletion, link)
        deletion->folder = log_folder(io, deletion->log);
    LIST_EACH (creation, &round->creations, struct creation, link)
        name_folders(io, dir, creation);
    round->checkpoints = dir->checkpoints_due;
    round->texts = checkpoints_format(io, dir, round->checkpoints);
    dir->checkpoints_stale &= ~round->checkpoints;
    dir->checkpoints_due = 0;
    job_submit(&round->job, LANE_URGENT, do_round, finish_round);
}

void dir_write_checkpoints(struct log_dir *dir, unsigned checkpoints)
{
    dir->checkpoints_due |= checkpoints;
    if (dir->checkpoints_due)
        task_defer(&dir->round_task);
}
