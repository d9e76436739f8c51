#include "wire/downconvert.h"

#include "wire/base/unit_testing.h"
#include "wire/samples_testing.h"

/* Consumes stored. */
static void assert_converts(struct buf stored, int8_t magic, int64_t offset, size_t max_bytes,
                            enum kafka_error error, const char *records)
{
    struct buf out = {0};
    ck_assert_int_eq(downconvert(buf_slice(&stored), magic, offset, max_bytes, &out), error);
    assert_records(buf_slice(&out), records);
    buf_free(&out);
    buf_free(&stored);
}

/* Consumes both. */
static struct buf joined(struct buf first, struct buf second)
{
    buf_append(&first, second.data, second.len);
    buf_free(&second);
    return first;
}

UNIT_TEST(writes_the_same_messages_as_kafka)
{
    for (int8_t magic = 0; magic <= 1; magic++) {
        struct buf stored = sample_bytes(2, CODEC_NONE);
        struct buf expected = sample_bytes(magic, CODEC_NONE);
        struct buf out = {0};
        ck_assert(!downconvert(buf_slice(&stored), magic, 0, SIZE_MAX, &out));
        assert_same_bytes(buf_slice(&out), buf_slice(&expected));
        buf_free(&out);
        buf_free(&expected);
        buf_free(&stored);
    }
}

UNIT_TEST(every_older_codec_is_kept)
{
    for (const struct sample *s = samples; s < samples + SAMPLE_COUNT; s++) {
        for (int8_t magic = 0; magic <= s->magic && magic <= 1 && s->codec != CODEC_ZSTD; magic++) {
            struct buf stored = bytes_from_hex(s->hex);
            struct buf out = {0};
            struct batch_header header;
            ck_assert(!downconvert(buf_slice(&stored), magic, 0, SIZE_MAX, &out));
            ck_assert_int_eq(batch_peek(buf_slice(&out), &header), BATCH_WHOLE);
            ck_assert(header.magic == magic && header.codec == s->codec);
            assert_records(buf_slice(&out), sample_records(magic));
            buf_free(&out);
            buf_free(&stored);
        }
    }
}

UNIT_TEST(starts_at_the_fetch_offset)
{
    for (enum codec codec = CODEC_NONE; codec <= CODEC_GZIP; codec++) {
        struct buf stored = sample_bytes(2, codec);
        batch_assign(stored.data, 40, 0);
        assert_converts(stored, 1, 41, SIZE_MAX, KAFKA_NONE, "41@3000 -=+0;42@900 gone=-+0;");
    }
}

UNIT_TEST(stops_at_the_size_limit_but_always_makes_progress)
{
    assert_converts(sample_bytes(2, CODEC_NONE), 0, 0, 1, KAFKA_NONE, "0@-1 k=first+0;");
    assert_converts(sample_bytes(2, CODEC_NONE), 0, 0, 57, KAFKA_NONE, "0@-1 k=first+0;");
    assert_converts(sample_bytes(2, CODEC_NONE), 0, 0, 58, KAFKA_NONE, "0@-1 k=first+0;1@-1 -=+0;");
}

UNIT_TEST(zstd_is_an_error_only_once_it_comes_first)
{
    assert_converts(sample_bytes(2, CODEC_ZSTD), 1, 0, SIZE_MAX, KAFKA_UNSUPPORTED_COMPRESSION_TYPE,
                    "");
    assert_converts(joined(sample_bytes(2, CODEC_LZ4), sample_bytes(2, CODEC_ZSTD)), 1, 0, SIZE_MAX,
                    KAFKA_NONE, sample_records(1));
}

UNIT_TEST(damage_does_not_get_a_fresh_crc)
{
    struct buf stored = sample_bytes(2, CODEC_NONE);
    *(char *)memmem(stored.data, stored.len, "first", 5) = 'w';
    assert_converts(stored, 1, 0, SIZE_MAX, KAFKA_CORRUPT_MESSAGE, "");
}

UNIT_TEST(leaves_out_control_batches_and_a_cut_tail)
{
    struct buf control = sample_bytes(2, CODEC_NONE);
    control.data[BATCH_AT_ATTRIBUTES + 1] = BATCH_CONTROL;
    reseal(&control);
    struct buf stored =
        joined(joined(control, sample_bytes(2, CODEC_NONE)), sample_bytes(2, CODEC_NONE));
    stored.len--;
    assert_converts(stored, 1, 0, SIZE_MAX, KAFKA_NONE, sample_records(1));
}
