/* Opening the directories, and finding logs in them. */
#include <errno.h>

#include "log/folder.h"
#include "log/internal.h"

enum {
    /* The rest of the descriptors are for sockets and jobs. */
    DESCRIPTOR_SHARE = 3,
    MAX_OPEN_SEGMENTS = 65536,
    MAX_PREFERENCES = 65536,
};

static void create_with_parents(struct io *io, const char *path)
{
    struct file_info info;
    if (io_stat(io, path, &info)) {
        io_check(io, info.is_dir ? 0 : -ENOTDIR, "use", path);
        return;
    }
    if (io->err)
        return;
    const char *slash = strrchr(path, '/');
    const char *parent =
        !slash ? "." : io_path(io, "%.*s", (int)(slash - path + (slash == path)), path);
    if (slash)
        create_with_parents(io, parent);
    int err = io->err ? io->err : dir_create(io->os, path);
    io_check(io, err == -EEXIST ? 0 : err, "create", path);
    io_sync_folder_now(io, parent);
}

/* False if the broker must not start. A failure of io condemns only this directory. */
static bool open_dir(struct io *io, struct log_dir *dir, struct problem *problem)
{
    create_with_parents(io, dir->path);
    const char *lock = io_path(io, "%s/" LOCK_FILE, dir->path);
    dir->lock_fd = io_open(io, lock, FILE_WRITE | FILE_CREATE);
    int err = io->err ? io->err : file_lock(io->os, dir->lock_fd);
    if (err == -EAGAIN)
        return problem_set(problem,
                           "log directory %s is locked by another process. Stop that broker, or "
                           "give this one its own log.dirs",
                           dir->path);
    io_check(io, err, "lock", lock);
    struct file_info marker;
    if (io_stat(io, io_path(io, "%s/" CLEAN_MARKER_FILE, dir->path), &marker))
        dir->closed_ms = marker.modified_ms;
    return disk_identity_add(&dir->store->identity, io, dir->path, &dir->has_identity, problem);
}

static void init_dir(struct store *store, struct log_dir *dir, const char *path)
{
    *dir = (struct log_dir){.store = store, .path = path, .lock_fd = -1, .closed_ms = -1};
    task_init(&dir->failure_task, store->os, dir_report_failure, dir);
    task_init(&dir->round_task, store->os, dir_run_round, dir);
    list_init(&dir->logs);
    list_init(&dir->creations);
    list_init(&dir->deletions);
    list_init(&dir->checkpoint_waits);
}

/* Before anything is created, a lock file included. What cannot be read fails again later. */
static bool may_be_opened(struct os *os, const struct broker_config *config,
                          struct problem *problem)
{
    struct disk_identity identity = DISK_IDENTITY_UNKNOWN;
    struct findings findings = {0};
    log_dirs_inspect(os, config, &identity, &findings);
    bool allowed = findings_allow_start(&findings, problem);
    findings_free(&findings);
    disk_identity_free(&identity);
    return allowed;
}

struct store *store_open(struct os *os, const struct broker_config *config,
                         struct store_observer observer, struct problem *problem)
{
    if (!may_be_opened(os, config, problem))
        return NULL;
    struct store *store = NEW(struct store);
    int64_t share = file_descriptor_limit(os) / DESCRIPTOR_SHARE;
    *store = (struct store){
        .os = os,
        .config = config,
        .observer = observer,
        .dirs = xcalloc(config->log_dirs.count, sizeof(struct log_dir)),
        .identity = DISK_IDENTITY_UNKNOWN,
        .open_limit = (size_t)min_i64(max_i64(share, 1), MAX_OPEN_SEGMENTS),
    };
    store_init_capacity(store);
    list_init(&store->open_segments);
    list_init(&store->retries);
    list_init(&store->moves);
    timer_init(&store->move_timer, os, store_move_some, store);

    bool ok = true;
    size_t failed = 0;
    for (size_t i = 0; ok && i < config->log_dirs.count; i++) {
        struct log_dir *dir = &store->dirs[store->dir_count++];
        init_dir(store, dir, config->log_dirs.items[i]);
        struct io io = {.os = os};
        ok = open_dir(&io, dir, problem);
        if (ok && io.err && ++failed == config->log_dirs.count)
            ok = problem_set(
                problem, "%s. log.dirs needs a directory that this user can write to%s", io.failure,
                io.err == -EROFS ? "; under systemd, add it to ReadWritePaths=" : "");
        else if (ok && io.err)
            dir_fail(dir, io.failure);
        io_free(&io);
    }
    if (ok)
        return store;
    store_free(store);
    return NULL;
}

