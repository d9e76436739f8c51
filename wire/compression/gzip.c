/* zlib deflates, as only it has Kafka's levels; ISA-L inflates, being about twice as fast. */
#define ZLIB_CONST
#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include "wire/compression/ops.h"

enum {
    GZIP_WINDOW_BITS = MAX_WBITS + 16,
    DEFAULT_MEMORY_LEVEL = 8,
    MAX_DEFLATE_RATIO = 1032,
};

static void gzip_compress(int level, int8_t magic UNUSED, struct slice input, struct buf *out)
{
    if (level < Z_NO_COMPRESSION || level > Z_BEST_COMPRESSION)
        level = Z_DEFAULT_COMPRESSION;
    z_stream stream = {.next_in = (const Bytef *)input.data, .avail_in = (uInt)input.len};
    INVARIANT(deflateInit2(&stream, level, Z_DEFLATED, GZIP_WINDOW_BITS, DEFAULT_MEMORY_LEVEL,
                           Z_DEFAULT_STRATEGY) == Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, input.len);
    stream.next_out = (Bytef *)buf_reserve(out, stream.avail_out);
    INVARIANT(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    out->len += stream.total_out;
    INVARIANT(deflateEnd(&stream) == Z_OK);
}

static size_t gzip_size_bound(struct slice input)
{
    return input.len * MAX_DEFLATE_RATIO;
}

static void begin_member(struct inflate_state *state)
{
    isal_inflate_init(state);
    state->crc_flag = ISAL_GZIP;
}

static enum decompress_result gzip_read(struct decompressor *d, struct buf *out)
{
    if (!d->started) {
        d->state = xmalloc(sizeof(struct inflate_state));
        begin_member(d->state);
    }
    struct inflate_state *state = d->state;
    state->next_in = (uint8_t *)d->input.data;
    state->avail_in = (uint32_t)d->input.len;
    state->next_out = (uint8_t *)buf_reserve(out, DECOMPRESS_PIECE_BYTES);
    state->avail_out = DECOMPRESS_PIECE_BYTES;
    if (isal_inflate(state) != ISAL_DECOMP_OK)
        return DECOMPRESS_FAILED;
    size_t taken = d->input.len - state->avail_in;
    size_t gained = DECOMPRESS_PIECE_BYTES - state->avail_out;
    d->input = slice_skip(d->input, taken);
    out->len += gained;
    if (state->block_state != ISAL_BLOCK_FINISH)
        return taken || gained ? DECOMPRESS_MORE : DECOMPRESS_FAILED;

    /* As in Java, another member may follow, and anything else is ignored. */
    if (!slice_starts_with(d->input, SLICE("\x1f\x8b")))
        return DECOMPRESS_END;
    begin_member(state);
    return DECOMPRESS_MORE;
}

const struct codec_ops gzip_ops = {gzip_compress, gzip_size_bound, gzip_read, free};
