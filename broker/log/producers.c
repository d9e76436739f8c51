#include "log/producers.h"

#include "log/layout.h"
#include "wire/marker.h"

static struct producer_batch batch_of(const struct batch_header *header)
{
    return (struct producer_batch){
        .last_offset = header->last_offset,
        .timestamp = header->max_timestamp,
        .last_sequence = batch_last_sequence(header),
        .offset_delta = (int32_t)(header->last_offset - header->base_offset),
    };
}

static bool find_first_copy(const struct producer *producer, const struct batch_header *header,
                            struct log_appended *appended)
{
    struct producer_batch retry = batch_of(header);
    for (size_t i = 0; i < producer->batch_count; i++) {
        const struct producer_batch *batch = &producer->batches[i];
        if (batch->last_sequence != retry.last_sequence ||
            batch->offset_delta != retry.offset_delta)
            continue;
        *appended = (struct log_appended){
            .base_offset = batch->last_offset - batch->offset_delta,
            .end_offset = batch->last_offset + 1,
            .max_timestamp = batch->timestamp,
            .duplicate = true,
        };
        return true;
    }
    return false;
}

static int32_t next_sequence(const struct producer *producer, int16_t epoch)
{
    const struct producer_batch *last = producer_last_batch(producer);
    if (epoch != producer->epoch || !last || last->last_sequence == INT32_MAX)
        return 0;
    return last->last_sequence + 1;
}

enum kafka_error producers_check(const struct producers *producers,
                                 const struct batch_header *header, struct slice batch,
                                 enum append_origin origin, struct log_appended *appended)
{
    const struct producer *producer = map_get(&producers->by_id, SLICE_OF(header->producer_id));
    if (!producer)
        return KAFKA_NONE; /* It may have expired, so any sequence passes. */
    if (header->producer_epoch < producer->epoch)
        return KAFKA_INVALID_PRODUCER_EPOCH;
    struct marker marker;
    if (header->control && marker_read(batch, &marker) &&
        marker.coordinator_epoch < producer->coordinator_epoch)
        return KAFKA_TRANSACTION_COORDINATOR_FENCED;
    if (origin == APPEND_FROM_CLIENT) {
        if (header->producer_epoch == producer->epoch &&
            find_first_copy(producer, header, appended))
            return KAFKA_NONE;
        if (header->base_sequence != next_sequence(producer, header->producer_epoch))
            return KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER;
    }
    if (producer->transaction_start >= 0 && !header->transactional)
        return KAFKA_INVALID_TXN_STATE;
    return KAFKA_NONE;
}

static struct producer *enter_epoch(struct producers *producers, int64_t id, int16_t epoch)
{
    struct producer *producer = map_get(&producers->by_id, SLICE_OF(id));
    if (!producer) {
        producer = NEW(struct producer);
        *producer = (struct producer){.id = id, .transaction_start = -1, .coordinator_epoch = -1};
        map_add(&producers->by_id, SLICE_OF(producer->id), producer);
    }
    if (producer->epoch != epoch)
        producer->batch_count = 0;
    producer->epoch = epoch;
    return producer;
}

static void remember(struct producer *producer, struct producer_batch batch)
{
    if (producer->batch_count == PRODUCER_BATCHES)
        memmove(producer->batches, producer->batches + 1, --producer->batch_count * sizeof batch);
    producer->batches[producer->batch_count++] = batch;
}

struct producer *producers_record(struct producers *producers, const struct batch_header *header)
{
    struct producer *producer = enter_epoch(producers, header->producer_id, header->producer_epoch);
    producer->last_timestamp = header->max_timestamp;
    if (!header->control)
        remember(producer, batch_of(header));
    return producer;
}

void producers_expire(struct producers *producers, int64_t timestamp)
{
    MAP_EACH (producer, &producers->by_id, struct producer)
        if (producer->last_timestamp <= timestamp && producer->transaction_start < 0)
            free(map_remove(&producers->by_id, SLICE_OF(producer->id)));
    if (!producers->by_id.count)
        map_free(&producers->by_id);
}

