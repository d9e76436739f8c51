#include "wire/base/unit_testing.h"
#include "wire/batch_builder.h"
#include "wire/samples_testing.h"

UNIT_TEST(crc32c_gives_the_standard_check_value)
{
    ck_assert_uint_eq(crc32c(SLICE("123456789")), 0xe3069283);
    ck_assert_uint_eq(crc32c(SLICE("")), 0);
}

UNIT_TEST(reads_kafkas_batches_in_every_format_and_codec)
{
    for (const struct sample *s = samples; s < samples + SAMPLE_COUNT; s++) {
        struct buf bytes = bytes_from_hex(s->hex);
        struct batch_header header;
        ck_assert_int_eq(batch_peek(buf_slice(&bytes), &header), BATCH_WHOLE);
        ck_assert_int_eq(header.magic, s->magic);
        ck_assert_int_eq(header.codec, s->codec);
        ck_assert_int_eq(header.producer_id, NO_PRODUCER_ID);
        assert_records(buf_slice(&bytes), sample_records(s->magic));
        buf_free(&bytes);
    }
}

UNIT_TEST(a_stored_wrapper_of_format_1_gives_its_messages_their_offsets)
{
    struct buf bytes = sample_bytes(1, CODEC_GZIP);
    store_i64(bytes.data + BATCH_AT_BASE_OFFSET, 42);
    assert_records(buf_slice(&bytes), "40@1000 k=first+0;41@3000 -=+0;42@900 gone=-+0;");
    buf_free(&bytes);
}

UNIT_TEST(says_where_a_batch_is_cut)
{
    struct buf bytes = sample_bytes(2, CODEC_NONE);
    for (size_t len = 0; len < bytes.len; len++) {
        struct buf cut = exact_copy((struct slice){bytes.data, len});
        struct batch_header header;
        ck_assert_int_eq(batch_peek(buf_slice(&cut), &header),
                         len < BATCH_HEADER_BYTES ? BATCH_CUT_IN_HEADER : BATCH_CUT_IN_RECORDS);
        buf_free(&cut);
    }
    buf_free(&bytes);
}

UNIT_TEST(impossible_lengths_formats_and_offsets_are_malformed)
{
    const struct {
        int64_t base_offset;
        int32_t length;
        char magic;
    } cases[] = {
        {0, -1, 2}, {0, 0, 2},   {0, 13, 0},        {0, 21, 1},         {0, 48, 2},
        {0, 89, 3}, {0, 89, -1}, {0, INT32_MAX, 2}, {INT64_MAX, 89, 2}, {INT64_MAX - 2, 89, 2},
    };
    struct buf bytes = sample_bytes(2, CODEC_NONE);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        store_i64(bytes.data + BATCH_AT_BASE_OFFSET, cases[i].base_offset);
        store_i32(bytes.data + BATCH_AT_LENGTH, cases[i].length);
        bytes.data[BATCH_AT_MAGIC] = cases[i].magic;
        struct batch_header header;
        ck_assert_msg(batch_peek(buf_slice(&bytes), &header) == BATCH_MALFORMED, "case %zu", i);
    }
    buf_free(&bytes);
}

UNIT_TEST(the_crc_covers_all_but_the_offset_and_the_leader_epoch)
{
    struct buf bytes = sample_bytes(2, CODEC_NONE);
    batch_assign(bytes.data, 77, 5);
    ck_assert(batch_crc_ok(buf_slice(&bytes)));
    for (size_t at = BATCH_AT_CRC; at < bytes.len; at++) {
        bytes.data[at] ^= 1;
        ck_assert(!batch_crc_ok(buf_slice(&bytes)));
        bytes.data[at] ^= 1;
    }
    buf_free(&bytes);
}

UNIT_TEST(sequences_wrap_to_zero)
{
    struct batch_header header = {.base_offset = 10, .last_offset = 12, .base_sequence = -1};
    ck_assert_int_eq(batch_last_sequence(&header), -1);
    header.base_sequence = INT32_MAX - 2;
    ck_assert_int_eq(batch_last_sequence(&header), INT32_MAX);
    header.base_sequence = INT32_MAX;
    ck_assert_int_eq(batch_last_sequence(&header), 1);
}

