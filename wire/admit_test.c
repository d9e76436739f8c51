#include "wire/admit.h"

#include "wire/base/unit_testing.h"
#include "wire/batch_builder.h"
#include "wire/legacy.h"
#include "wire/samples_testing.h"

/* In the uncompressed sample of format 2. */
enum {
    AT_FIRST_RECORD = BATCH_HEADER_BYTES,
    AT_FIRST_OFFSET_DELTA = AT_FIRST_RECORD + 3,
    AT_FIRST_KEY_LENGTH = AT_FIRST_RECORD + 4,
    AT_FIRST_HEADER_COUNT = AT_FIRST_RECORD + 12,
};

struct trial {
    struct admit_rules rules;
    struct buf input;
    struct arena arena;
    struct admission result;
};

static struct trial begin(int8_t magic, enum codec codec)
{
    struct admit_rules rules = {
        .produce_version = magic == BATCH_MAGIC ? 11 : 2,
        .max_message_bytes = 1048588,
        .keep_codec = true,
        .codec_level = CODEC_DEFAULT_LEVEL,
        .now_ms = 2000,
        .timestamp_before_max_ms = INT64_MAX,
        .timestamp_after_max_ms = INT64_MAX,
    };
    return (struct trial){.rules = rules, .input = sample_bytes(magic, codec)};
}

static enum kafka_error admit(struct trial *t)
{
    blob_unref(t->result.batch.owner);
    t->result = admit_records(t->input.data, t->input.len, &t->rules, &t->arena);
    INVARIANT(t->result.error ? t->result.message.len && !t->result.batch.data
                              : t->result.batch.size >= BATCH_HEADER_BYTES);
    return t->result.error;
}

static void end(struct trial *t)
{
    blob_unref(t->result.batch.owner);
    arena_free(&t->arena);
    buf_free(&t->input);
}

static void end_refused(struct trial *t, enum kafka_error error)
{
    ck_assert_str_eq(kafka_error_name(admit(t)), kafka_error_name(error));
    end(t);
}

static struct batch_header end_admitted(struct trial *t, const char *records)
{
    ck_assert_msg(!admit(t), "%.*s", SLICE_ARGS(t->result.message));
    struct batch_header header;
    assert_records(batch_bytes(t->result.batch), records);
    ck_assert_int_eq(batch_peek(batch_bytes(t->result.batch), &header), BATCH_WHOLE);
    ck_assert(header.magic == BATCH_MAGIC && header.size == t->result.batch.size);
    end(t);
    return header;
}

static void replace_input(struct trial *t, struct batch_builder *builder)
{
    struct batch batch = batch_builder_finish(builder);
    buf_free(&t->input);
    t->input = exact_copy(batch_bytes(batch));
    blob_unref(batch.owner);
}

UNIT_TEST(a_sound_batch_is_neither_copied_nor_changed)
{
    for (enum codec codec = CODEC_NONE; codec <= CODEC_ZSTD; codec++) {
        struct trial t = begin(2, codec);
        struct buf sent = sample_bytes(2, codec);
        ck_assert(!admit(&t) && !t.result.batch.owner && t.result.batch.data == t.input.data);
        assert_same_bytes(batch_bytes(t.result.batch), buf_slice(&sent));
        buf_free(&sent);
        end(&t);
    }
}

UNIT_TEST(every_format_and_codec_becomes_format_2_in_the_topics_codec)
{
    for (const struct sample *s = samples; s < samples + SAMPLE_COUNT; s++) {
        struct trial t = begin(s->magic, s->codec);
        ck_assert_int_eq(end_admitted(&t, sample_records(s->magic)).codec, s->codec);
        for (enum codec codec = CODEC_NONE; codec <= CODEC_ZSTD; codec++) {
            t = begin(s->magic, s->codec);
            t.rules.keep_codec = false;
            t.rules.codec = codec;
            struct batch_header header = end_admitted(&t, sample_records(s->magic));
            ck_assert(header.codec == codec && header.last_offset == 2);
            ck_assert_int_eq(header.max_timestamp, s->magic ? 3000 : NO_TIMESTAMP);
        }
    }
}

UNIT_TEST(recompression_keeps_the_producer_and_its_sequence)
{
    struct trial t = begin(2, CODEC_GZIP);
    store_i64(t.input.data + BATCH_AT_PRODUCER_ID, 7);
    store_i16(t.input.data + BATCH_AT_PRODUCER_EPOCH, 8);
    store_i32(t.input.data + BATCH_AT_BASE_SEQUENCE, 9);
    reseal(&t.input);
    t.rules.keep_codec = false;
    struct batch_header header = end_admitted(&t, sample_records(2));
    ck_assert(header.producer_id == 7 && header.producer_epoch == 8 && header.base_sequence == 9);
}

