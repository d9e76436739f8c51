#define ZSTD_STATIC_LINKING_ONLY /* For ZSTD_decompressBound(), which the shared library has too. \
                                  */
#include <zstd.h>

#include "wire/compression/ops.h"

static void zstd_compress(int level, int8_t magic UNUSED, struct slice input, struct buf *out)
{
    size_t room = ZSTD_compressBound(input.len);
    size_t size = ZSTD_compress(buf_reserve(out, room), room, input.data, input.len,
                                level == CODEC_DEFAULT_LEVEL ? ZSTD_CLEVEL_DEFAULT : level);
    INVARIANT(!ZSTD_isError(size));
    out->len += size;
}

static size_t zstd_size_bound(struct slice input)
{
    unsigned long long bound = ZSTD_decompressBound(input.data, input.len);
    return bound < SIZE_MAX ? (size_t)bound : SIZE_MAX;
}

static enum decompress_result zstd_read(struct decompressor *d, struct buf *out)
{
    if (!d->started) {
        d->state = ZSTD_createDCtx();
        INVARIANT(d->state);
    }
    ZSTD_inBuffer from = {d->input.data, d->input.len, 0};
    ZSTD_outBuffer to = {buf_reserve(out, DECOMPRESS_PIECE_BYTES), DECOMPRESS_PIECE_BYTES, 0};
    size_t expected = ZSTD_decompressStream(d->state, &to, &from);
    if (ZSTD_isError(expected))
        return DECOMPRESS_FAILED;
    d->input = slice_skip(d->input, from.pos);
    out->len += to.pos;
    if (expected == 0 && d->input.len == 0)
        return DECOMPRESS_END;
    /* A frame may ask for a window of 128 MiB, which costs only as much as has been written. */
    if (d->produced_bytes > d->max_held_bytes && ZSTD_sizeof_DCtx(d->state) > d->max_held_bytes)
        return DECOMPRESS_TOO_LARGE;
    return from.pos || to.pos ? DECOMPRESS_MORE : DECOMPRESS_FAILED;
}

static void zstd_free_state(void *state)
{
    (void)ZSTD_freeDCtx(state); /* It fails only for a context in static memory. */
}

const struct codec_ops zstd_ops = {zstd_compress, zstd_size_bound, zstd_read, zstd_free_state};
