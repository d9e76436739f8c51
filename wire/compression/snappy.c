/* Either one bare block, or snappy-java's stream: a header, then blocks that each follow their
 * length. */
#include <snappy-c.h>

#include "wire/compression/ops.h"

#define STREAM_MAGIC "\x82SNAPPY\0"
#define STREAM_HEADER SLICE(STREAM_MAGIC "\0\0\0\1\0\0\0\1")

enum {
    BLOCK_BYTES = 32 * 1024,
    MAX_SNAPPY_RATIO = 22, /* Three bytes copy at most 64. */
};

static void snappy_stream_compress(int level UNUSED, int8_t magic UNUSED, struct slice input,
                                   struct buf *out)
{
    buf_append(out, STREAM_HEADER.data, STREAM_HEADER.len);
    while (input.len > 0) {
        size_t len = min_size(input.len, BLOCK_BYTES);
        size_t size = snappy_max_compressed_length(len);
        char *block = buf_reserve(out, sizeof(int32_t) + size);
        INVARIANT(snappy_compress(input.data, len, block + sizeof(int32_t), &size) == SNAPPY_OK);
        store_i32(block, (int32_t)size);
        out->len += sizeof(int32_t) + size;
        input = slice_skip(input, len);
    }
}

static size_t snappy_size_bound(struct slice input)
{
    return input.len * MAX_SNAPPY_RATIO;
}

/* Takes size bytes off the input. */
static enum decompress_result read_block(struct decompressor *d, size_t size, struct buf *out)
{
    struct slice block = {d->input.data, size};
    size_t len;
    if (size > d->input.len || snappy_uncompressed_length(block.data, size, &len) != SNAPPY_OK ||
        len > snappy_size_bound(block))
        return DECOMPRESS_FAILED;
    if (len > d->max_held_bytes)
        return DECOMPRESS_TOO_LARGE;
    if (snappy_uncompress(block.data, size, buf_reserve(out, len), &len) != SNAPPY_OK)
        return DECOMPRESS_FAILED;
    out->len += len;
    d->input = slice_skip(d->input, size);
    return d->input.len > 0 ? DECOMPRESS_MORE : DECOMPRESS_END;
}

static enum decompress_result snappy_read(struct decompressor *d, struct buf *out)
{
    /* Streams may be concatenated. */
    if (d->input.len >= STREAM_HEADER.len && slice_starts_with(d->input, SLICE(STREAM_MAGIC))) {
        d->input = slice_skip(d->input, STREAM_HEADER.len);
        return d->input.len > 0 ? DECOMPRESS_MORE : DECOMPRESS_END;
    }
    if (!d->started)
        return read_block(d, d->input.len, out);
    if (d->input.len < sizeof(uint32_t))
        return DECOMPRESS_FAILED;
    size_t size = (uint32_t)load_i32(d->input.data);
    d->input = slice_skip(d->input, sizeof(uint32_t));
    return read_block(d, size, out);
}

const struct codec_ops snappy_ops = {snappy_stream_compress, snappy_size_bound, snappy_read, free};
