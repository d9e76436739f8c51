#include "wire/batch_builder.h"

#include "wire/varint.h"

void batch_builder_begin(struct batch_builder *builder, const struct batch_header *like)
{
    *builder = (struct batch_builder){
        .header = like ? *like : batch_header_defaults,
        .codec_level = CODEC_DEFAULT_LEVEL,
    };
    builder->header.record_count = 0;
}

static void note_first_record(struct batch_header *header, const struct record *record)
{
    if (header->magic < BATCH_MAGIC)
        header->base_offset = record->offset;
    bool has_horizon = header->delete_horizon_ms != NO_TIMESTAMP;
    header->base_timestamp = has_horizon ? header->delete_horizon_ms : record->timestamp;
    if (!header->log_append_time)
        header->max_timestamp = NO_TIMESTAMP;
}

static uint64_t length_code(struct slice bytes)
{
    return zigzag(bytes.data ? (int64_t)bytes.len : -1);
}

void batch_builder_add(struct batch_builder *builder, const struct record *record)
{
    struct batch_header *header = &builder->header;
    if (header->record_count++ == 0)
        note_first_record(header, record);
    header->last_offset = max_i64(header->last_offset, record->offset);
    if (!header->log_append_time)
        header->max_timestamp = max_i64(header->max_timestamp, record->timestamp);

    /* The differences wrap, as do the sums that undo them. */
    uint64_t timestamp =
        zigzag((int64_t)((uint64_t)record->timestamp - (uint64_t)header->base_timestamp));
    uint64_t offset = zigzag((int32_t)((uint64_t)record->offset - (uint64_t)header->base_offset));
    uint64_t key = length_code(record->key);
    uint64_t value = length_code(record->value);
    uint64_t header_count = zigzag(record->header_count);
    size_t len = 1 + varint_size(timestamp) + varint_size(offset) + varint_size(key) +
                 record->key.len + varint_size(value) + record->value.len +
                 varint_size(header_count) + record->headers.len;

    struct buf *out = &builder->records;
    varint_append(out, zigzag((int64_t)len));
    *buf_extend(out, 1) = 0; /* Attributes. */
    varint_append(out, timestamp);
    varint_append(out, offset);
    varint_append(out, key);
    buf_append(out, record->key.data, record->key.len);
    varint_append(out, value);
    buf_append(out, record->value.data, record->value.len);
    varint_append(out, header_count);
    buf_append(out, record->headers.data, record->headers.len);
}

void batch_builder_append(struct batch_builder *builder, int64_t timestamp, struct slice key,
                          struct slice value)
{
    const struct batch_header *header = &builder->header;
    int64_t offset = header->record_count ? header->last_offset + 1 : header->base_offset;
    struct record record = {.offset = offset, .timestamp = timestamp, .key = key, .value = value};
    batch_builder_add(builder, &record);
}

static void write_header(char *to, const struct batch_header *header)
{
    unsigned attributes = header->codec;
    attributes |= header->log_append_time ? BATCH_LOG_APPEND_TIME : 0;
    attributes |= header->transactional ? BATCH_TRANSACTIONAL : 0;
    attributes |= header->control ? BATCH_CONTROL : 0;
    attributes |= header->delete_horizon_ms != NO_TIMESTAMP ? BATCH_DELETE_HORIZON : 0;

    batch_assign(to, header->base_offset, header->leader_epoch);
    to[BATCH_AT_MAGIC] = BATCH_MAGIC;
    store_i16(to + BATCH_AT_ATTRIBUTES, (int16_t)attributes);
    store_i32(to + BATCH_AT_LAST_OFFSET_DELTA,
              (int32_t)((uint64_t)header->last_offset - (uint64_t)header->base_offset));
    store_i64(to + BATCH_AT_BASE_TIMESTAMP, header->base_timestamp);
    store_i64(to + BATCH_AT_MAX_TIMESTAMP, header->max_timestamp);
    store_i64(to + BATCH_AT_PRODUCER_ID, header->producer_id);
    store_i16(to + BATCH_AT_PRODUCER_EPOCH, header->producer_epoch);
    store_i32(to + BATCH_AT_BASE_SEQUENCE, header->base_sequence);
    store_i32(to + BATCH_AT_RECORD_COUNT, header->record_count);
}

struct batch batch_builder_finish(struct batch_builder *builder)
{
    struct batch_header *header = &builder->header;
    if (header->record_count == 0) {
        header->codec = CODEC_NONE;
        header->base_timestamp = header->delete_horizon_ms = NO_TIMESTAMP;
    }
    struct buf compressed = {0};
    struct slice records = buf_slice(&builder->records);
    if (header->codec != CODEC_NONE) {
        compress_append(header->codec, builder->codec_level, BATCH_MAGIC, records, &compressed);
        records = buf_slice(&compressed);
    }

    struct blob *blob = blob_new(BATCH_HEADER_BYTES + records.len);
    write_header(blob->bytes, header);
    memcpy(blob->bytes + BATCH_HEADER_BYTES, records.data, records.len);
    batch_seal(blob->bytes, blob->size);
    buf_free(&compressed);
    batch_builder_discard(builder);
    return (struct batch){blob, blob->bytes, blob->size};
}

void batch_builder_discard(struct batch_builder *builder)
{
    buf_free(&builder->records);
}
