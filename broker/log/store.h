/* The log directories, and every log in them. State thread only. */
#pragma once
#include "log/log.h"
#include "wire/base/problem.h"

struct broker_config;
struct store;

struct store_identity {
    int32_t broker_id;      /* -1 if no directory has one. */
    const char *cluster_id; /* NULL likewise. */
    const char *path;       /* Of the meta.properties that says so. */
};

struct store_observer {
    /* The log's directory failed. The log is gone when this returns. */
    void (*on_log_lost)(void *arg, struct log *log);
    /* Follows the above, once for the directory. With none left, the broker must stop. */
    void (*on_dir_failed)(void *arg, const char *path, size_t dirs_left);
    void *arg;
};

/* Creates missing directories, locks them and reads meta.properties; changes nothing else. Blocks.
 * Returns NULL with the reason, such as one from log/inspect.h. */
struct store *store_open(struct os *os, const struct broker_config *config,
                         struct store_observer observer, struct problem *problem);
struct store_identity store_identity(const struct store *store);

/* Whether every directory was closed cleanly and nothing was found missing, so that no write can
 * have been lost. Ask once the store is loaded. */
bool store_was_clean(const struct store *store);

/* Writes meta.properties, removes the clean markers and recovers the logs, on workers.
 * problem is NULL on success; a store_close() that comes first is a problem too. */
typedef void store_loaded_cb(void *arg, const struct problem *problem);
void store_load(struct store *store, int32_t broker_id, const char *cluster_id,
                store_loaded_cb *done, void *arg);

struct log *store_find(struct store *store, struct slice topic, int32_t partition);
/* The next log from *cursor, which starts at 0, or NULL. */
struct log *store_next(struct store *store, size_t *cursor);
/* A partition without a log may then have had one there, and must not start afresh unless new. */
bool store_has_failed_dir(const struct store *store);

/* What the logs remember of producers. */
size_t store_producer_bytes(struct store *store);

/* The log must not exist. log is NULL if err is set. */
typedef void store_created_cb(void *arg, int err, struct log *log);
void store_create(struct store *store, struct slice topic, int32_t partition, struct uuid topic_id,
                  store_created_cb *done, void *arg);

/* The log is gone at once, and the name free for store_create(). done runs when no restart can
 * bring it back; the files go later. */
void store_delete(struct store *store, struct log *log, log_cb *done, void *arg);
/* Likewise, but the files stay, in a folder whose name ends in -stray. */
void store_set_aside(struct store *store, struct log *log, log_cb *done, void *arg);

struct store_dir {
    const char *path;
    bool failed;
    int64_t total_bytes;
    int64_t usable_bytes;
};

/* False past the last. */
bool store_describe_dir(const struct store *store, size_t number, struct store_dir *described);
/* The very pointer that store_describe_dir() gives. */
const char *log_dir_path(const struct log *log);

/* Starts to move a log to the directory at path, in place of any earlier move. If there is no such
 * log, the error is REPLICA_NOT_AVAILABLE, and the log will be created there. */
enum kafka_error store_move(struct store *store, struct slice topic, int32_t partition,
                            struct slice path);

struct log_move {
    const char *path; /* NULL if the log is not moving. */
    int64_t copied_bytes;
    int64_t offset_lag; /* An estimate. */
};

struct log_move log_move(const struct log *log);

/* As store_next(), of the logs that have a gap. Costs nothing while there is none. */
struct log *store_next_damaged(struct store *store, size_t *cursor);

/* Writes out what is queued, syncs, and leaves the clean marker if asked to and if all of that
 * worked. Allowed at any time after store_open(); a store that was never loaded stays untouched,
 * and so does a directory that has failed. */
void store_close(struct store *store, bool mark_clean, log_cb *done, void *arg);
/* Once closed, with no job running and no file pinned. */
void store_free(struct store *store);
