/* A store on a simulated disk, with calls that wait for their results. */
#pragma once
#include "config/config.h"
#include "integration-tests/sim/world/disk.h"
#include "integration-tests/sim/world/process.h"
#include "log/store.h"
#include "wire/base/unit_testing.h"
#include "wire/batch_builder.h"

enum {
    RIG_PATIENCE_MS = 600000
};

struct rig {
    struct sim *sim;
    struct disk *disk;
    struct process *process;
    struct broker_config *config;
    struct topic_config topic; /* Of every log. A test may change it at any time. */
    struct store *store;
    struct log *log; /* Of t-0. NULL while there is none. */
    int32_t epoch;
    int logs_lost;
    int dirs_failed;
    struct problem problem; /* Why the store did not start. */
};

/* settings are lines for server.properties; log.dirs defaults to /a. Starts it, and creates t-0. */
struct rig *rig_new(uint64_t seed, const char *settings);
void rig_free(struct rig *rig);

bool rig_start(struct rig *rig);
/* Returns what closing the store came to. */
int rig_stop(struct rig *rig);
/* Stops without any further effect on the disk, which then loses what loss says. */
void rig_crash(struct rig *rig, enum loss loss);
void rig_restart(struct rig *rig);
/* Runs until no job is left, and what was appended is published. */
void rig_settle(struct rig *rig);
void rig_run_for(struct rig *rig, int64_t duration_ms);

/* NULL on failure. */
struct log *rig_create(struct rig *rig, const char *topic, int32_t partition);
int rig_delete(struct rig *rig, struct log *log);
int rig_truncate(struct rig *rig, int64_t offset);
int rig_restart_at(struct rig *rig, int64_t offset);

/* A callback's argument, and the callback that fills it. */
struct outcome {
    bool known;
    int err;
};

void outcome_set(void *outcome, int err);
int rig_await(struct rig *rig, struct outcome *outcome);

/* How many histories a seeded test runs, and which: LOG_SEEDS and LOG_FIRST_SEED. */
uint64_t rig_seed_count(void);
uint64_t rig_first_seed(void);

struct batch_header producer_header(int64_t producer_id, int16_t epoch, int32_t sequence);
/* One record stamped with the present time. Null is NULL, and so may like be. */
struct batch rig_batch(struct rig *rig, const struct batch_header *like, const char *key,
                       const char *value);
/* Takes over the batch, and does not wait for it to be written. */
enum kafka_error rig_append(struct rig *rig, struct batch batch, struct log_appended *appended);
/* Appends one record, waits, and commits it. */
void rig_put(struct rig *rig, const char *key, const char *value);
/* Likewise, count records of 100 bytes, each in a batch of BATCH_BYTES. */
void rig_fill(struct rig *rig, int count);
enum {
    BATCH_BYTES = 170
};

/* One read, from the tail or else cold. Appends the bytes, and unpins the chunk. */
int rig_read(struct rig *rig, struct log_query query, struct buf *bytes, struct log_chunk *chunk);
/* All batches from offset to the end. */
int rig_read_from(struct rig *rig, int64_t offset, struct buf *bytes);
/* Such as "0:key=value 1:key=-". Lasts as long as the rig. */
const char *rig_records(struct rig *rig);
/* Likewise, as a consumer with read_committed sees them. */
const char *rig_committed_records(struct rig *rig);
int rig_find_timestamp(struct rig *rig, int64_t timestamp, struct timestamp_hit *hit);

/* The file of t-0 in the first directory that is named after offset, or NULL. */
struct inode *rig_file(struct rig *rig, int64_t offset, const char *suffix);
int rig_count_files(struct rig *rig, const char *folder, const char *suffix);
/* Lasts as long as the rig. */
const char *rig_text(struct rig *rig, const char *path);
void rig_write_file(struct rig *rig, const char *path, struct slice bytes);
/* Inverts a byte, as a failing disk would: durably, and without a trace in the file's time. */
void flip_byte(struct inode *file, int64_t position);