UNIT_TEST(each_bad_field_gets_kafkas_error)
{
    const struct {
        size_t at;
        char byte;
        enum kafka_error error;
    } cases[] = {
        {BATCH_AT_BASE_OFFSET + 7, 1, KAFKA_INVALID_RECORD},
        {BATCH_AT_LENGTH + 3, 13, KAFKA_CORRUPT_MESSAGE},
        {BATCH_AT_LENGTH + 3, 90, KAFKA_INVALID_RECORD},
        {BATCH_AT_MAGIC, 3, KAFKA_CORRUPT_MESSAGE},
        {BATCH_AT_MAGIC, 1, KAFKA_INVALID_RECORD},
        {BATCH_AT_ATTRIBUTES + 1, BATCH_CONTROL, KAFKA_INVALID_RECORD},
        {BATCH_AT_ATTRIBUTES + 1, CODEC_GZIP, KAFKA_UNKNOWN_SERVER_ERROR},
        {BATCH_AT_ATTRIBUTES + 1, CODEC_ZSTD + 1, KAFKA_UNKNOWN_SERVER_ERROR},
        {BATCH_AT_LAST_OFFSET_DELTA + 3, 3, KAFKA_INVALID_RECORD},
        {BATCH_AT_PRODUCER_ID, 0, KAFKA_INVALID_RECORD},
        {BATCH_AT_RECORD_COUNT + 3, 0, KAFKA_INVALID_RECORD},
        {AT_FIRST_RECORD, 0x7e, KAFKA_INVALID_RECORD},
        {AT_FIRST_RECORD, 0x01, KAFKA_INVALID_RECORD},
        {AT_FIRST_KEY_LENGTH, 0x7e, KAFKA_INVALID_RECORD},
        {AT_FIRST_HEADER_COUNT, 0x01, KAFKA_INVALID_RECORD},
        {AT_FIRST_HEADER_COUNT, 0x02, KAFKA_INVALID_RECORD},
        {AT_FIRST_HEADER_COUNT + 1, 0x01, KAFKA_INVALID_RECORD},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct trial t = begin(2, CODEC_NONE);
        t.input.data[cases[i].at] = cases[i].byte;
        reseal(&t.input);
        ck_assert_msg(admit(&t) == cases[i].error, "case %zu gave %d", i, t.result.error);
        end(&t);
    }
}

UNIT_TEST(the_count_must_match_the_records)
{
    for (enum codec codec = CODEC_NONE; codec <= CODEC_ZSTD; codec++) {
        for (int32_t count = 2; count <= 4; count += 2) {
            struct trial t = begin(2, codec);
            store_i32(t.input.data + BATCH_AT_RECORD_COUNT, count);
            store_i32(t.input.data + BATCH_AT_LAST_OFFSET_DELTA, count - 1);
            reseal(&t.input);
            end_refused(&t, KAFKA_INVALID_RECORD);
        }
    }
}

UNIT_TEST(a_changed_last_byte_fails_the_crc)
{
    for (const struct sample *s = samples; s < samples + SAMPLE_COUNT; s++) {
        struct trial t = begin(s->magic, s->codec);
        t.input.data[t.input.len - 1] ^= 1;
        end_refused(&t, KAFKA_CORRUPT_MESSAGE);
    }
}

UNIT_TEST(a_wrapped_message_has_its_own_crc_checked)
{
    struct buf inner = sample_bytes(0, CODEC_NONE);
    inner.data[inner.len - 5] ^= 1;
    struct trial t = begin(0, CODEC_GZIP);
    size_t value_at = t.input.len = legacy_min_size(0);
    compress_append(CODEC_GZIP, 1, 0, buf_slice(&inner), &t.input);
    store_i32(t.input.data + value_at - sizeof(int32_t), (int32_t)(t.input.len - value_at));
    store_i32(t.input.data + BATCH_AT_LENGTH, (int32_t)(t.input.len - BATCH_PREFIX_BYTES));
    reseal(&t.input);
    end_refused(&t, KAFKA_CORRUPT_MESSAGE);
    buf_free(&inner);
}

UNIT_TEST(a_request_carries_one_whole_batch_that_its_version_allows)
{
    struct trial t = begin(2, CODEC_ZSTD);
    t.rules.produce_version = 6;
    end_refused(&t, KAFKA_UNSUPPORTED_COMPRESSION_TYPE);

    t = begin(2, CODEC_NONE);
    buf_free(&t.input);
    end_refused(&t, KAFKA_INVALID_RECORD);

    struct buf second = sample_bytes(2, CODEC_NONE);
    t = begin(2, CODEC_NONE);
    buf_append(&t.input, second.data, second.len);
    end_refused(&t, KAFKA_INVALID_RECORD);

    t = begin(2, CODEC_NONE);
    buf_append(&t.input, second.data, second.len - 1);
    end_admitted(&t, sample_records(2));
    buf_free(&second);
}

UNIT_TEST(the_size_limit_is_exact_and_holds_after_conversion)
{
    struct trial t = begin(2, CODEC_NONE);
    t.rules.max_message_bytes = (int32_t)t.input.len;
    ck_assert(!admit(&t));
    t.rules.max_message_bytes--;
    ck_assert_int_eq(admit(&t), KAFKA_MESSAGE_TOO_LARGE);
    t.rules.max_message_bytes++;
    t.rules.keep_codec = false;
    t.rules.codec = CODEC_GZIP;
    end_refused(&t, KAFKA_MESSAGE_TOO_LARGE);
}

