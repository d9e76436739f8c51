/* One pass of compaction over a log's older segments, in short steps on a worker. It first maps the
 * keys of the dirty part, as far as memory allows. Then it rewrites the log up to there, merging
 * each group of small segments into one .cleaned segment. No file stays open between steps. */
#pragma once
#include "log/key_map.h"
#include "log/scanner.h"
#include "log/transactions.h"

struct compaction_source {
    int64_t base;
    int64_t end_offset;
    int64_t size;
    int64_t modified_ms;
};

enum compaction_result {
    COMPACTION_GOES_ON,
    COMPACTION_GROUP_READY, /* output is synced, and replaces the sources from group to source. */
    COMPACTION_MET_DAMAGE,
};

struct compaction {
    VEC(struct compaction_source) sources;
    VEC(int64_t) producers_last_offsets;  /* These batches stay, if only as headers. */
    VEC(int64_t) producers_without_batch; /* Only their markers tell their epochs. */
    VEC(struct abort_entry) aborts;
    int64_t dirty_offset;
    int64_t budget_bytes;
    uint64_t seed;
    int64_t now_ms;
    int64_t delete_horizon_ms; /* For the tombstones that have none yet. */
    int32_t segment_bytes;
    int32_t segment_index_bytes;
    int32_t index_interval_bytes;

    struct key_map keys;
    bool mapped;
    int64_t mapped_offset; /* Once mapped, only the sources that start below it are left. */
    size_t group;
    size_t group_end;
    size_t source;
    int64_t position;
    int64_t next_offset;
    struct segment *output; /* NULL between groups. */
    struct aborts output_aborts;
    struct map unmarked; /* Producers whose output so far ends in a transaction. */

    int64_t step_bytes; /* Read and written in the last step. */
    int64_t step_growth_bytes;
    int64_t last_horizon_ms; /* Of the tombstones and markers that were kept, or 0. */
    struct damage damage;
};

enum compaction_result compaction_step(struct compaction *compaction, struct io *io,
                                       const char *folder);
/* Removes the files of an unfinished group, and frees the map. */
void compaction_abandon(struct compaction *compaction, struct io *io, const char *folder);
void compaction_free(struct compaction *compaction);
