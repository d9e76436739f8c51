/* What the files of this folder share. State thread only.
 *
 * The state thread or an I/O thread appends. All else that changes a log's folder is a chore: a job
 * of which each log runs one at a time. Jobs reach files by path, on copies of what they need to
 * know. Those that only read run beside the chores, and are void if the log's shape changed
 * meanwhile. */
#pragma once
#include "config/config.h"
#include "config/topic_name.h"
#include "log/inspect.h"
#include "log/pace.h"
#include "log/recover.h"
#include "log/store.h"
#include "log/tail.h"
#include "os/allotment.h"
#include "os/note.h"

/* In order of priority. */
enum chore_type {
    CHORE_TRUNCATE,
    CHORE_SYNC,
    CHORE_SAVE,
    CHORE_REMOVE,
    CHORE_MEND,
    /* These are not tried again after a failure. */
    CHORE_RESTORE,
    CHORE_SWAP,
    CHORE_SWITCH,
    CHORE_TYPES
};

enum checkpoint_type {
    CHECKPOINT_RECOVERY,
    CHECKPOINT_START,
    CHECKPOINT_WATERMARK,
    CHECKPOINT_CLEANER,
    CHECKPOINT_TYPES,
    ALL_CHECKPOINTS = (1 << CHECKPOINT_TYPES) - 1
};

struct queued_write {
    struct blob *owner;
    struct iovec bytes;
    struct segment *segment;
    int64_t end_offset;
};

struct log {
    struct log_offsets offsets;
    struct store *store;
    struct log_dir *dir;
    const struct topic_config *config;
    struct log_state state;
    struct log_observer observer;
    struct task task; /* Writes the queue, tells the observer, and starts a chore. */

    VEC(struct queued_write) queue;
    struct log_write *writing; /* The head of the queue, while an I/O thread has it. */
    int32_t last_batch_epoch;
    int64_t roll_jitter_ms;
    int64_t written_offset; /* From the end offset up to here, batches wait for a sync. */
    int64_t synced_offset;
    int64_t recovery_point; /* Below it, indexes and epochs are synced too. */
    int64_t cleaned_offset; /* Where compaction has got to. */
    /* All that was ever written, and how much of that has reached each later stage. */
    int64_t written_bytes;
    int64_t written_back_bytes;
    int64_t saved_bytes;
    int64_t tombstones_due_ms; /* When those that compaction kept may all go, or 0. */
    struct timer flush_timer;

    bool configured;
    bool retired;     /* Deleted, lost or closed. It lives on while jobs refer to it. */
    bool stalled;     /* The queue waits for room on the disk, or for a descriptor. */
    bool writes_held; /* By a chore that needs the files to stand still. */
    bool being_cleaned;
    bool start_moved;
    bool epochs_unsaved;
    bool topic_id_unsaved;
    bool names_unsynced;
    bool chore_running;
    bool reshaping; /* Files are being cut or replaced, and do not match the segments. */

    uint32_t generation;
    uint32_t shape;    /* Changes whenever a segment is cut, replaced or dropped. */
    uint32_t rewrites; /* Likewise, but for dropped ones. */
    unsigned references;
    enum chore_type chore; /* The one that runs, or last ran. */
    unsigned chores_wanted;
    unsigned chores_postponed;
    struct truncation *truncation;
    struct list parked_reads; /* Of struct log_call, until the reshaping ends. */
    VEC(int64_t) dropped;     /* Bases of segments whose files are still to be removed. */
    VEC(int64_t) bad_indexes; /* Likewise, whose indexes are to be rebuilt. */
    struct deletion *deletion;
    struct restoration *restoration;
    struct move *move;

    struct list dir_link;
    struct list retry_link;
    struct uuid topic_id;
    size_t topic_len;
    int32_t partition; /* With the topic behind it, the store's key. */
    char topic[];
};

struct log_dir {
    struct store *store;
    const char *path;
    int lock_fd;
    bool has_identity;
    bool failed;
    int64_t closed_ms; /* Of the clean marker found at the start, or -1. */
    struct task failure_task;
    struct list logs;
    size_t log_count; /* Those being created too. */

