/* What is kept in memory of one segment, and how its two indexes grow. One thread at a time. */
#pragma once
#include <inttypes.h>

#include "log/io.h"
#include "log/layout.h"
#include "wire/batch.h"

#define SEGMENT_NAME "%020" PRId64
#define segment_path(io, folder, base, suffix) \
    io_path(io, "%s/" SEGMENT_NAME "%s", folder, (int64_t)(base), suffix)

struct index {
    int64_t stored_bytes; /* In the file. */
    struct buf pending;   /* The entries that follow those. */
};

static inline int64_t index_bytes(const struct index *index)
{
    return index->stored_bytes + (int64_t)index->pending.len;
}

struct segment {
    int64_t base;
    int64_t size;    /* Queued batches included, as in the timestamps and indexes. */
    int64_t written; /* How much of that the file holds. */
    int64_t created_ms;
    int64_t modified_ms;
    int64_t first_timestamp;
    int64_t max_timestamp;
    int64_t max_timestamp_offset;

    struct index offsets;
    struct index times;
    int64_t indexed_position;  /* Of the last entry in offsets. */
    int64_t indexed_timestamp; /* Of the last entry in times. */

    bool has_file;
    struct open_segment *open; /* NULL while idle. */
    struct buf snapshot;       /* The producers as of base, until that is on disk. */
};

struct segment *segment_new(int64_t base, int64_t modified_ms);
/* It must not be open. Accepts NULL. */
void segment_free(struct segment *segment);

/* Counts a batch that goes at the segment's end. */
void segment_add_batch(struct segment *segment, const struct batch_header *header,
                       int32_t index_interval_bytes);
/* Enters the largest timestamp in the time index, whose last entry Kafka trusts. */
void segment_finish_indexes(struct segment *segment);
/* Forgets all batches. */
void segment_reset(struct segment *segment);

/* Whether all before it is complete and saved. */
static inline bool segment_follows_saved(const struct segment *segment)
{
    return segment->has_file && !segment->snapshot.len;
}

/* What a job needs to read the file and the stored index entries. */
static inline struct segment segment_outline(const struct segment *segment)
{
    return (struct segment){
        .base = segment->base,
        .written = segment->written,
        .offsets.stored_bytes = segment->offsets.stored_bytes,
        .times.stored_bytes = segment->times.stored_bytes,
    };
}

/* What retention and compaction take for its age. */
static inline int64_t segment_newest_ms(const struct segment *segment)
{
    return segment->max_timestamp >= 0 ? segment->max_timestamp : segment->modified_ms;
}

/* Writes the pending entries into files whose names end in suffix. With sync, they and the
 * segment's batches are part of the next commit. */
void segment_write_indexes(struct io *io, const char *folder, const struct segment *segment,
                           const char *suffix, bool sync);
/* Counts the index entries that written, an earlier copy of segment, held as stored. */
void segment_indexes_written(struct segment *segment, const struct segment *written);

/* Removes its batches and indexes. */
void segment_remove_files(struct io *io, const char *folder, int64_t base);
