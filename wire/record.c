#include "wire/record.h"

#include "wire/compress.h"
#include "wire/legacy.h"
#include "wire/varint.h"

static bool fail(struct record_reader *reader, enum records_status status)
{
    if (reader->status == RECORDS_OK)
        reader->status = status;
    return false;
}

/* Peers choose both terms, and Kafka's sums wrap. */
static int64_t add_wrapping(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

/* Decompresses until wanted bytes are unread, or the stream ends or fails. */
static void refill(struct record_reader *reader, size_t wanted)
{
    struct buf *window = &reader->window;
    if (reader->unread.len > 0)
        memmove(window->data, reader->unread.data, reader->unread.len);
    window->len = reader->unread.len;

    while (reader->decompressor && window->len < wanted) {
        size_t before = window->len;
        enum decompress_result result = decompressor_read(reader->decompressor, window);
        size_t gained = window->len - before;
        if (result == DECOMPRESS_FAILED)
            fail(reader, RECORDS_UNDECODABLE);
        else if (result == DECOMPRESS_TOO_LARGE || gained > reader->bytes_allowed ||
                 min_size(window->len, wanted) > reader->max_held_bytes)
            fail(reader, RECORDS_TOO_LARGE);
        else
            reader->bytes_allowed -= gained;
        if (result == DECOMPRESS_END || reader->status != RECORDS_OK) {
            decompressor_free(reader->decompressor);
            reader->decompressor = NULL;
        }
    }
    reader->unread = buf_slice(window);
}

static inline bool has_unread(struct record_reader *reader, size_t wanted)
{
    if (reader->unread.len < wanted && reader->decompressor)
        refill(reader, wanted);
    return reader->unread.len >= wanted && reader->status == RECORDS_OK;
}

static void start_decompressing(struct record_reader *reader, struct slice compressed)
{
    reader->decompressor = decompressor_new(reader->header.codec, reader->header.magic, compressed);
    decompressor_limit(reader->decompressor, reader->max_held_bytes);
    reader->unread = SLICE("");
}

static inline bool take_bytes(struct slice *input, int32_t len, struct slice *bytes)
{
    *bytes = SLICE_NULL;
    if (len < 0)
        return true;
    if ((size_t)len > input->len)
        return false;
    *bytes = (struct slice){input->data, (size_t)len};
    *input = (struct slice){input->data + len, input->len - (size_t)len};
    return true;
}

/* Formats 0 and 1. */

static bool take_legacy_bytes(struct slice *input, struct slice *bytes)
{
    if (input->len < sizeof(int32_t))
        return false;
    int32_t len = load_i32(input->data);
    *input = slice_skip(*input, sizeof len);
    return take_bytes(input, len, bytes);
}

/* Takes one message off the front of *input. */
static bool take_message(struct slice *input, struct batch_header *header, struct record *record)
{
    if (batch_peek(*input, header) != BATCH_WHOLE || header->magic == BATCH_MAGIC)
        return false;
    struct slice body =
        slice_skip((struct slice){input->data, header->size}, legacy_key_at(header->magic));
    *input = slice_skip(*input, header->size);
    *record = (struct record){.offset = header->last_offset, .timestamp = header->max_timestamp};
    return take_legacy_bytes(&body, &record->key) && take_legacy_bytes(&body, &record->value) &&
           body.len == 0;
}

/* The first offset depends on the last message, so all of them are decompressed and checked. */
static bool unwrap_messages(struct record_reader *reader)
{
    struct batch_header header;
    struct record record;
    if (!take_message(&reader->unread, &header, &record) || !record.value.data)
        return fail(reader, RECORDS_MALFORMED);
    if (header.codec >= CODEC_ZSTD)
        return fail(reader, RECORDS_UNDECODABLE);
    start_decompressing(reader, record.value);
    refill(reader, SIZE_MAX);

    reader->records_left = 0;
    struct slice rest = reader->unread;
    do {
        const char *message = rest.data;
        if (!take_message(&rest, &header, &record) || header.codec != CODEC_NONE ||
            header.magic != reader->header.magic)
            return fail(reader, RECORDS_MALFORMED);
        if (!batch_crc_ok((struct slice){message, header.size}))
            return fail(reader, RECORDS_BAD_CRC);
        reader->records_left++;
    } while (rest.len > 0);

    /* Some producers leave the wrapper's offset at 0. */
    if (header.magic > 0 && reader->header.last_offset != 0)
        reader->legacy_offset_shift =
            (int64_t)((uint64_t)reader->header.last_offset - (uint64_t)record.offset);
    return true;
}

static bool next_message(struct record_reader *reader, struct record *record)
{
    struct batch_header header;
    if (!take_message(&reader->unread, &header, record))
        return false;
    record->offset = add_wrapping(record->offset, reader->legacy_offset_shift);
    return true;
}

/* Format 2. */

static inline bool take_varint_bytes(struct slice *input, struct slice *bytes)
{
    int32_t len;
    return varint_take_i32(input, &len) && take_bytes(input, len, bytes);
}

static bool headers_fill(struct slice headers, int32_t count)
{
    for (; count > 0; count--) {
        struct slice key;
        struct slice value;
        if (!take_varint_bytes(&headers, &key) || !key.data || !take_varint_bytes(&headers, &value))
            return false;
    }
    return count == 0 && headers.len == 0;
}

static bool next_record(struct record_reader *reader, struct record *record)
{
    int32_t len;
    (void)has_unread(reader, VARINT32_MAX_BYTES);
    if (!varint_take_i32(&reader->unread, &len) || len < 1 || !has_unread(reader, (size_t)len))
        return false;
    /* The first byte holds attributes, of which there are none. */
    struct slice body = {reader->unread.data + 1, (size_t)len - 1};
    reader->unread = slice_skip(reader->unread, (size_t)len);

    int64_t timestamp_delta;
    int32_t offset_delta;
    if (!varint_take_i64(&body, &timestamp_delta) || !varint_take_i32(&body, &offset_delta) ||
        !take_varint_bytes(&body, &record->key) || !take_varint_bytes(&body, &record->value) ||
        !varint_take_i32(&body, &record->header_count))
        return false;
    record->offset = add_wrapping(reader->header.base_offset, offset_delta);
    record->timestamp = add_wrapping(reader->header.base_timestamp, timestamp_delta);
    record->headers = body;
    return headers_fill(body, record->header_count);
}

void record_reader_open(struct record_reader *reader, struct slice batch, size_t max_bytes)
{
    record_reader_open_within(reader, batch, max_bytes, max_bytes);
}

void record_reader_open_within(struct record_reader *reader, struct slice batch, size_t max_bytes,
                               size_t max_held_bytes)
{
    *reader = (struct record_reader){.bytes_allowed = max_bytes, .max_held_bytes = max_held_bytes};
    struct batch_header *header = &reader->header;
    if (batch_peek(batch, header) != BATCH_WHOLE) {
        fail(reader, RECORDS_MALFORMED);
        return;
    }
    reader->unread = (struct slice){batch.data, header->size};
    reader->records_left = header->record_count;
    if (header->magic < BATCH_MAGIC) {
        if (header->codec != CODEC_NONE)
            unwrap_messages(reader);
        return;
    }
    reader->unread = slice_skip(reader->unread, BATCH_HEADER_BYTES);
    if (header->record_count < 0)
        fail(reader, RECORDS_MALFORMED);
    else if (header->codec != CODEC_NONE && (header->record_count > 0 || reader->unread.len > 0))
        start_decompressing(reader, reader->unread);
}

bool record_reader_next(struct record_reader *reader, struct record *record)
{
    if (reader->status != RECORDS_OK)
        return false;
    if (reader->records_left == 0)
        return has_unread(reader, 1) && fail(reader, RECORDS_MALFORMED);
    reader->records_left--;
    bool is_legacy = reader->header.magic < BATCH_MAGIC;
    if (!(is_legacy ? next_message(reader, record) : next_record(reader, record)))
        return fail(reader, RECORDS_MALFORMED);
    if (reader->header.log_append_time)
        record->timestamp = reader->header.max_timestamp;
    return true;
}

enum records_status record_reader_close(struct record_reader *reader)
{
    decompressor_free(reader->decompressor);
    reader->decompressor = NULL;
    buf_free(&reader->window);
    return reader->status;
}

const char *records_status_text(enum records_status status)
{
    static const char *const texts[] = {
        [RECORDS_OK] = "its records are sound",
        [RECORDS_MALFORMED] = "its records are malformed",
        [RECORDS_BAD_CRC] = "a message in it fails its CRC",
        [RECORDS_UNDECODABLE] = "its records cannot be decompressed",
        [RECORDS_TOO_LARGE] = "its records are too large once decompressed",
    };
    return texts[status];
}
