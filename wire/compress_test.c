#include "wire/compress.h"

#include <lz4frame.h>

#include "wire/base/unit_testing.h"
#include "wire/samples_testing.h"

/* Text that compresses to about half. */
static struct buf digits(size_t len)
{
    struct buf text = {0};
    for (uint32_t state = 1; text.len < len; state = state * 1664525 + 1013904223)
        *buf_extend(&text, 1) = (char)('0' + (state >> 29));
    return text;
}

static bool decompresses_to(enum codec codec, int8_t magic, struct slice input, struct slice text)
{
    struct buf exact = exact_copy(input);
    struct buf out = {0};
    struct decompressor *decompressor = decompressor_new(codec, magic, buf_slice(&exact));
    enum decompress_result result;
    do
        result = decompressor_read(decompressor, &out);
    while (result == DECOMPRESS_MORE);
    ck_assert_uint_le(out.len, decompressed_size_bound(codec, buf_slice(&exact)));
    bool same = result == DECOMPRESS_END && slice_equal(buf_slice(&out), text);
    decompressor_free(decompressor);
    buf_free(&out);
    buf_free(&exact);
    return same;
}

UNIT_TEST(every_codec_restores_its_input_at_any_size_and_level)
{
    const size_t sizes[] = {0, 1, 32768, 65535, 65536, 65537, 300000};
    const int levels[] = {CODEC_DEFAULT_LEVEL, 1, 9, 12};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct buf text = digits(sizes[i]);
        for (enum codec codec = CODEC_GZIP; codec <= CODEC_ZSTD; codec++) {
            struct buf packed = {0};
            compress_append(codec, levels[i % COUNT_OF(levels)], 2, buf_slice(&text), &packed);
            ck_assert_msg(decompresses_to(codec, 2, buf_slice(&packed), buf_slice(&text)),
                          "codec %d, %zu bytes", codec, text.len);
            buf_free(&packed);
        }
        buf_free(&text);
    }
}

UNIT_TEST(a_stream_that_is_cut_anywhere_is_not_taken_for_whole)
{
    struct buf text = digits(500);
    for (enum codec codec = CODEC_GZIP; codec <= CODEC_ZSTD; codec++) {
        struct buf packed = {0};
        compress_append(codec, CODEC_DEFAULT_LEVEL, 2, buf_slice(&text), &packed);
        while (packed.len-- > 0)
            ck_assert_msg(!decompresses_to(codec, 2, buf_slice(&packed), buf_slice(&text)),
                          "codec %d, cut at %zu", codec, packed.len);
        buf_free(&packed);
    }
    buf_free(&text);
}

UNIT_TEST(streams_may_follow_each_other)
{
    const enum codec codecs[] = {CODEC_GZIP, CODEC_SNAPPY, CODEC_ZSTD};
    struct buf text = digits(100000);
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        for (size_t split = 1; split < text.len; split *= 4) {
            struct buf packed = {0};
            compress_append(codecs[i], 1, 2, (struct slice){text.data, split}, &packed);
            compress_append(codecs[i], 1, 2, slice_skip(buf_slice(&text), split), &packed);
            ck_assert_msg(decompresses_to(codecs[i], 2, buf_slice(&packed), buf_slice(&text)),
                          "codec %d, split at %zu", codecs[i], split);
            buf_free(&packed);
        }
    }
    buf_free(&text);
}

UNIT_TEST(gzip_checks_its_own_crc)
{
    struct buf packed = {0};
    compress_append(CODEC_GZIP, 1, 2, SLICE("abc"), &packed);
    packed.data[packed.len - 8] ^= 1;
    ck_assert(!decompresses_to(CODEC_GZIP, 2, buf_slice(&packed), SLICE("abc")));
    buf_free(&packed);
}

UNIT_TEST(snappy_takes_a_bare_block_but_not_its_word_for_the_size)
{
    ck_assert(decompresses_to(CODEC_SNAPPY, 2, SLICE("\x03\x08xyz"), SLICE("xyz")));
    ck_assert(
        !decompresses_to(CODEC_SNAPPY, 2, SLICE("\xff\xff\xff\xff\x0f\x08xyz"), SLICE("xyz")));
}

UNIT_TEST(lz4_refuses_linked_blocks_which_java_cannot_read)
{
    struct buf text = digits(100000);
    struct buf packed = {0};
    size_t room = LZ4F_compressFrameBound(text.len, NULL);
    packed.len = LZ4F_compressFrame(buf_reserve(&packed, room), room, text.data, text.len, NULL);
    ck_assert(!LZ4F_isError(packed.len));
    ck_assert(!decompresses_to(CODEC_LZ4, 2, buf_slice(&packed), buf_slice(&text)));
    buf_free(&packed);
    buf_free(&text);
}

UNIT_TEST(lz4_has_kafkas_wrong_checksum_in_format_0_only)
{
    struct buf old = {0};
    struct buf new = {0};
    compress_append(CODEC_LZ4, CODEC_DEFAULT_LEVEL, 0, SLICE("abc"), &old);
    compress_append(CODEC_LZ4, CODEC_DEFAULT_LEVEL, 1, SLICE("abc"), &new);
    ck_assert(slice_starts_with(buf_slice(&old), SLICE("\x04\x22\x4d\x18\x60\x40\x1a")));
    ck_assert(slice_starts_with(buf_slice(&new), SLICE("\x04\x22\x4d\x18\x60\x40\x82")));
    ck_assert(decompresses_to(CODEC_LZ4, 0, buf_slice(&old), SLICE("abc")));
    ck_assert(decompresses_to(CODEC_LZ4, 0, buf_slice(&new), SLICE("abc")));
    ck_assert(!decompresses_to(CODEC_LZ4, 1, buf_slice(&old), SLICE("abc")));
    buf_free(&old);
    buf_free(&new);
}
