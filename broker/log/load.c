/* The start: each directory is surveyed, and then its logs are recovered in parallel. */
#include "log/folder.h"
#include "log/internal.h"
#include "wire/base/plural.h"

enum {
    PARALLEL_JOBS = 4,
    SHARES_PER_DIR = 16, /* Many logs to a job share their syncs; few spread the work. */
    PROGRESS_INTERVAL_MS = 2000,
};

struct found_log {
    struct log_dir *dir;
    char *folder;
    const char *promoted_from; /* NULL, or its name until now. */
    struct slice topic;        /* Within folder. */
    int32_t partition;
    int64_t stand_in_ms;
    bool superseded;   /* By a stand-in in another directory. */
    const char *stray; /* Where it goes then. */
    struct checkpointed checkpointed;
    struct uuid topic_id;
    struct recovery recovery;
};

/* What is left of a move that a stop interrupted. */
struct future {
    struct log_dir *dir;
    char *folder;
    bool complete;
    bool promoted;
};

struct loading {
    struct store *store;
    store_loaded_cb *done;
    void *arg;
    VEC(struct found_log) logs; /* Grows only while directories are surveyed. */
    VEC(struct future) futures;
    size_t surveys_left;
    size_t started;
    size_t finished;
    size_t running;
    int64_t scanned_bytes;
    int64_t began_ms;
    int64_t reported_ms;
    bool clean;
    bool refused;
    struct problem problem;
};

struct survey {
    struct job job;
    struct loading *loading;
    struct slice identity; /* Null if the directory has it. */
    bool has_siblings;
    VEC(struct found_log) logs;
    VEC(const char *) trash;
    VEC(struct future) futures;
    int64_t total_bytes;
    int64_t usable_bytes;
    int32_t dirs_at_stop;
    bool log_missing;
    bool checkpoints_missing;
};

static void add_found(struct survey *survey, const char *name, struct map *checkpointed,
                      bool has_recovery_points)
{
    struct log_dir *dir = survey->job.dir;
    struct found_log found = {.dir = dir, .folder = xprintf("%s/%s", dir->path, name)};
    folder_parse_name(strrchr(found.folder, '/') + 1, &found.topic, &found.partition);
    if (survey->has_siblings)
        found.stand_in_ms = folder_read_stand_in_ms(&survey->job.io, found.folder);
    const struct checkpointed *entry = map_remove(checkpointed, slice_from(name));
    if (entry)
        found.checkpointed = *entry;
    if (!has_recovery_points)
        found.checkpointed.offsets[CHECKPOINT_RECOVERY] = -1;
    VEC_PUSH(&survey->logs, found);
}

static void add_future(struct survey *survey, const char *name)
{
    struct io *io = &survey->job.io;
    struct future future = {.dir = survey->job.dir};
    future.folder = xprintf("%s/%s", future.dir->path, name);
    struct file_info info;
    future.complete = io_stat(io, io_path(io, "%s/" MOVED_MARKER_FILE, future.folder), &info);
    VEC_PUSH(&survey->futures, future);
}

static void list_folders(struct survey *survey, const char *path)
{
    struct io *io = &survey->job.io;
    struct map checkpointed = {0};
    bool has_recovery_points = checkpoints_read(io, path, &checkpointed);
    struct listing listing = io_list(io, path);
    VEC_EACH (entry, &listing.names) {
        if (!entry->is_dir || strcmp(entry->name, "lost+found") == 0)
            continue;
        struct slice topic;
        int32_t partition;
        enum folder_kind kind = folder_parse_name(entry->name, &topic, &partition);
        if (kind == FOLDER_CURRENT)
            add_found(survey, entry->name, &checkpointed, has_recovery_points);
        else if (kind == FOLDER_FUTURE)
            add_future(survey, entry->name);
        else if (kind == FOLDER_DELETED)
            VEC_PUSH(&survey->trash, io_path(io, "%s/%s", path, entry->name));
        else
            io_remark(io, NOTE_WARN, "%s/%s is not a partition, and is left alone", path,
                      entry->name);
    }
    survey->log_missing = checkpointed.count > 0;
    survey->checkpoints_missing = !has_recovery_points;
    VEC_FREE(&listing.names);
    map_free(&checkpointed);
}

static int32_t read_dir_count(struct io *io, const char *path)
{
    struct buf text = {0};
    int32_t count = 1;
    if (io_read_file(io, io_path(io, "%s/" DIR_COUNT_FILE, path), &text) &&
        !slice_to_i32(slice_trim(buf_slice(&text)), &count))
        count = INT32_MAX;
    buf_free(&text);
    return count;
}

