/* What a log knows of its idempotent producers: enough to tell a retry from a new batch, and either
 * from a batch that skips one. All zeroes is an empty table. One thread at a time. */
#pragma once
#include "log/log.h"
#include "wire/base/map.h"

enum {
    PRODUCER_BATCHES = 5 /* As many as a client may have in flight. */
};

struct producer_batch {
    int64_t last_offset;
    int64_t timestamp;
    int32_t last_sequence;
    int32_t offset_delta;
};

struct producer {
    int64_t id;
    int64_t last_timestamp;
    int64_t transaction_start; /* The first offset of its open transaction, or -1. */
    int32_t coordinator_epoch;
    int16_t epoch;
    uint8_t batch_count;
    struct producer_batch batches[PRODUCER_BATCHES]; /* Of this epoch, oldest first. */
};

struct producers {
    struct map by_id;
};

/* NULL if it has written none in its epoch. */
static inline const struct producer_batch *producer_last_batch(const struct producer *producer)
{
    return producer->batch_count ? &producer->batches[producer->batch_count - 1] : NULL;
}

/* Judges a batch that has a producer id. Fills *appended if it is a retry. */
enum kafka_error producers_check(const struct producers *producers,
                                 const struct batch_header *header, struct slice batch,
                                 enum append_origin origin, struct log_appended *appended);
/* Takes note of a batch that has a producer id and its offsets, but not of its transaction. */
struct producer *producers_record(struct producers *producers, const struct batch_header *header);
/* Forgets those that last wrote at or before the time, unless in a transaction. */
void producers_expire(struct producers *producers, int64_t timestamp);

/* Kafka's snapshot, but with an entry for each remembered batch, oldest first. Kafka reads it too,
 * as there a producer's later entry replaces its earlier one. */
void producers_encode(const struct producers *producers, struct buf *snapshot);
/* Into an empty table. False if the snapshot is damaged. */
bool producers_decode(struct producers *producers, struct slice snapshot);
void producers_free(struct producers *producers);