void store_free(struct store *store)
{
    if (!store)
        return;
    INVARIANT(!store->jobs && !store->logs.count);
    DIR_EACH (dir, store) {
        if (dir->lock_fd >= 0)
            (void)file_close(store->os, dir->lock_fd); /* It was never written. */
        VEC_EACH (folder, &dir->trash)
            free(*folder);
        VEC_FREE(&dir->trash);
    }
    MAP_EACH (preference, &store->preferences, struct preference)
        free(preference);
    map_free(&store->preferences);
    map_free(&store->logs);
    map_free(&store->deletions);
    VEC_FREE(&store->parts);
    free(store->closing);
    free(store->dirs);
    disk_identity_free(&store->identity);
    free(store);
}

struct store_identity store_identity(const struct store *store)
{
    const struct disk_identity *found = &store->identity;
    return (struct store_identity){found->broker_id, found->cluster_id, found->path};
}

bool store_was_clean(const struct store *store)
{
    return store->was_clean;
}

size_t store_working_dirs(const struct store *store)
{
    size_t count = 0;
    DIR_EACH (dir, store)
        count += !dir->failed;
    return count;
}

bool store_has_failed_dir(const struct store *store)
{
    return store_working_dirs(store) < store->dir_count;
}

bool store_make_key(struct store_key *key, struct slice topic, int32_t partition)
{
    if (!topic.len || topic.len > sizeof key->topic)
        return false;
    key->partition = partition;
    memcpy(key->topic, topic.data, topic.len);
    return true;
}

struct log *store_find(struct store *store, struct slice topic, int32_t partition)
{
    struct store_key key;
    if (!store_make_key(&key, topic, partition))
        return NULL;
    return map_get(&store->logs, store_key_bytes(&key, topic));
}

struct log *store_next(struct store *store, size_t *cursor)
{
    return map_next(&store->logs, cursor);
}

bool store_describe_dir(const struct store *store, size_t number, struct store_dir *described)
{
    if (number >= store->dir_count)
        return false;
    const struct log_dir *dir = &store->dirs[number];
    *described = (struct store_dir){dir->path, dir->failed, dir->total_bytes,
                                    max_i64(dir->usable_bytes - dir->taken_bytes, 0)};
    return true;
}

static void prefer_dir(struct store *store, const struct store_key *key, struct slice topic,
                       struct log_dir *dir)
{
    free(map_remove(&store->preferences, store_key_bytes(key, topic)));
    /* Clients choose the names, so the oldest makes way. */
    if (store->preferences.count >= MAX_PREFERENCES) {
        struct preference *oldest = map_next(&store->preferences, &(size_t){0});
        free(map_remove(&store->preferences, oldest->key_bytes));
    }
    struct preference *preference = NEW(struct preference);
    *preference = (struct preference){*key, store_key_bytes(&preference->key, topic), dir};
    map_add(&store->preferences, preference->key_bytes, preference);
}

enum kafka_error store_move(struct store *store, struct slice topic, int32_t partition,
                            struct slice path)
{
    struct store_key key;
    if (!store_make_key(&key, topic, partition) || !folder_future_name_fits(topic, partition))
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    while (path.len > 1 && path.data[path.len - 1] == '/')
        path.len--;
    struct log_dir *target = NULL;
    DIR_EACH (dir, store)
        if (slice_is(path, dir->path))
            target = dir;
    if (!target)
        return KAFKA_LOG_DIR_NOT_FOUND;
    if (target->failed)
        return KAFKA_STORAGE_ERROR;
    struct log *log = store_find(store, topic, partition);
    if (!log)
        prefer_dir(store, &key, topic, target);
    return log && log_begin_move(log, target) ? KAFKA_NONE : KAFKA_REPLICA_NOT_AVAILABLE;
}

struct log_dir *store_take_preferred_dir(struct store *store, const char *topic, int32_t partition)
{
    struct store_key key;
    store_make_key(&key, slice_from(topic), partition);
    struct preference *preference =
        map_remove(&store->preferences, store_key_bytes(&key, slice_from(topic)));
    struct log_dir *dir = preference && !preference->dir->failed ? preference->dir : NULL;
    free(preference);
    return dir;
}

int64_t store_expired_ms(const struct store *store)
{
    return store->os->wall_ms - store->config->producer_id_expiration_ms;
}