static void do_survey(struct job *job)
{
    struct survey *survey = (struct survey *)job;
    struct io *io = &job->io;
    const char *path = job->dir->path;
    if (survey->identity.data)
        io_replace(io, path, IDENTITY_FILE, survey->identity);
    io_remove(io, io_path(io, "%s/" CLEAN_MARKER_FILE, path));
    io_sync_folder(io, path);
    io_commit(io);
    list_folders(survey, path);
    survey->dirs_at_stop = read_dir_count(io, path);
    io_check(io, dir_space(io->os, path, &survey->total_bytes, &survey->usable_bytes), "inspect",
             path);
}

struct recovery_job {
    struct job job;
    struct loading *loading;
    struct found_log *logs;
    size_t count;
};

static void set_aside(struct job *job, const struct found_log *found)
{
    io_rename(&job->io, found->folder, found->stray);
    io_sync_folder_now(&job->io, job->dir->path);
    if (!job->io.err)
        io_remark(&job->io, NOTE_WARN,
                  "%s was replaced by a log in another directory while it was offline. It is "
                  "renamed to %s; remove it once it is of no use",
                  found->folder, found->stray);
}

static void do_recovery(struct job *job)
{
    struct recovery_job *share = (struct recovery_job *)job;
    for (size_t i = 0; i < share->count && !job->io.err; i++) {
        if (share->logs[i].superseded) {
            set_aside(job, &share->logs[i]);
            continue;
        }
        if (share->logs[i].promoted_from) {
            io_rename(&job->io, share->logs[i].promoted_from, share->logs[i].folder);
            io_sync_folder_now(&job->io, job->dir->path);
        }
        share->logs[i].topic_id = folder_read_topic_id(&job->io, share->logs[i].folder);
        recover_log(&job->io, &share->logs[i].recovery);
    }
    io_commit(&job->io);
}

static void adopt(struct loading *loading, struct found_log *found)
{
    struct store *store = loading->store;
    const struct log *twin = store_find(store, found->topic, found->partition);
    if (twin) {
        loading->refused = !problem_set(
            &loading->problem, "%s-%d is both in %s and in %s. Remove the copy that is out of date",
            twin->topic, twin->partition, twin->dir->path, found->dir->path);
        return;
    }
    if (found->recovery.lost_synced_data) {
        loading->clean = false;
        note_warn(store->os,
                  "%s ends at offset %" PRId64 ", though it had been synced up to %" PRId64,
                  found->folder, found->recovery.end_offset, found->recovery.recovery_point);
    }
    struct log *log =
        log_new(found->dir, found->topic, found->partition, found->topic_id, &found->recovery);
    log_set_high_watermark(log, found->checkpointed.offsets[CHECKPOINT_WATERMARK]);
    log->cleaned_offset =
        min_i64(found->checkpointed.offsets[CHECKPOINT_CLEANER], log->offsets.end);
}

static void parse_future(const struct future *future, struct slice *topic, int32_t *partition)
{
    folder_parse_name(strrchr(future->folder, '/') + 1, topic, partition);
}

/* The move had given up the original, and so is as good as done. */
static void promote_if_due(struct loading *loading, struct future *future)
{
    struct found_log promoted = {.dir = future->dir, .promoted_from = future->folder};
    parse_future(future, &promoted.topic, &promoted.partition);
    if (!future->complete || store_has_failed_dir(loading->store))
        return;
    VEC_EACH (found, &loading->logs)
        if (found->partition == promoted.partition && slice_equal(found->topic, promoted.topic))
            return;
    promoted.folder =
        xprintf("%s/%.*s-%d", future->dir->path, SLICE_ARGS(promoted.topic), promoted.partition);
    promoted.checkpointed.offsets[CHECKPOINT_RECOVERY] = -1;
    future->promoted = true;
    VEC_PUSH(&loading->logs, promoted);
}

/* Of two folders of one partition, the later stand-in counts. Twins that an operator has made are
 * alike in that, and stop the start. */
static void supersede_twins(struct loading *loading)
{
    struct map by_name = {0};
    VEC_EACH (found, &loading->logs) {
        struct slice name = slice_from(strrchr(found->folder, '/') + 1);
        struct found_log *twin = map_remove(&by_name, name);
        bool loses = twin && found->stand_in_ms < twin->stand_in_ms;
        map_add(&by_name, name, loses ? twin : found);
        if (!twin || found->stand_in_ms == twin->stand_in_ms)
            continue;
        struct found_log *loser = loses ? found : twin;
        loser->superseded = loser->dir->checkpoints_misleading = true;
        /* It may have been in use since, while the stand-in's directory was offline in turn. */
        loading->clean = false;
    }
    map_free(&by_name);
}