/* Keeps the records of a sample whose offsets are bits of the mask. */
static struct batch filter(int8_t magic, enum codec codec, const struct batch_header *like,
                           unsigned mask)
{
    struct buf bytes = sample_bytes(magic, codec);
    struct record_reader reader;
    struct record record;
    struct batch_builder builder;
    record_reader_open(&reader, buf_slice(&bytes), RECORDS_MAX_BYTES);
    batch_builder_begin(&builder, like ? like : &reader.header);
    while (record_reader_next(&reader, &record))
        if (mask & (1U << record.offset))
            batch_builder_add(&builder, &record);
    ck_assert_int_eq(record_reader_close(&reader), RECORDS_OK);
    buf_free(&bytes);
    return batch_builder_finish(&builder);
}

/* Consumes the batch. */
static struct batch_header check_batch(struct batch batch, const char *records)
{
    struct batch_header header;
    assert_records(batch_bytes(batch), records);
    ck_assert_int_eq(batch_peek(batch_bytes(batch), &header), BATCH_WHOLE);
    blob_unref(batch.owner);
    return header;
}

UNIT_TEST(builds_the_same_bytes_as_kafka)
{
    struct buf expected = sample_bytes(2, CODEC_NONE);
    struct batch batch = filter(2, CODEC_ZSTD, &batch_header_defaults, 07);
    assert_same_bytes(batch_bytes(batch), buf_slice(&expected));
    blob_unref(batch.owner);
    buf_free(&expected);
}

UNIT_TEST(a_thinned_batch_keeps_its_range_of_offsets_and_its_codec)
{
    struct batch_header header = check_batch(filter(2, CODEC_LZ4, NULL, 02), "1@3000 -=+0;");
    ck_assert(header.base_offset == 0 && header.last_offset == 2 && header.codec == CODEC_LZ4);

    header = check_batch(filter(2, CODEC_LZ4, NULL, 0), "");
    ck_assert(header.last_offset == 2 && header.size == BATCH_HEADER_BYTES);
    ck_assert(header.codec == CODEC_NONE && header.base_timestamp == NO_TIMESTAMP);
}

UNIT_TEST(a_rebuilt_wrapper_starts_at_its_first_record)
{
    struct batch_header header = check_batch(filter(1, CODEC_SNAPPY, NULL, 02), "1@3000 -=+0;");
    ck_assert(header.magic == BATCH_MAGIC && header.base_offset == 1 && header.last_offset == 2);
}

UNIT_TEST(a_delete_horizon_leaves_the_timestamps_as_they_were)
{
    struct batch_header like = batch_header_defaults;
    like.delete_horizon_ms = 86400000;
    struct batch_header header = check_batch(filter(2, CODEC_NONE, &like, 07), sample_records(2));
    ck_assert(header.delete_horizon_ms == 86400000 && header.max_timestamp == 3000);
}

UNIT_TEST(streams_records_that_span_decompressed_pieces_and_stops_at_the_limit)
{
    static const char zeroes[200 * 1000];
    const size_t count = 40;
    for (enum codec codec = CODEC_GZIP; codec <= CODEC_ZSTD; codec++) {
        struct batch_builder builder;
        batch_builder_begin(&builder, NULL);
        builder.header.codec = codec;
        for (size_t i = 0; i < count; i++)
            batch_builder_append(&builder, 0, SLICE_NULL, (struct slice){zeroes, i * 5000});
        size_t plain_size = builder.records.len;
        struct batch batch = batch_builder_finish(&builder);

        for (size_t short_by = 0; short_by <= 1; short_by++) {
            struct record_reader reader;
            struct record record;
            size_t seen = 0;
            record_reader_open(&reader, batch_bytes(batch), plain_size - short_by);
            while (record_reader_next(&reader, &record))
                ck_assert(slice_equal(record.value, (struct slice){zeroes, seen++ * 5000}));
            ck_assert_uint_lt(reader.window.capacity, 4 * sizeof zeroes);
            ck_assert_int_eq(record_reader_close(&reader),
                             short_by ? RECORDS_TOO_LARGE : RECORDS_OK);
            ck_assert(short_by || seen == count);
        }
        blob_unref(batch.owner);
    }
}