UNIT_TEST(a_small_batch_that_expands_enormously_is_slow_and_refused)
{
    static char zeroes[1024 * 1024];
    struct batch_builder builder;
    batch_builder_begin(&builder, NULL);
    builder.header.codec = CODEC_ZSTD;
    for (int i = 0; i < 129; i++)
        batch_builder_append(&builder, 0, SLICE_NULL, SLICE_OF(zeroes));
    struct trial t = begin(2, CODEC_ZSTD);
    ck_assert(admit_effort(buf_slice(&t.input), &t.rules) < ADMIT_SLOW_EFFORT);
    replace_input(&t, &builder);
    ck_assert(t.input.len < 20000 &&
              admit_effort(buf_slice(&t.input), &t.rules) >= ADMIT_SLOW_EFFORT);
    end_refused(&t, KAFKA_MESSAGE_TOO_LARGE);
}

UNIT_TEST(a_compacted_topic_names_the_records_without_a_key)
{
    struct trial t = begin(2, CODEC_SNAPPY);
    t.rules.keys_required = true;
    ck_assert_int_eq(admit(&t), KAFKA_INVALID_RECORD);
    ck_assert(t.result.faults_count == 1 && t.result.faults[0].index == 1);

    struct batch_builder builder;
    batch_builder_begin(&builder, NULL);
    for (int i = 0; i < 5000; i++)
        batch_builder_append(&builder, 0, SLICE_NULL, SLICE_NULL);
    replace_input(&t, &builder);
    ck_assert_int_eq(admit(&t), KAFKA_INVALID_RECORD);
    ck_assert(t.result.faults_count == 1000 && t.result.faults[999].index == 999);
    end(&t);
}

UNIT_TEST(timestamp_limits_are_exact)
{
    struct trial t = begin(2, CODEC_NONE);
    t.rules.timestamp_before_max_ms = 1100;
    t.rules.timestamp_after_max_ms = 1000;
    ck_assert(!admit(&t));
    t.rules.now_ms++;
    ck_assert(admit(&t) == KAFKA_INVALID_TIMESTAMP && t.result.faults[0].index == 2);
    t.rules.now_ms -= 2;
    ck_assert(admit(&t) == KAFKA_INVALID_TIMESTAMP && t.result.faults[0].index == 1);
    end(&t);
}

UNIT_TEST(log_append_time_is_the_brokers_to_set)
{
    for (int8_t magic = 1; magic <= 2; magic++) {
        struct trial t = begin(magic, CODEC_LZ4);
        t.rules.log_append_time = true;
        t.rules.timestamp_before_max_ms = 0;
        end_admitted(&t, magic == 1 ? "0@2000 k=first+0;1@2000 -=+0;2@2000 gone=-+0;"
                                    : "0@2000 k=first+2;1@2000 -=+0;2@2000 gone=-+0;");
    }
    struct trial t = begin(2, CODEC_NONE);
    t.input.data[BATCH_AT_ATTRIBUTES + 1] = BATCH_LOG_APPEND_TIME;
    store_i64(t.input.data + BATCH_AT_MAX_TIMESTAMP, 5);
    reseal(&t.input);
    t.rules.log_append_time = true;
    ck_assert_int_eq(admit(&t), KAFKA_INVALID_TIMESTAMP);
    t.rules.log_append_time = false;
    ck_assert_int_eq(end_admitted(&t, sample_records(2)).max_timestamp, 3000);
}

UNIT_TEST(wrong_offset_deltas_are_renumbered)
{
    struct trial t = begin(2, CODEC_NONE);
    t.input.data[AT_FIRST_OFFSET_DELTA] = 0x10;
    reseal(&t.input);
    end_admitted(&t, sample_records(2));
}

static bool consumers_can_read(struct batch batch)
{
    struct record_reader reader;
    struct record record;
    int64_t next_offset = 0;
    record_reader_open(&reader, batch_bytes(batch), RECORDS_MAX_BYTES);
    while (record_reader_next(&reader, &record) && record.offset == next_offset)
        next_offset++;
    return record_reader_close(&reader) == RECORDS_OK && batch_crc_ok(batch_bytes(batch)) &&
           next_offset > 0 && next_offset == reader.header.last_offset + 1;
}

UNIT_TEST(whatever_byte_changes_what_is_admitted_can_be_read)
{
    const uint8_t flips[] = {0x01, 0x02, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80, 0xff};
    for (const struct sample *s = samples; s < samples + SAMPLE_COUNT; s++) {
        for (size_t i = 0; i < strlen(s->hex) / 2 * COUNT_OF(flips); i++) {
            struct trial t = begin(s->magic, s->codec);
            ((uint8_t *)t.input.data)[i / COUNT_OF(flips)] ^= flips[i % COUNT_OF(flips)];
            reseal(&t.input);
            (void)admit_effort(buf_slice(&t.input), &t.rules);
            if (!admit(&t) && !consumers_can_read(t.result.batch))
                ck_abort_msg("format %d, codec %d, change %zu", s->magic, s->codec, i);
            end(&t);
        }
    }
}
