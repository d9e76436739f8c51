/* One partition's records on disk. State thread only.
 *
 *     start_offset <= last_stable <= high_watermark <= end_offset <= next_offset
 *
 * Offsets from end_offset up are assigned but not yet written, so readers never see them.
 * Written does not mean synced, unless flush.messages asks for that: then the end offset rises
 * only after the sync.
 *
 * No callback runs inside the call that asked for it, and each runs exactly once: with -ECANCELED
 * if the log was deleted or closed meanwhile, in which case it must not touch the log. */
#pragma once
#include "os/os.h"
#include "wire/base/chain.h"
#include "wire/batch.h"
#include "wire/errors.h"
#include "wire/readers.h"

struct log;
struct topic_config;

struct log_offsets {
    int64_t start;
    int64_t last_stable; /* Every transaction that starts below it has a committed marker. */
    int64_t high_watermark;
    int64_t end;
    int64_t next;
};

/* Stays valid and current for the log's life. */
const struct log_offsets *log_offsets(const struct log *log);
const char *log_topic(const struct log *log);
int32_t log_partition(const struct log *log);
/* Zero for a log from before topic ids. */
struct uuid log_topic_id(const struct log *log);
void log_adopt_topic_id(struct log *log, struct uuid topic_id);
int64_t log_size_bytes(const struct log *log);

/* config is borrowed until the next call. Nothing is deleted or compacted before the first. */
void log_configure(struct log *log, const struct topic_config *config);

struct log_observer {
    /* The end offset rose, or the start offset moved. Never inside a log_ call. */
    void (*on_change)(void *arg);
    void *arg;
};
void log_observe(struct log *log, struct log_observer observer);

/* Writing. Queued batches go out in one write at the end of the turn. */

struct log_appended {
    int64_t base_offset;
    int64_t end_offset; /* Just past the batch. */
    int64_t max_timestamp;
    bool duplicate; /* An idempotent retry: these describe the first copy, and nothing is added. */
};

enum append_origin {
    APPEND_FROM_CLIENT,      /* Producer sequences are checked. */
    APPEND_FROM_COORDINATOR, /* They are not, and the batch may be a marker. */
};

/* Gives an admitted batch its offsets and epoch, in place, and queues it. A full disk gives
 * KAFKA_STORAGE_ERROR. */
enum kafka_error log_append(struct log *log, struct batch batch, int32_t leader_epoch,
                            enum append_origin origin, struct log_appended *appended);

/* Queues a leader's batches as they are, after checking their CRCs and that offsets and epochs do
 * not go back. Stops before a partial batch and before one of an epoch above max_leader_epoch.
 * Returns the bytes taken, -EBADMSG if the first is bad, or -ENOSPC. */
int64_t log_replicate(struct log *log, struct blob *owner, struct slice batches,
                      int32_t max_leader_epoch);

/* May fall, on a follower. Kept between start and end. */
void log_set_high_watermark(struct log *log, int64_t offset);

/* Raises the start offset, up to the high watermark at most. */
void log_advance_start(struct log *log, int64_t offset);

/* Truncation. Until done runs, nothing may be appended and no other truncation begun; reads go
 * cold, and wait for it. The offsets already show the result when done runs, and a power cut cannot
 * undo it. */

typedef void log_cb(void *arg, int err);

/* Drops every batch that holds offset or a later one, queued batches included. */
void log_truncate(struct log *log, int64_t offset, log_cb *done, void *arg);
/* Drops everything, and goes on from offset. */
void log_restart_at(struct log *log, int64_t offset, log_cb *done, void *arg);
/* Changes whenever a truncation begins or ends. A range read under another value is void. */
uint32_t log_generation(const struct log *log);

/* Leader epochs. */

struct epoch_end {
    int32_t epoch;
    int64_t end_offset;
};