    int64_t total_bytes;
    int64_t usable_bytes;
    int64_t room_bytes;    /* What appends may still take. */
    int64_t taken_bytes;   /* Since the last look at the disk began. */
    int64_t refused_bytes; /* Not 0 while it counts as full. */
    bool probing;
    int64_t complained_ms;

    /* Changes to the directory itself are made in rounds, one at a time. */
    struct task round_task;
    bool round_running;
    bool round_postponed;
    bool checkpoints_misleading; /* As found at the start. */
    unsigned checkpoints_stale;
    unsigned checkpoints_due;
    struct list creations;
    struct list deletions;
    struct list checkpoint_waits; /* Of struct log_call. */
    VEC(char *) trash;
    bool purging;
};

struct store_key {
    int32_t partition;
    char topic[TOPIC_NAME_MAX_LEN];
};

/* Where a log that does not exist yet is to be created. */
struct preference {
    struct store_key key;
    struct slice key_bytes;
    struct log_dir *dir;
};

struct store {
    struct os *os;
    const struct broker_config *config;
    struct store_observer observer;
    struct log_dir *dirs;
    size_t dir_count;
    struct map logs;
    struct map deletions; /* Under way, by their log's key. */
    struct map preferences;

    struct disk_identity identity;
    bool loaded;
    bool was_clean;
    struct closing *closing;
    size_t jobs;

    struct list open_segments; /* The least recently used first. */
    size_t open_count;
    size_t open_limit;
    struct list retries; /* Logs that met a transient failure. */
    VEC(struct iovec) parts;
    struct routine *routines;
    struct cleaning *cleaning;
    struct list moves; /* The first is under way. */
    struct timer move_timer;
    struct pace move_pace;
    bool may_have_damage;
    struct allotment producer_allotment;
};

#define DIR_EACH(dir, store) \
    for (struct log_dir *dir = (store)->dirs; dir < (store)->dirs + (store)->dir_count; dir++)

/* capacity.c */

void store_init_capacity(struct store *store);
/* A refusal is counted and noted. */
bool log_has_room_for_producer(struct log *log, int64_t producer_id);

/* log.c */

/* Takes the recovery's state. */
struct log *log_new(struct log_dir *dir, struct slice topic, int32_t partition,
                    struct uuid topic_id, struct recovery *recovery);
void log_take_state(struct log *log, struct recovery *recovery);
/* Takes it out of the store, and ends what waits on it. The store's reference stays. */
void log_retire(struct log *log);
void log_unref(struct log *log);

static inline struct log *log_ref(struct log *log)
{
    log->references++;
    return log;
}

static inline struct slice log_key(const struct log *log)
{
    return (struct slice){(const char *)&log->partition, sizeof log->partition + log->topic_len};
}

static inline bool log_is_live(const struct log *log)
{
    return !log->retired && !log->dir->failed && !log->store->closing;
}

static inline struct segment *log_active(const struct log *log)
{
    return log->state.segments.items[log->state.segments.count - 1];
}

/* The number of the last segment that starts at or before offset, or 0. */
size_t log_segment_at(const struct log *log, int64_t offset);
/* Where a segment's written batches end. */
int64_t log_segment_end(const struct log *log, size_t number);
/* Whether a segment is closed and saved. If not, it soon will be, and the log takes a turn then. */
bool log_seal(struct log *log, size_t number);
/* Puts segment in the place of count segments, from the one with its base on. */
void log_replace_segments(struct log *log, size_t count, struct segment *segment);
const char *log_folder(struct io *io, const struct log *log);

/* A callback that is owed, and the reference to the log that it holds. */
struct log_call {
    struct log *log;
    log_cb *done;
    void *arg;
    int err;
    struct task task;
    struct list link;
};

struct log_call *log_call_new(struct log *log, log_cb *done, void *arg);
/* Runs it at the end of the turn, with -ECANCELED if the log is no longer live by then. */
void log_call_finish(struct log_call *call, int err);
void log_calls_finish(struct list *calls, int err);

