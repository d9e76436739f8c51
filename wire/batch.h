/* A record batch and the fields of its header. Any thread.
 *
 * We write format 2 only. Formats 0 and 1 come from old producers and old segments; there a "batch"
 * is one message, which wraps others if it is compressed. */
#pragma once
#include "wire/base/blob.h"
#include "wire/base/bytes.h"
#include "wire/base/slice.h"

enum codec {
    CODEC_NONE,
    CODEC_GZIP,
    CODEC_SNAPPY,
    CODEC_LZ4,
    CODEC_ZSTD,
};

/* A view of one whole batch. Whoever keeps it takes a reference to owner. */
struct batch {
    struct blob *owner;
    char *data;
    size_t size;
};

static inline struct slice batch_bytes(struct batch batch)
{
    return (struct slice){batch.data, batch.size};
}

/* Where the fields of format 2 lie. Offset, length and magic lie there in every format. */
enum {
    BATCH_AT_BASE_OFFSET = 0,
    BATCH_AT_LENGTH = 8,
    BATCH_PREFIX_BYTES = 12, /* The length counts what follows these. */
    BATCH_AT_LEADER_EPOCH = 12,
    BATCH_AT_MAGIC = 16,
    BATCH_AT_CRC = 17,
    BATCH_AT_ATTRIBUTES = 21,
    BATCH_AT_LAST_OFFSET_DELTA = 23,
    BATCH_AT_BASE_TIMESTAMP = 27,
    BATCH_AT_MAX_TIMESTAMP = 35,
    BATCH_AT_PRODUCER_ID = 43,
    BATCH_AT_PRODUCER_EPOCH = 51,
    BATCH_AT_BASE_SEQUENCE = 53,
    BATCH_AT_RECORD_COUNT = 57,
    BATCH_HEADER_BYTES = 61,
};

/* The bits of the attributes. */
enum {
    BATCH_CODEC_MASK = 0x07,
    BATCH_LOG_APPEND_TIME = 0x08,
    BATCH_TRANSACTIONAL = 0x10,
    BATCH_CONTROL = 0x20,
    BATCH_DELETE_HORIZON = 0x40,
};

enum {
    BATCH_MAGIC = 2,
    NO_TIMESTAMP = -1,
    NO_PRODUCER_ID = -1,
};

/* A header of any format. What a format lacks is -1 or false. */
struct batch_header {
    size_t size; /* Of the whole batch. */
    /* A compressed batch of format 0 or 1 states only its last offset, so both hold that. */
    int64_t base_offset;
    int64_t last_offset;
    int64_t base_timestamp; /* What the records' deltas count from. */
    int64_t max_timestamp;
    int64_t delete_horizon_ms; /* -1 if none. */
    int64_t producer_id;
    int32_t base_sequence;
    int32_t leader_epoch;
    int32_t record_count;
    int16_t producer_epoch;
    int8_t magic;
    enum codec codec; /* As it was sent, so perhaps above CODEC_ZSTD. */
    bool log_append_time;
    bool transactional;
    bool control;
};

/* Of an empty, uncompressed batch of format 2 at offset 0, with no producer and no epoch. */
extern const struct batch_header batch_header_defaults;

enum batch_state {
    BATCH_WHOLE,
    BATCH_CUT_IN_RECORDS, /* *header is filled, but bytes is shorter than header->size. */
    BATCH_CUT_IN_HEADER,  /* BATCH_HEADER_BYTES, or the whole batch, are always enough. */
    BATCH_MALFORMED,      /* An impossible length, magic or range of offsets. */
};

/* Reads the header of the batch that bytes starts with. Does not check the CRC. */
enum batch_state batch_peek(struct slice bytes, struct batch_header *header);

/* batch is exactly one batch that batch_peek() found whole, of any format. */
bool batch_crc_ok(struct slice batch);

/* The sequence of the last record, which wraps to 0 after INT32_MAX; -1 if there is none. */
int32_t batch_last_sequence(const struct batch_header *header);

/* Format 2 only. These two fields lie outside the CRC. */
static inline void batch_assign(char *batch, int64_t base_offset, int32_t leader_epoch)
{
    store_i64(batch + BATCH_AT_BASE_OFFSET, base_offset);
    store_i32(batch + BATCH_AT_LEADER_EPOCH, leader_epoch);
}

/* Format 2 only. Stores the length and the CRC, after any other change. */
void batch_seal(char *batch, size_t size);

/* CRC-32C, in hardware where there is any. */
uint32_t crc32c(struct slice bytes);