static void encode_entry(struct buf *snapshot, const struct producer *producer,
                         struct producer_batch batch)
{
    char *entry = buf_extend(snapshot, PRODUCER_ENTRY_BYTES);
    store_i64(entry + PRODUCER_AT_ID, producer->id);
    store_i16(entry + PRODUCER_AT_EPOCH, producer->epoch);
    store_i32(entry + PRODUCER_AT_LAST_SEQUENCE, batch.last_sequence);
    store_i64(entry + PRODUCER_AT_LAST_OFFSET, batch.last_offset);
    store_i32(entry + PRODUCER_AT_OFFSET_DELTA, batch.offset_delta);
    store_i64(entry + PRODUCER_AT_TIMESTAMP, batch.timestamp);
    store_i32(entry + PRODUCER_AT_COORDINATOR_EPOCH, producer->coordinator_epoch);
    store_i64(entry + PRODUCER_AT_TRANSACTION_START, producer->transaction_start);
}

void producers_encode(const struct producers *producers, struct buf *snapshot)
{
    snapshot->len = 0;
    store_i16(buf_extend(snapshot, SNAPSHOT_HEADER_BYTES), SNAPSHOT_VERSION);
    MAP_EACH (producer, &producers->by_id, struct producer) {
        for (size_t i = 0; i + 1 < producer->batch_count; i++)
            encode_entry(snapshot, producer, producer->batches[i]);
        const struct producer_batch *last = producer_last_batch(producer);
        struct producer_batch newest = last ? *last : (struct producer_batch){-1, -1, -1, 0};
        newest.timestamp = producer->last_timestamp;
        encode_entry(snapshot, producer, newest);
    }
    store_i32(snapshot->data + SNAPSHOT_AT_COUNT,
              (int32_t)((snapshot->len - SNAPSHOT_HEADER_BYTES) / PRODUCER_ENTRY_BYTES));
    store_i32(snapshot->data + SNAPSHOT_AT_CRC,
              (int32_t)crc32c(slice_skip(buf_slice(snapshot), SNAPSHOT_AT_COUNT)));
}

static void decode_entry(struct producers *producers, const char *entry)
{
    struct producer *producer = enter_epoch(producers, load_i64(entry + PRODUCER_AT_ID),
                                            load_i16(entry + PRODUCER_AT_EPOCH));
    struct producer_batch batch = {
        .last_offset = load_i64(entry + PRODUCER_AT_LAST_OFFSET),
        .timestamp = load_i64(entry + PRODUCER_AT_TIMESTAMP),
        .last_sequence = load_i32(entry + PRODUCER_AT_LAST_SEQUENCE),
        .offset_delta = load_i32(entry + PRODUCER_AT_OFFSET_DELTA),
    };
    if (batch.last_offset >= 0)
        remember(producer, batch);
    producer->last_timestamp = batch.timestamp;
    producer->coordinator_epoch = load_i32(entry + PRODUCER_AT_COORDINATOR_EPOCH);
    producer->transaction_start = load_i64(entry + PRODUCER_AT_TRANSACTION_START);
}

bool producers_decode(struct producers *producers, struct slice snapshot)
{
    if (snapshot.len < SNAPSHOT_HEADER_BYTES || load_i16(snapshot.data) != SNAPSHOT_VERSION ||
        (uint32_t)load_i32(snapshot.data + SNAPSHOT_AT_CRC) !=
            crc32c(slice_skip(snapshot, SNAPSHOT_AT_COUNT)) ||
        (int64_t)load_i32(snapshot.data + SNAPSHOT_AT_COUNT) * PRODUCER_ENTRY_BYTES !=
            (int64_t)snapshot.len - SNAPSHOT_HEADER_BYTES)
        return false;
    for (size_t at = SNAPSHOT_HEADER_BYTES; at < snapshot.len; at += PRODUCER_ENTRY_BYTES)
        decode_entry(producers, snapshot.data + at);
    return true;
}

void producers_free(struct producers *producers)
{
    MAP_EACH (producer, &producers->by_id, struct producer)
        free(producer);
    map_free(&producers->by_id);
}