static void restart_move(struct store *store, const struct future *future)
{
    struct slice topic;
    int32_t partition;
    parse_future(future, &topic, &partition);
    struct log *log = store_find(store, topic, partition);
    /* Without its original, which may lie on the failed disk, it is not ours to judge. */
    if (future->promoted || future->dir->failed || (!log && store_has_failed_dir(store)))
        return;
    dir_discard(future->dir, future->folder);
    if (log)
        log_begin_move(log, future->dir);
}

static void conclude(struct loading *loading)
{
    struct store *store = loading->store;
    if (!loading->refused && store->closing)
        loading->refused = !problem_set(&loading->problem, "stopped while the logs were loading");
    if (!loading->refused && !store_working_dirs(store))
        loading->refused =
            !problem_set(&loading->problem,
                         "every directory in log.dirs has failed, for the reasons given above");
    if (!loading->refused) {
        store->loaded = true;
        store->was_clean = loading->clean && !store_has_failed_dir(store);
        store_start_routines(store);
        VEC_EACH (future, &loading->futures)
            restart_move(store, future);
        note_info(store->os,
                  "loaded %u log%s in %" PRId64 " ms, of which %" PRId64 " MiB had to be checked",
                  store->logs.count, plural(store->logs.count),
                  store->os->now_ms - loading->began_ms, loading->scanned_bytes >> 20);
    }
    VEC_EACH (found, &loading->logs) {
        log_state_free(&found->recovery.state);
        free(found->folder);
    }
    VEC_EACH (future, &loading->futures)
        free(future->folder);
    VEC_FREE(&loading->futures);
    VEC_FREE(&loading->logs);
    loading->done(loading->arg, loading->refused ? &loading->problem : NULL);
    free(loading);
}

struct checkpoint_job {
    struct job job;
    struct loading *loading;
    struct checkpoint_texts texts;
};

static void do_checkpoints(struct job *job)
{
    checkpoints_write(&job->io, job->dir->path, &((struct checkpoint_job *)job)->texts);
    io_commit(&job->io);
}

/* Nothing waits for room at this stage, so any failure is the directory's end for this run. */
static void check(struct job *job)
{
    if (job->io.err)
        dir_fail(job->dir, job->io.failure);
}

static void finish_checkpoints(struct job *job)
{
    struct loading *loading = ((struct checkpoint_job *)job)->loading;
    check(job);
    for (struct log *log;
         job->dir->failed && (log = LIST_FIRST_ITEM(&job->dir->logs, struct log, dir_link));) {
        log_retire(log);
        log_unref(log);
    }
    if (--loading->running == 0)
        conclude(loading);
}

/* A checkpoint that is ahead of its log would vouch for whatever is appended next. */
static bool has_checkpoint_ahead(const struct found_log *found)
{
    for (enum checkpoint_type type = 0; type < CHECKPOINT_TYPES; type++)
        if (found->checkpointed.offsets[type] > found->recovery.end_offset)
            return true;
    return false;
}

static void adopt_all(struct loading *loading)
{
    struct store *store = loading->store;
    VEC_EACH (found, &loading->logs) {
        if (found->superseded || found->dir->failed || store->closing || loading->refused)
            continue;
        found->dir->checkpoints_misleading |= has_checkpoint_ahead(found);
        adopt(loading, found);
    }
    DIR_EACH (dir, store) {
        if (!dir->checkpoints_misleading || dir->failed || store->closing || loading->refused)
            continue;
        struct checkpoint_job *writing = job_new(sizeof *writing, dir, NULL);
        writing->loading = loading;
        writing->texts = checkpoints_format(&writing->job.io, dir, ALL_CHECKPOINTS);
        loading->running++;
        job_submit(&writing->job, LANE_URGENT, do_checkpoints, finish_checkpoints);
    }
    if (!loading->running)
        conclude(loading);
}

static void recover_more(struct loading *loading);

