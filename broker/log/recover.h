/* Builds a log's state from its folder, and mends what a crash left there. On a worker. */
#pragma once
#include "log/epochs.h"
#include "log/scanner.h"
#include "log/transactions.h"

struct log_state {
    VEC(struct segment *) segments; /* Never empty. The last is the active one. */
    struct epochs epochs;
    struct producers producers;
    struct transactions transactions;
    int64_t snapshot_offset; /* Of the newest on disk, or -1. */
    VEC(struct damage) damage;
};

struct recovery {
    const char *folder;
    int32_t index_interval_bytes;
    /* All below it was synced, with indexes and epochs. -1 if its checkpoint is lost. */
    int64_t recovery_point;
    int64_t start_offset; /* By its checkpoint; afterwards, the log's. */
    int64_t closed_ms;    /* When the directory was closed cleanly, or -1. */
    bool distrust_cache;  /* Cached pages may be ones that a failed sync never wrote. */
    int64_t expired_ms;   /* Producers silent since then are forgotten. */

    struct log_state state;
    int64_t end_offset;
    int64_t scanned_bytes;
    bool lost_synced_data;
};

/* After the next commit, all that the log holds is durable. Free the state even on failure. */
void recover_log(struct io *io, struct recovery *recovery);

void log_state_free(struct log_state *state);

/* Keeps the bytes aside, and remarks on it. */
void damage_report(struct io *io, const char *folder, struct damage *damage);

/* Gives an empty segment the finished indexes of the written bytes of path, passing over damage. */
void segment_reindex(struct io *io, const char *path, struct segment *segment, int64_t end_offset,
                     int32_t index_interval_bytes);
