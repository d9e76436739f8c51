/* Moves a log to another directory while it stays in use. Steps copy its files into a -future
 * folder there. Once little is left, a chore holds the writer, copies the rest and switches. */
#include <errno.h>

#include "log/folder.h"
#include "log/internal.h"

enum {
    STEP_BYTES = 4 << 20,
    PATIENCE_MS = 100,
};

struct move {
    struct log *log;
    struct log_dir *target;
    char *future;
    bool busy; /* A job works on it. */
    bool cancelled;
    bool created;
    uint32_t rewrites;
    int64_t base; /* The segments before this one are copied, with their indexes. */
    int64_t position;
    struct list link;
};

struct move_job {
    struct job job;
    struct move *move;
    const char *future;
    const char *target;
    uint32_t shape;
    bool create;
    int64_t base;
    int64_t position;
    int64_t len;
    bool finishes_segment;

    /* Of the switch. */
    struct save save;
    int64_t first_base;
    const char *folder_after;
    const char *trash;
    bool left_source;
};

static void free_move(struct move *move)
{
    list_remove(&move->link);
    log_unref(move->log);
    free(move->future);
    free(move);
}

static void discard(struct move *move)
{
    if (move->created)
        dir_discard(move->target, move->future);
    free_move(move);
}

void log_cancel_move(struct log *log)
{
    struct move *move = log->move;
    if (!move)
        return;
    log->move = NULL;
    log->chores_wanted &= ~(1U << CHORE_SWITCH);
    move->cancelled = true;
    if (!move->busy)
        discard(move);
}

static void give_up(struct move *move, const char *why)
{
    struct log *log = move->log;
    note_warn(log->store->os, "%s-%d stays in %s, and is not moved to %s: %s", log->topic,
              log->partition, log->dir->path, move->target->path, why);
    log_cancel_move(log);
}

/* Blames the directory in which the failure happened. */
static void blame(struct move_job *moving)
{
    const char *path = moving->job.io.failed_path;
    size_t len = strlen(moving->target);
    if (path && strncmp(path, moving->target, len) == 0 && (path[len] == '/' || !path[len]))
        moving->job.dir = moving->move->target;
}

static void describe(struct move_job *moving, struct move *move)
{
    moving->move = move;
    moving->future = move->future;
    moving->target = move->target->path;
    moving->shape = move->log->shape;
    moving->create = !move->created;
    moving->base = move->base;
    moving->position = move->position;
    move->busy = move->created = true;
}

static void create_future(struct move_job *moving)
{
    struct io *io = &moving->job.io;
    if (moving->create) {
        io_check(io, dir_create(io->os, moving->future), "create", moving->future);
        io_sync_folder_now(io, moving->target);
    }
}

/* Makes the copy of a file like the original, from position on. */
static void copy_file(struct move_job *moving, const char *name, int64_t position, int64_t len)
{
    struct io *io = &moving->job.io;
    const char *from = io_path(io, "%s/%s", moving->job.folder, name);
    const char *to = io_path(io, "%s/%s", moving->future, name);
    struct file_info info;
    if (!io_stat(io, from, &info))
        return;
    io_write_file(io, to, SLICE(""), position + io_copy(io, from, position, to, position, len));
    if (!io->err)
        io_check(io, file_set_modified(io->os, to, info.modified_ms), "date", to);
    io_sync_file(io, to);
    io_sync_folder(io, moving->future);
}

static void do_step(struct job *job)
{
    struct move_job *moving = (struct move_job *)job;
    struct io *io = &job->io;
    create_future(moving);
    copy_file(moving, io_path(io, SEGMENT_NAME ".log", moving->base), moving->position,
              moving->len);
    if (moving->finishes_segment) {
        copy_file(moving, io_path(io, SEGMENT_NAME ".index", moving->base), 0, INT64_MAX);
        copy_file(moving, io_path(io, SEGMENT_NAME ".timeindex", moving->base), 0, INT64_MAX);
    }
    io_commit(io);
}

static void take_turn_in(struct store *store, int64_t delay_ms)
{
    if (!list_empty(&store->moves) && !store->closing)
        timer_start(&store->move_timer, delay_ms);
}

