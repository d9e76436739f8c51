#include "wire/downconvert.h"

#include "wire/compress.h"
#include "wire/legacy.h"
#include "wire/record.h"

enum {
    /* A larger batch is split over several wrappers, which bounds the memory that it takes. */
    WRAPPER_PLAIN_BYTES = 4 * 1024 * 1024
};

struct conversion {
    int8_t magic;
    int64_t fetch_offset;
    struct buf *out;
    size_t start;
    size_t max_bytes;
    bool full;
};

/* The messages that wait to be compressed into one. */
struct wrapper {
    struct buf messages;
    int64_t first_offset;
    int64_t last_offset;
    int64_t max_timestamp;
};

static void append_bytes(struct buf *out, struct slice bytes)
{
    store_i32(buf_extend(out, sizeof(int32_t)), bytes.data ? (int32_t)bytes.len : -1);
    buf_append(out, bytes.data, bytes.len);
}

static void append_message(struct buf *out, int8_t magic, unsigned attributes,
                           const struct record *record)
{
    size_t start = out->len;
    char *message = buf_extend(out, legacy_key_at(magic));
    store_i64(message + BATCH_AT_BASE_OFFSET, record->offset);
    message[BATCH_AT_MAGIC] = magic;
    message[LEGACY_AT_ATTRIBUTES] = (char)attributes;
    if (magic > 0)
        store_i64(message + LEGACY_AT_TIMESTAMP, record->timestamp);
    append_bytes(out, record->key);
    append_bytes(out, record->value);

    message = out->data + start;
    size_t size = out->len - start;
    store_i32(message + BATCH_AT_LENGTH, (int32_t)(size - BATCH_PREFIX_BYTES));
    store_i32(message + LEGACY_AT_CRC, (int32_t)legacy_crc((struct slice){message, size}));
}

/* Takes back the message that was added at message_at, if it does not fit. */
static void keep_if_it_fits(struct conversion *c, size_t message_at)
{
    c->full = c->out->len - c->start > c->max_bytes;
    if (c->full && message_at > c->start)
        c->out->len = message_at;
}

static void emit(struct conversion *c, unsigned attributes, const struct record *record)
{
    size_t message_at = c->out->len;
    append_message(c->out, c->magic, attributes, record);
    keep_if_it_fits(c, message_at);
}

static void wrapper_add(struct wrapper *wrapper, int8_t magic, unsigned attributes,
                        struct record record)
{
    if (wrapper->messages.len == 0) {
        wrapper->first_offset = record.offset;
        wrapper->max_timestamp = NO_TIMESTAMP;
    }
    wrapper->last_offset = record.offset;
    wrapper->max_timestamp = max_i64(wrapper->max_timestamp, record.timestamp);
    if (magic > 0)
        record.offset -= wrapper->first_offset;
    append_message(&wrapper->messages, magic, attributes, &record);
}

static void wrapper_emit(struct wrapper *wrapper, struct conversion *c, enum codec codec,
                         unsigned attributes)
{
    struct buf compressed = {0};
    compress_append(codec, CODEC_DEFAULT_LEVEL, c->magic, buf_slice(&wrapper->messages),
                    &compressed);
    struct record record = {
        .offset = wrapper->last_offset,
        .timestamp = wrapper->max_timestamp,
        .value = buf_slice(&compressed),
    };
    emit(c, attributes | codec, &record);
    buf_free(&compressed);
    wrapper->messages.len = 0;
}

static bool convert_records(struct conversion *c, const struct batch_header *header,
                            struct slice batch)
{
    unsigned attributes = c->magic > 0 && header->log_append_time ? BATCH_LOG_APPEND_TIME : 0;
    struct wrapper wrapper = {0};
    struct record_reader reader;
    struct record record;
    record_reader_open(&reader, batch, RECORDS_MAX_BYTES);
    while (!c->full && record_reader_next(&reader, &record)) {
        if (record.offset < c->fetch_offset)
            continue;
        if (header->codec == CODEC_NONE)
            emit(c, attributes, &record);
        else
            wrapper_add(&wrapper, c->magic, attributes, record);
        if (wrapper.messages.len >= WRAPPER_PLAIN_BYTES)
            wrapper_emit(&wrapper, c, header->codec, attributes);
    }
    bool sound = record_reader_close(&reader) == RECORDS_OK;
    if (sound && wrapper.messages.len > 0)
        wrapper_emit(&wrapper, c, header->codec, attributes);
    buf_free(&wrapper.messages);
    return sound;
}

static enum kafka_error convert_batch(struct conversion *c, const struct batch_header *header,
                                      struct slice batch)
{
    size_t batch_at = c->out->len;
    if (header->control || header->last_offset < c->fetch_offset)
        return KAFKA_NONE;
    if (header->codec == CODEC_ZSTD)
        return KAFKA_UNSUPPORTED_COMPRESSION_TYPE;
    if (header->magic <= c->magic) {
        buf_append(c->out, batch.data, batch.len);
        keep_if_it_fits(c, batch_at);
        return KAFKA_NONE;
    }
    /* New CRCs must not vouch for damaged bytes. */
    if (batch_crc_ok(batch) && convert_records(c, header, batch))
        return KAFKA_NONE;
    c->out->len = batch_at;
    return KAFKA_CORRUPT_MESSAGE;
}

enum kafka_error downconvert(struct slice batches, int8_t magic, int64_t fetch_offset,
                             size_t max_bytes, struct buf *out)
{
    INVARIANT(magic == 0 || magic == 1);
    struct conversion c = {magic, max_i64(fetch_offset, 0), out, out->len, max_bytes, false};
    enum kafka_error error = KAFKA_NONE;
    while (!error && !c.full) {
        struct batch_header header;
        enum batch_state state = batch_peek(batches, &header);
        if (state != BATCH_WHOLE) {
            error = state == BATCH_MALFORMED ? KAFKA_CORRUPT_MESSAGE : KAFKA_NONE;
            break;
        }
        error = convert_batch(&c, &header, (struct slice){batches.data, header.size});
        batches = slice_skip(batches, header.size);
    }
    return out->len > c.start ? KAFKA_NONE : error;
}