/* append.c, write.c */

/* Writes all of it now. */
void log_write_queue(struct log *log);
/* May leave that to an I/O thread, after which the log takes a turn. */
void log_start_writing(struct log *log);
/* Waits for that. */
void log_finish_writing(struct log *log);
void log_drop_queue(struct log *log);
/* Raises the end offset as far as flush.messages allows, and tells the observer. */
void log_publish(struct log *log);
void log_roll(struct log *log, int64_t base);
void log_choose_jitter(struct log *log);

/* open_segment.c */

struct open_segment {
    struct shared_file file; /* Its fd is -1 until needed. The segment holds one pin. */
    struct tail tail;
    struct store *store;
    struct log *log;
    struct segment *segment;
    int64_t used_ms;
    bool may_be_deleted;
    struct list link;
};

/* Marks it as in use. May close others. */
struct open_segment *segment_use(struct log *log, struct segment *segment);
/* Also opens its file, which it creates if there is none yet. */
int segment_open(struct log *log, struct segment *segment);
/* Accepts one that is not open. Readers' pins outlast this. */
void segment_close(struct segment *segment);
void store_close_unused(struct store *store, int64_t used_before_ms);

/* job.c */

/* The first member of each job's own struct. */
struct job {
    struct log_dir *dir;
    struct log *log;    /* Optional. The job holds a reference. */
    const char *folder; /* The log's. */
    struct io io;
    void (*work)(struct job *job);
    void (*finish)(struct job *job);
};

typedef void job_cb(struct job *job);

void *job_new(size_t size, struct log_dir *dir, struct log *log);
/* The job is freed after finish. */
void job_submit(struct job *job, enum lane lane, job_cb *work, job_cb *finish);
void job_free(struct job *job);
/* Fails the directory if the job met anything worse than a transient failure. */
bool job_succeeded(struct job *job);
/* With the index entries that are pending, in the job's arena. */
struct segment job_copy_segment(struct job *job, const struct segment *segment);
const int64_t *job_copy_offsets(struct job *job, const int64_t *offsets, size_t count);

/* chore.c */

struct chore_kind {
    size_t size; /* Of a struct that starts with a struct job. */
    enum lane lane;
    bool (*prepare)(struct job *job); /* False if there is nothing to do. */
    job_cb *work;
    /* Only an ok chore changes the log. One that met a transient failure is tried again. */
    void (*finish)(struct job *job, bool ok);
};

extern const struct chore_kind truncate_chore, sync_chore, save_chore, remove_chore, mend_chore,
    restore_chore, swap_chore, switch_chore;

void log_want(struct log *log, enum chore_type type);
static inline bool log_chore_is_due(const struct log *log)
{
    return !log->chore_running && log->chores_wanted & ~log->chores_postponed;
}

void log_start_chore(struct log *log);
/* Gives its queue and its postponed chores another try in a while. */
void log_retry_later(struct log *log);
void store_retry(struct store *store);
void log_begin_reshaping(struct log *log);
void log_end_reshaping(struct log *log);

/* save.c */

/* What a log has in memory only, copied for a worker to write. */
struct save {
    const char *folder;
    struct segment *segments;
    size_t count;
    struct aborts aborts; /* Of these segments, in the job's arena. */
    size_t synced_count;  /* The indexes of the rest are written, but not synced. */
    int64_t recovery_point;
    int64_t written_bytes;
    struct slice epochs;     /* Null if unchanged. */
    struct slice snapshot;   /* Null, or as of the recovery point. */
    int64_t snapshot_offset; /* Of the newest, afterwards. */
    int64_t stale_snapshot;  /* To be removed, or -1. */
    struct uuid topic_id;    /* Zero if unchanged. */
};

/* With everything, the active segment is synced too. */
struct save save_plan(struct job *job, struct log *log, bool everything);
/* As part of the next commit. */
void save_write(struct io *io, const struct save *save);
/* After that commit. */
void save_tidy(struct io *io, const struct save *save);
void save_apply(struct log *log, const struct save *save);
bool log_is_saved(const struct log *log);