static void finish_step(struct job *job)
{
    struct move_job *moving = (struct move_job *)job;
    struct move *move = moving->move;
    struct log *log = job->log;
    struct store *store = log->store;
    move->busy = false;
    blame(moving);
    bool void_step = log->shape != moving->shape && job->dir != move->target;
    if (move->cancelled) {
        discard(move);
    } else if (!void_step && !job_succeeded(job)) {
        give_up(move, job->io.err ? job->io.failure : "a directory has failed");
    } else if (log->shape == moving->shape) {
        move->position += moving->len;
        if (moving->finishes_segment) {
            move->base = log->state.segments.items[log_segment_at(log, move->base) + 1]->base;
            move->position = 0;
        }
    }
    double rate = (double)store->config->replica_alter_log_dirs_io_max_bytes_per_second;
    take_turn_in(store, pace_delay_ms(&store->move_pace, store->os->now_ms, moving->len, rate));
}

/* The number of the segment to copy next. */
static size_t locate(struct move *move)
{
    struct log *log = move->log;
    int64_t first_base = log->state.segments.items[0]->base;
    if (move->rewrites != log->rewrites || move->base < first_base) {
        move->rewrites = log->rewrites;
        move->base = first_base;
        move->position = 0;
    }
    return log_segment_at(log, move->base);
}

struct log_move log_move(const struct log *log)
{
    const struct move *move = log->move;
    if (!move)
        return (struct log_move){0};
    int64_t bytes = move->position;
    size_t number = log_segment_at(log, move->base);
    for (size_t i = 0; i < number; i++)
        bytes += log->state.segments.items[i]->written;
    const struct segment *segment = log->state.segments.items[number];
    double part =
        segment->written > move->position ? (double)move->position / (double)segment->written : 1;
    int64_t reached =
        segment->base + (int64_t)(part * (double)(log_segment_end(log, number) - segment->base));
    return (struct log_move){move->target->path, bytes, max_i64(log->offsets.end - reached, 0)};
}

void store_move_some(void *arg)
{
    struct store *store = arg;
    struct move *move = LIST_FIRST_ITEM(&store->moves, struct move, link);
    if (!move || move->busy)
        return;
    struct log *log = move->log;
    take_turn_in(store, PATIENCE_MS);
    if (!log_is_live(log) || log->reshaping || log->truncation)
        return;
    size_t number = locate(move);
    const struct segment *segment = log->state.segments.items[number];
    int64_t left = segment->written - move->position;
    bool sealed =
        segment != log_active(log) && segment_follows_saved(log->state.segments.items[number + 1]);
    int64_t len = min_i64(left, STEP_BYTES);
    if (move->target->failed || len > move->target->room_bytes) {
        give_up(move, move->target->failed ? "that has failed" : "that is full");
    } else if (!sealed && left <= STEP_BYTES) {
        log_want(log, CHORE_SWITCH);
    } else {
        dir_take_room(move->target, len);
        struct move_job *moving = job_new(sizeof *moving, log->dir, log);
        describe(moving, move);
        moving->len = len;
        moving->finishes_segment = sealed && len == left;
        job_submit(&moving->job, LANE_BULK, do_step, finish_step);
    }
}

static bool prepare_switch(struct job *job)
{
    struct move_job *moving = (struct move_job *)job;
    struct log *log = job->log;
    struct move *move = log->move;
    if (!move || move->busy || log->stalled || log->queue.count || move->rewrites != log->rewrites)
        return false;
    locate(move);
    describe(moving, move);
    moving->save = save_plan(job, log, true);
    moving->first_base = log->state.segments.items[0]->base;
    moving->folder_after =
        io_path(&job->io, "%s/%s-%d", moving->target, log->topic, log->partition);
    moving->trash = folder_unique_path_in(&job->io, log->dir->path, slice_from(log->topic),
                                          log->partition, FOLDER_DELETED);
    log_begin_reshaping(log);
    log->writes_held = true;
    return true;
}

