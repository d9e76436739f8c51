#include "wire/batch.h"

#include <isa-l/crc.h>

#include "wire/legacy.h"

const struct batch_header batch_header_defaults = {
    .size = BATCH_HEADER_BYTES,
    .last_offset = -1,
    .base_timestamp = NO_TIMESTAMP,
    .max_timestamp = NO_TIMESTAMP,
    .delete_horizon_ms = NO_TIMESTAMP,
    .producer_id = NO_PRODUCER_ID,
    .base_sequence = -1,
    .leader_epoch = -1,
    .producer_epoch = -1,
    .magic = BATCH_MAGIC,
};

uint32_t crc32c(struct slice bytes)
{
    uint32_t crc = UINT32_MAX;
    while (bytes.len > 0) {
        size_t len = min_size(bytes.len, INT32_MAX);
        crc = crc32_iscsi((unsigned char *)bytes.data, (int)len, crc);
        bytes = slice_skip(bytes, len);
    }
    return ~crc;
}

uint32_t legacy_crc(struct slice message)
{
    struct slice covered = slice_skip(message, BATCH_AT_MAGIC);
    return crc32_gzip_refl(0, (const unsigned char *)covered.data, covered.len);
}

static void read_legacy_header(const char *bytes, int8_t magic, struct batch_header *header)
{
    uint8_t attributes = (uint8_t)bytes[LEGACY_AT_ATTRIBUTES];
    *header = batch_header_defaults;
    header->magic = magic;
    header->base_offset = header->last_offset = load_i64(bytes + BATCH_AT_BASE_OFFSET);
    header->codec = attributes & BATCH_CODEC_MASK;
    header->record_count = header->codec == CODEC_NONE ? 1 : -1;
    if (magic > 0) {
        header->base_timestamp = header->max_timestamp = load_i64(bytes + LEGACY_AT_TIMESTAMP);
        header->log_append_time = attributes & BATCH_LOG_APPEND_TIME;
    }
}

static bool read_header(const char *bytes, struct batch_header *header)
{
    uint16_t attributes = (uint16_t)load_i16(bytes + BATCH_AT_ATTRIBUTES);
    int64_t base_timestamp = load_i64(bytes + BATCH_AT_BASE_TIMESTAMP);
    *header = (struct batch_header){
        .base_offset = load_i64(bytes + BATCH_AT_BASE_OFFSET),
        .base_timestamp = base_timestamp,
        .max_timestamp = load_i64(bytes + BATCH_AT_MAX_TIMESTAMP),
        .delete_horizon_ms = attributes & BATCH_DELETE_HORIZON ? base_timestamp : NO_TIMESTAMP,
        .producer_id = load_i64(bytes + BATCH_AT_PRODUCER_ID),
        .base_sequence = load_i32(bytes + BATCH_AT_BASE_SEQUENCE),
        .leader_epoch = load_i32(bytes + BATCH_AT_LEADER_EPOCH),
        .record_count = load_i32(bytes + BATCH_AT_RECORD_COUNT),
        .producer_epoch = load_i16(bytes + BATCH_AT_PRODUCER_EPOCH),
        .magic = BATCH_MAGIC,
        .codec = attributes & BATCH_CODEC_MASK,
        .log_append_time = attributes & BATCH_LOG_APPEND_TIME,
        .transactional = attributes & BATCH_TRANSACTIONAL,
        .control = attributes & BATCH_CONTROL,
    };
    return !__builtin_add_overflow(
        header->base_offset, load_i32(bytes + BATCH_AT_LAST_OFFSET_DELTA), &header->last_offset);
}

enum batch_state batch_peek(struct slice bytes, struct batch_header *header)
{
    if (bytes.len < BATCH_PREFIX_BYTES)
        return BATCH_CUT_IN_HEADER;
    int64_t size = (int64_t)load_i32(bytes.data + BATCH_AT_LENGTH) + BATCH_PREFIX_BYTES;
    if (size < (int64_t)legacy_min_size(0) || size > INT32_MAX)
        return BATCH_MALFORMED;
    if (bytes.len <= BATCH_AT_MAGIC)
        return BATCH_CUT_IN_HEADER;

    int8_t magic = (int8_t)bytes.data[BATCH_AT_MAGIC];
    size_t min_bytes = magic == BATCH_MAGIC ? BATCH_HEADER_BYTES : legacy_min_size(magic);
    if (magic < 0 || magic > BATCH_MAGIC || (size_t)size < min_bytes)
        return BATCH_MALFORMED;
    if (bytes.len < min_bytes)
        return BATCH_CUT_IN_HEADER;

    if (magic < BATCH_MAGIC)
        read_legacy_header(bytes.data, magic, header);
    else if (!read_header(bytes.data, header))
        return BATCH_MALFORMED;
    header->size = (size_t)size;
    /* So that the offset after any batch can be computed. */
    if (header->last_offset == INT64_MAX)
        return BATCH_MALFORMED;
    return bytes.len < header->size ? BATCH_CUT_IN_RECORDS : BATCH_WHOLE;
}

bool batch_crc_ok(struct slice batch)
{
    if (batch.data[BATCH_AT_MAGIC] != BATCH_MAGIC)
        return (uint32_t)load_i32(batch.data + LEGACY_AT_CRC) == legacy_crc(batch);
    return (uint32_t)load_i32(batch.data + BATCH_AT_CRC) ==
           crc32c(slice_skip(batch, BATCH_AT_ATTRIBUTES));
}

int32_t batch_last_sequence(const struct batch_header *header)
{
    if (header->base_sequence < 0)
        return -1;
    return (int32_t)((header->base_sequence + (header->last_offset - header->base_offset)) &
                     INT32_MAX);
}

void batch_seal(char *batch, size_t size)
{
    INVARIANT(size >= BATCH_HEADER_BYTES && size <= INT32_MAX);
    store_i32(batch + BATCH_AT_LENGTH, (int32_t)(size - BATCH_PREFIX_BYTES));
    uint32_t crc = crc32c(slice_skip((struct slice){batch, size}, BATCH_AT_ATTRIBUTES));
    store_i32(batch + BATCH_AT_CRC, (int32_t)crc);
}