/* truncate.c, retention.c, mend.c */

void log_cancel_truncation(struct log *log);
void log_apply_retention(struct log *log);
/* Oldest first and one at a time, so that a crash leaves no hole. */
void remove_dropped(struct io *io, const char *folder, const int64_t *bases, size_t count);
void log_note_damage(struct log *log, struct damage damage);
void log_note_bad_index(struct log *log, int64_t base);
/* In the segments whose bases lie in the range. */
void log_forget_damage(struct log *log, int64_t base, int64_t end_base);

/* restore.c, cleaner.c, move.c */

void log_cancel_restoration(struct log *log);
/* Starts on the log that most needs compaction, unless one is being compacted. */
void store_clean(struct store *store);
/* Gives up the compaction at once if it is only waiting. Otherwise it will notice by itself. */
void store_interrupt_cleaning(struct store *store);
/* Replaces any other move. False if it is too late for that. */
bool log_begin_move(struct log *log, struct log_dir *target);
void log_cancel_move(struct log *log);
void store_move_some(void *arg);

/* dir.c */

/* The logs are reported lost at the end of the turn. */
void dir_fail(struct log_dir *dir, const char *failure);
void dir_report_failure(void *arg);
/* For a transient failure, which may recur every second. */
void dir_complain(struct log_dir *dir, int err, const char *failure);
void dir_probe_space(struct log_dir *dir);
void dir_set_space(struct log_dir *dir, int64_t total_bytes, int64_t usable_bytes);
/* False if that would eat into the reserve. */
bool dir_take_room(struct log_dir *dir, int64_t bytes);
/* For compaction, which makes room. False once half the reserve is gone. */
bool dir_borrow_reserve(struct log_dir *dir, int64_t bytes);
/* Removes the folder and its files, in time. */
void dir_discard(struct log_dir *dir, const char *folder);

/* catalog.c */

void dir_run_round(void *arg);
void dir_write_checkpoints(struct log_dir *dir, unsigned checkpoints);
/* Fails what waits for a round. */
void dir_cancel_requests(struct log_dir *dir, int err);
/* A deletion waits for its log's chore. */
void deletion_proceed(struct deletion *deletion);

/* offset_checkpoints.c */

struct checkpoint_texts {
    struct slice texts[CHECKPOINT_TYPES]; /* Null for those not asked for. */
};

struct checkpoint_texts checkpoints_format(struct io *io, const struct log_dir *dir,
                                           unsigned checkpoints);
/* These two on a worker. The first as part of the next commit. */
void checkpoints_write(struct io *io, const char *dir, const struct checkpoint_texts *texts);

struct checkpointed {
    int64_t offsets[CHECKPOINT_TYPES];
};

const char *checkpoint_file_name(enum checkpoint_type type);

/* Adds a struct checkpointed under the folder name of each log listed. Returns whether the
 * recovery points could be read. */
bool checkpoints_read(struct io *io, const char *dir, struct map *by_folder);

/* store.c, routines.c, close.c */

#define CLEAN_MARKER_FILE ".kafka_cleanshutdown"
/* How many directories there were at the last stop, if several. */
#define DIR_COUNT_FILE ".odradek_dirs"
#define IDENTITY_FILE "meta.properties"
#define LOCK_FILE ".lock"

/* False if no topic can have such a name. */
bool store_make_key(struct store_key *key, struct slice topic, int32_t partition);

static inline struct slice store_key_bytes(const struct store_key *key, struct slice topic)
{
    return (struct slice){(const char *)key, sizeof key->partition + topic.len};
}

size_t store_working_dirs(const struct store *store);
/* NULL if none was asked for. */
struct log_dir *store_take_preferred_dir(struct store *store, const char *topic, int32_t partition);
/* Producers that have been silent since then are forgotten. */
int64_t store_expired_ms(const struct store *store);
void store_start_routines(struct store *store);
void store_stop_routines(struct store *store);
/* Once closing has begun and no job is left. */
void store_continue_closing(struct store *store);
