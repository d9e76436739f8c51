/* One LZ4 frame of independent blocks: Java's consumers read no other kind.
 *
 * In format 0, Kafka computed the frame header's checksum over the wrong bytes. Its readers of that
 * format ignore the checksum, and its oldest consumers insist on the wrong one. */
#include <lz4frame.h>

#include "wire/compression/ops.h"

enum {
    AT_FLAGS = 4,
    AT_BLOCK_SIZE = 5,
    FLAG_INDEPENDENT_BLOCKS = 0x20,
    FLAG_BLOCK_CHECKSUMS = 0x10,
    FLAG_DICTIONARY = 0x01,
    FORMAT_0_CHECKSUM = 0x1a, /* For the header that we write, which is always the same. */
    KAFKA_DEFAULT_LEVEL = 9,  /* Kafka takes this level to mean the fast compressor. */
    MAX_LZ4_RATIO = 255,
};

static void lz4_compress(int level, int8_t magic, struct slice input, struct buf *out)
{
    bool fast = level == CODEC_DEFAULT_LEVEL || level == KAFKA_DEFAULT_LEVEL;
    LZ4F_preferences_t preferences = {
        .frameInfo = {.blockSizeID = LZ4F_max64KB, .blockMode = LZ4F_blockIndependent},
        .compressionLevel = fast ? 0 : level,
    };
    size_t room = LZ4F_compressFrameBound(input.len, &preferences);
    char *frame = buf_reserve(out, room);
    size_t size = LZ4F_compressFrame(frame, room, input.data, input.len, &preferences);
    INVARIANT(!LZ4F_isError(size));
    if (magic == 0)
        frame[LZ4F_HEADER_SIZE_MIN - 1] = FORMAT_0_CHECKSUM;
    out->len += size;
}

/* 0 unless input starts with the whole header of a frame that Kafka accepts. */
static size_t frame_header_size(struct slice input)
{
    if (input.len < LZ4F_HEADER_SIZE_MIN || !slice_starts_with(input, SLICE("\x04\x22\x4d\x18")) ||
        (input.data[AT_FLAGS] & (FLAG_INDEPENDENT_BLOCKS | FLAG_DICTIONARY)) !=
            FLAG_INDEPENDENT_BLOCKS)
        return 0;
    size_t size = LZ4F_headerSize(input.data, input.len);
    return size <= input.len ? size : 0;
}

/* Counts the blocks, each of which is at most as large as the header says. */
static size_t lz4_size_bound(struct slice input)
{
    size_t at = frame_header_size(input);
    if (!at)
        return 0;
    size_t block_max = (size_t)256 << (2 * (((uint8_t)input.data[AT_BLOCK_SIZE] >> 4) & 7));
    size_t checksum_size = input.data[AT_FLAGS] & FLAG_BLOCK_CHECKSUMS ? sizeof(uint32_t) : 0;
    size_t bound = 0;
    while (at + sizeof(uint32_t) <= input.len) {
        uint32_t raw;
        memcpy(&raw, input.data + at, sizeof raw);
        size_t size = le32toh(raw) & INT32_MAX;
        bound += min_size(size * MAX_LZ4_RATIO, block_max);
        at += sizeof raw + size + checksum_size;
    }
    return bound;
}

static bool accepts_header(LZ4F_dctx *context, const char *header, size_t size)
{
    LZ4F_frameInfo_t info;
    LZ4F_resetDecompressionContext(context);
    return !LZ4F_isError(LZ4F_getFrameInfo(context, &info, header, &size));
}

static bool begin_frame(struct decompressor *d)
{
    size_t size = frame_header_size(d->input);
    if (!size)
        return false;
    LZ4F_dctx *context;
    INVARIANT(!LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION)));
    d->state = context;
    char header[LZ4F_HEADER_SIZE_MAX];
    memcpy(header, d->input.data, size);
    d->input = slice_skip(d->input, size);

    /* liblz4 can neither skip the checksum nor tell us the right one, but it is only a byte. */
    for (int tries = d->magic == 0 ? UINT8_MAX + 1 : 1; tries > 0; tries--) {
        if (accepts_header(context, header, size))
            return true;
        header[size - 1] = (char)((uint8_t)header[size - 1] + 1);
    }
    return false;
}

static enum decompress_result lz4_read(struct decompressor *d, struct buf *out)
{
    if (!d->started && !begin_frame(d))
        return DECOMPRESS_FAILED;
    size_t taken = d->input.len;
    size_t gained = DECOMPRESS_PIECE_BYTES;
    char *room = buf_reserve(out, gained);
    size_t expected = LZ4F_decompress(d->state, room, &gained, d->input.data, &taken, NULL);
    if (LZ4F_isError(expected))
        return DECOMPRESS_FAILED;
    d->input = slice_skip(d->input, taken);
    out->len += gained;
    if (expected == 0)
        return DECOMPRESS_END;
    return taken || gained ? DECOMPRESS_MORE : DECOMPRESS_FAILED;
}

static void lz4_free_state(void *state)
{
    (void)LZ4F_freeDecompressionContext(state); /* It only says whether the frame had ended. */
}

const struct codec_ops lz4_ops = {lz4_compress, lz4_size_bound, lz4_read, lz4_free_state};
