/* Record batches of every format and codec: admitting, reading and converting them. */
#include "integration-tests/fuzz/fuzz.h"
#include "wire/admit.h"
#include "wire/batch_builder.h"
#include "wire/downconvert.h"
#include "wire/marker.h"
#include "wire/samples_testing.h"

enum {
    LIMIT_BYTES = 1024 * 1024,
    RULE_BITS = 5
};

/* Returns how many records it has, or -1 if it is faulty. */
static int64_t count_records(struct slice batch, size_t max_bytes)
{
    struct record_reader reader;
    int64_t count = 0;
    record_reader_open(&reader, batch, max_bytes);
    for (struct record record; record_reader_next(&reader, &record); count++) {
        fuzz_touch(record.key);
        fuzz_touch(record.value);
        fuzz_touch(record.headers);
    }
    return record_reader_close(&reader) == RECORDS_OK ? count : -1;
}

/* What is admitted is one sound batch that consumers can read. */
static void admit(struct slice input, unsigned choices)
{
    struct admit_rules rules = {
        .produce_version = choices & 1 ? 2 : 11,
        .max_message_bytes = LIMIT_BYTES,
        .keep_codec = !(choices & 2),
        .codec = (enum codec)(input.len % (CODEC_ZSTD + 1)),
        .codec_level = CODEC_DEFAULT_LEVEL,
        .log_append_time = choices & 4,
        .now_ms = 2000,
        .timestamp_before_max_ms = choices & 8 ? 1500 : INT64_MAX,
        .timestamp_after_max_ms = choices & 8 ? 1500 : INT64_MAX,
        .keys_required = choices & 16,
    };
    struct buf copy = exact_copy(input);
    struct arena arena = {0};
    admit_effort(input, &rules);
    struct admission admission = admit_records(copy.data, copy.len, &rules, &arena);
    if (!admission.error) {
        struct slice batch = batch_bytes(admission.batch);
        struct batch_header header;
        INVARIANT(batch_peek(batch, &header) == BATCH_WHOLE && header.size == batch.len);
        INVARIANT(header.magic == BATCH_MAGIC && !header.control && batch_crc_ok(batch));
        INVARIANT(count_records(batch, RECORDS_MAX_BYTES) == header.record_count);
        INVARIANT(header.last_offset - header.base_offset + 1 == header.record_count);
        blob_unref(admission.batch.owner);
    }
    arena_free(&arena);
    buf_free(&copy);
}

static void run(struct slice input)
{
    admit(input, 0);
    admit(input, crc32c(input) % (1U << RULE_BITS));

    struct batch_header header;
    for (struct slice rest = input; batch_peek(rest, &header) == BATCH_WHOLE;
         rest = slice_skip(rest, header.size)) {
        struct slice batch = {rest.data, header.size};
        batch_crc_ok(batch);
        batch_last_sequence(&header);
        count_records(batch, LIMIT_BYTES);
        marker_read(batch, &(struct marker){0});
    }

    struct buf converted = {0};
    downconvert(input, (int8_t)(input.len % 2), 0, LIMIT_BYTES, &converted);
    struct slice rest = buf_slice(&converted);
    for (; batch_peek(rest, &header) == BATCH_WHOLE; rest = slice_skip(rest, header.size))
        /* A message that needs no conversion is passed on as it is, damage included. */
        INVARIANT(batch_crc_ok((struct slice){rest.data, header.size}) ||
                  memmem(input.data, input.len, rest.data, header.size));
    buf_free(&converted);
}

/* Changed records behind a codec are reached only if they are compressed afterwards. */
static void compress_records(struct buf *input)
{
    enum codec codec = (enum codec)(CODEC_GZIP + fuzz_below(CODEC_ZSTD));
    struct buf result = {0};
    buf_append(&result, input->data, BATCH_HEADER_BYTES);
    result.data[BATCH_AT_ATTRIBUTES + 1] |= (char)codec;
    compress_append(codec, CODEC_DEFAULT_LEVEL, BATCH_MAGIC,
                    slice_skip(buf_slice(input), BATCH_HEADER_BYTES), &result);
    buf_free(input);
    *input = result;
}

static void mutate(struct buf *input)
{
    fuzz_mutate_bytes(input);
    if (input->len <= BATCH_PREFIX_BYTES || fuzz_one_in(20))
        return;
    if (input->len > BATCH_HEADER_BYTES && input->data[BATCH_AT_MAGIC] == BATCH_MAGIC &&
        !(input->data[BATCH_AT_ATTRIBUTES + 1] & BATCH_CODEC_MASK) && fuzz_one_in(5))
        compress_records(input);
    if (!fuzz_one_in(4))
        store_i32(input->data + BATCH_AT_LENGTH, (int32_t)(input->len - BATCH_PREFIX_BYTES));
    reseal(input);
}

FUZZ_TARGET("batches", run, .mutate = mutate)