/* A new leader's epoch starts at the next offset. */
void log_begin_epoch(struct log *log, int32_t leader_epoch);
/* The newest epoch known, even one without batches; -1 if none. */
int32_t log_latest_epoch(const struct log *log);
/* The epoch of the batch that holds offset; -1 if unknown. */
int32_t log_epoch_at(const struct log *log, int64_t offset);
/* Kafka's answer: the largest epoch not above the one asked and where it ends, or -1 and -1. */
struct epoch_end log_epoch_end(const struct log *log, int32_t leader_epoch);

/* Reading. */

struct log_query {
    int64_t offset;       /* From the batch that holds it, or the next one. */
    int64_t limit_offset; /* No batch that starts at or after it. At most the end offset. */
    size_t max_bytes;     /* The last batch may be cut short there, as in Kafka. */
    /* A first batch above max_bytes gives no bytes and `more`, unless one of these is set. */
    bool whole_first_batch;
    bool partial_first_batch;
    bool with_aborted;
};

struct aborted_txn {
    int64_t producer_id;
    int64_t first_offset;
};

struct log_chunk {
    struct file_range range; /* Within one segment, and in the page cache. The caller unpins it. */
    bool more;               /* Further batches lie below the limit. */
    int64_t end_offset;      /* Just past its last batch, if it has any. */
    /* If asked for, the aborted transactions that may have records in it. The caller frees it. */
    struct aborted_txn *aborted;
    size_t aborted_count;
};

/* Never blocks: -EAGAIN means ask log_read_cold(). -ERANGE if offset is outside the log. At or past
 * the limit it costs nothing. */
int log_read(struct log *log, struct log_query query, struct log_chunk *chunk);

/* Reads on a worker. err as above, where -EAGAIN means that the log changed meanwhile; or -EBADMSG
 * if the batch is damaged. */
typedef void log_read_cb(void *arg, int err, struct log_chunk chunk);
void log_read_cold(struct log *log, struct log_query query, log_read_cb *done, void *arg);

struct timestamp_hit {
    int64_t offset; /* All three are -1 if there is no such record. */
    int64_t timestamp;
    int32_t leader_epoch;
};

/* The first record at or after timestamp, or for LARGEST_TIMESTAMP the first with the largest. */
typedef void log_timestamp_cb(void *arg, int err, struct timestamp_hit hit);
void log_find_timestamp(struct log *log, int64_t timestamp, log_timestamp_cb *done, void *arg);

/* ListOffsets v0: segment base offsets, newest first. Returns how many it wrote. */
size_t log_offsets_before(const struct log *log, int64_t timestamp, int64_t *offsets, size_t max);

/* Damage. */

/* Offsets that cannot be read. There are none if the damaged bytes lie between two batches. */
struct log_gap {
    int64_t offset;
    int64_t end_offset;
};

bool log_first_gap(const struct log *log, struct log_gap *gap);

/* Takes over another replica's whole batches, from the gap's start on, and puts them in its place.
 * Unless they are complete, the rest of the gap stays. One at a time. err is -EBADMSG if they do
 * not fit, and -EAGAIN if the gap has changed. */
void log_restore(struct log *log, struct log_gap gap, struct buf *batches, bool complete,
                 log_cb *done, void *arg);

/* Producers. */

struct log_producer {
    int64_t id;
    int16_t epoch;
    int32_t last_sequence;
    int64_t last_timestamp;
    int32_t coordinator_epoch;
    int64_t transaction_start;
};

/* *cursor starts at 0. False after the last. */
bool log_next_producer(const struct log *log, size_t *cursor, struct log_producer *described);

/* Transactions, as of the next offset. */

bool log_transaction_is_open(const struct log *log, int64_t producer_id, int16_t producer_epoch);

struct log_transaction {
    int64_t producer_id;
    int64_t first_offset;
    int64_t start_ms; /* Its first batch's timestamp; after a restart, perhaps a later one's. */
};

/* False if none is open. */
bool log_oldest_transaction(const struct log *log, struct log_transaction *oldest);