static void copy_the_rest(struct move_job *moving)
{
    struct io *io = &moving->job.io;
    struct listing originals = io_list(io, moving->job.folder);
    struct listing copies = io_list(io, moving->future);
    VEC_EACH (copy, &copies.names) {
        int64_t base;
        struct file_info info;
        if ((folder_parse_file_name(copy, &base) && base < moving->first_base) ||
            !io_stat(io, io_path(io, "%s/%s", moving->job.folder, copy->name), &info))
            io_remove(io, io_path(io, "%s/%s", moving->future, copy->name));
    }
    VEC_EACH (file, &originals.names) {
        int64_t base = 0;
        const char *suffix = folder_parse_file_name(file, &base);
        bool is_log = suffix && strcmp(suffix, ".log") == 0;
        bool is_index =
            suffix && (strcmp(suffix, ".index") == 0 || strcmp(suffix, ".timeindex") == 0);
        if (file->is_dir || ((is_log || is_index) && base < moving->base) ||
            strcmp(file->name, MOVED_MARKER_FILE) == 0 || strstr(file->name, ".cleaned"))
            continue;
        copy_file(moving, file->name, is_log && base == moving->base ? moving->position : 0,
                  INT64_MAX);
    }
    VEC_FREE(&originals.names);
    VEC_FREE(&copies.names);
}

/* After a crash, the copy counts only if it has the marker and the original is gone. */
static void do_switch(struct job *job)
{
    struct move_job *moving = (struct move_job *)job;
    struct io *io = &job->io;
    save_write(io, &moving->save);
    io_commit(io);
    save_tidy(io, &moving->save);
    create_future(moving);
    copy_the_rest(moving);
    io_commit(io);
    io_replace(io, moving->future, MOVED_MARKER_FILE, SLICE(""));
    io_commit(io);
    io_rename(io, job->folder, moving->trash);
    moving->left_source = !io->err;
    io_sync_folder_now(io, job->dir->path);
    io_rename(io, moving->future, moving->folder_after);
    io_sync_folder_now(io, moving->target);
    io_remove(io, io_path(io, "%s/" MOVED_MARKER_FILE, moving->folder_after));
    if (moving->left_source)
        io_make_failure_final(io);
    blame(moving);
}

static void change_dir(struct log *log, struct log_dir *target)
{
    if (!log->retired) {
        list_remove(&log->dir_link);
        list_append(&target->logs, &log->dir_link);
        log->dir->log_count--;
        target->log_count++;
    }
    dir_write_checkpoints(log->dir, ALL_CHECKPOINTS);
    dir_write_checkpoints(target, ALL_CHECKPOINTS);
    log->dir = target;
    VEC_EACH (segment, &log->state.segments)
        segment_close(*segment);
    VEC_FREE(&log->dropped);
}

static void finish_switch(struct job *job, bool ok)
{
    struct move_job *moving = (struct move_job *)job;
    struct move *move = moving->move;
    struct log *log = job->log;
    struct log_dir *source = log->dir;
    move->busy = log->writes_held = false;
    take_turn_in(log->store, 0);
    if (!moving->left_source) {
        log_end_reshaping(log);
        if (move->cancelled)
            discard(move);
        else
            give_up(move, job->io.failure);
        return;
    }
    if (log->move == move)
        log->move = NULL;
    if (!job->io.err) {
        change_dir(log, move->target);
        dir_discard(source, moving->trash);
        note_info(job->io.os, "%s-%d has moved from %s to %s", log->topic, log->partition,
                  source->path, log->dir->path);
    } else if (!source->failed) {
        change_dir(log, move->target); /* To go offline with it. */
    }
    if (ok)
        save_apply(log, &moving->save);
    if (log->dir->failed)
        task_defer(&log->dir->failure_task);
    log_end_reshaping(log);
    free_move(move);
}

const struct chore_kind switch_chore = {sizeof(struct move_job), LANE_URGENT, prepare_switch,
                                        do_switch, finish_switch};

bool log_begin_move(struct log *log, struct log_dir *target)
{
    struct store *store = log->store;
    if (log->move && log->move->target == target)
        return true;
    if (log->writes_held)
        return false;
    log_cancel_move(log);
    if (log->dir == target)
        return true;
    struct move *move = log->move = NEW(struct move);
    *move = (struct move){
        .log = log_ref(log),
        .target = target,
        .future =
            folder_unique_path(store->os, target->path, log->topic, log->partition, FOLDER_FUTURE),
        .rewrites = log->rewrites,
        .base = log->state.segments.items[0]->base,
    };
    list_append(&store->moves, &move->link);
    note_info(store->os, "%s-%d is moving from %s to %s", log->topic, log->partition,
              log->dir->path, target->path);
    if (!timer_running(&store->move_timer))
        take_turn_in(store, 0);
    return true;
}
