/* Writes one batch of format 2. Any thread. */
#pragma once
#include "wire/compress.h"
#include "wire/record.h"

struct batch_builder {
    struct batch_header header; /* Its record_count and last_offset follow what is added. */
    int codec_level;            /* Starts as CODEC_DEFAULT_LEVEL. */
    struct buf records;
};

/* The batch takes its offsets, epoch, codec, producer fields, flags and delete horizon from like,
 * which is batch_header_defaults if NULL. So a batch that is rebuilt with fewer records, or none,
 * keeps its range of offsets and sequences. If like is of format 0 or 1, the batch starts at its
 * first record. Under LogAppendTime, like's max_timestamp stays. */
void batch_builder_begin(struct batch_builder *builder, const struct batch_header *like);

/* Offsets must rise, from the base offset on. */
void batch_builder_add(struct batch_builder *builder, const struct record *record);

/* Adds a record without headers, at the offset after the last. */
void batch_builder_append(struct batch_builder *builder, int64_t timestamp, struct slice key,
                          struct slice value);

/* So far, before compression. */
static inline size_t batch_builder_size(const struct batch_builder *builder)
{
    return BATCH_HEADER_BYTES + builder->records.len;
}

/* Either of these ends the builder. The caller holds the one reference to the batch's owner.
 * A batch without records is a bare header, as compaction leaves for a live producer. */
struct batch batch_builder_finish(struct batch_builder *builder);
void batch_builder_discard(struct batch_builder *builder);