static void finish_recovery(struct job *job)
{
    struct recovery_job *share = (struct recovery_job *)job;
    struct loading *loading = share->loading;
    struct os *os = loading->store->os;
    check(job);
    loading->running--;
    loading->finished += share->count;
    for (size_t i = 0; i < share->count; i++)
        loading->scanned_bytes += share->logs[i].recovery.scanned_bytes;
    if (os->now_ms - loading->reported_ms >= PROGRESS_INTERVAL_MS) {
        loading->reported_ms = os->now_ms;
        note_info(os, "recovered %zu of %zu logs, %" PRId64 " MiB so far", loading->finished,
                  loading->logs.count, loading->scanned_bytes >> 20);
    }
    recover_more(loading);
}

static void start_share(struct loading *loading)
{
    struct store *store = loading->store;
    struct found_log *logs = &loading->logs.items[loading->started];
    struct recovery_job *share = job_new(sizeof *share, logs->dir, NULL);
    size_t most =
        min_size(loading->logs.count / SHARES_PER_DIR + 1, loading->logs.count - loading->started);
    share->loading = loading;
    share->logs = logs;
    for (; share->count < most && logs[share->count].dir == logs->dir; share->count++) {
        struct found_log *found = &logs[share->count];
        if (found->superseded)
            found->stray = folder_unique_path_in(&share->job.io, found->dir->path, found->topic,
                                                 found->partition, FOLDER_STRAY);
        found->recovery = (struct recovery){
            .folder = found->folder,
            .index_interval_bytes = store->config->topic_defaults.index_interval_bytes,
            .recovery_point = found->checkpointed.offsets[CHECKPOINT_RECOVERY],
            .start_offset = found->checkpointed.offsets[CHECKPOINT_START],
            .closed_ms = found->dir->closed_ms,
            .distrust_cache = found->dir->closed_ms < 0,
            .expired_ms = store_expired_ms(store),
        };
    }
    loading->started += share->count;
    loading->running++;
    job_submit(&share->job, LANE_BULK, do_recovery, finish_recovery);
}

static void recover_more(struct loading *loading)
{
    while (loading->running < PARALLEL_JOBS && loading->started < loading->logs.count &&
           !loading->store->closing)
        start_share(loading);
    if (!loading->running)
        adopt_all(loading);
}

static void finish_survey(struct job *job)
{
    struct survey *survey = (struct survey *)job;
    struct loading *loading = survey->loading;
    struct log_dir *dir = job->dir;
    check(job);
    dir_set_space(dir, survey->total_bytes, survey->usable_bytes);
    dir->checkpoints_misleading = survey->log_missing || survey->checkpoints_missing;
    loading->clean &= dir->closed_ms >= 0 && !survey->log_missing;
    if (loading->clean && (size_t)survey->dirs_at_stop > dir->store->dir_count) {
        loading->clean = false;
        note_warn(job->io.os, "log.dirs has fewer directories than at the last stop, so replicas "
                              "may be missing; this counts as an unclean start");
    }
    if (dir->closed_ms < 0 && survey->logs.count && !dir->failed)
        note_info(job->io.os, "log directory %s was not closed cleanly: recovering %zu log%s",
                  dir->path, survey->logs.count, plural(survey->logs.count));
    VEC_EACH (found, &survey->logs) {
        if (dir->failed)
            free(found->folder);
        else
            VEC_PUSH(&loading->logs, *found);
    }
    VEC_EACH (folder, &survey->trash)
        dir_discard(dir, *folder);
    VEC_EACH (future, &survey->futures)
        VEC_PUSH(&loading->futures, *future);
    VEC_FREE(&survey->futures);
    VEC_FREE(&survey->logs);
    VEC_FREE(&survey->trash);
    if (--loading->surveys_left)
        return;
    VEC_EACH (future, &loading->futures)
        promote_if_due(loading, future);
    supersede_twins(loading);
    recover_more(loading);
}

void store_load(struct store *store, int32_t broker_id, const char *cluster_id,
                store_loaded_cb *done, void *arg)
{
    struct loading *loading = NEW(struct loading);
    *loading = (struct loading){.store = store, .done = done, .arg = arg, .clean = true};
    loading->began_ms = loading->reported_ms = store->os->now_ms;
    DIR_EACH (dir, store) {
        if (dir->failed)
            continue;
        struct survey *survey = job_new(sizeof *survey, dir, NULL);
        survey->loading = loading;
        survey->has_siblings = store->dir_count > 1;
        if (!dir->has_identity)
            survey->identity =
                arena_printf(&survey->job.io.arena, "broker.id=%d\nversion=0\ncluster.id=%s\n",
                             broker_id, cluster_id);
        loading->surveys_left++;
        job_submit(&survey->job, LANE_URGENT, do_survey, finish_survey);
    }
}
