#include "wire/compression/ops.h"

/* NULL for no codec, or an unknown one. */
static const struct codec_ops *ops_of(enum codec codec)
{
    static const struct codec_ops *const ops[] = {
        [CODEC_GZIP] = &gzip_ops,
        [CODEC_SNAPPY] = &snappy_ops,
        [CODEC_LZ4] = &lz4_ops,
        [CODEC_ZSTD] = &zstd_ops,
    };
    return codec <= CODEC_ZSTD ? ops[codec] : NULL;
}

void compress_append(enum codec codec, int level, int8_t magic, struct slice input, struct buf *out)
{
    const struct codec_ops *ops = ops_of(codec);
    INVARIANT(ops && input.len <= INT32_MAX);
    ops->compress(level, magic, input, out);
}

size_t decompressed_size_bound(enum codec codec, struct slice input)
{
    const struct codec_ops *ops = ops_of(codec);
    return ops ? ops->size_bound(input) : input.len;
}

struct decompressor *decompressor_new(enum codec codec, int8_t magic, struct slice input)
{
    struct decompressor *decompressor = NEW(struct decompressor);
    *decompressor = (struct decompressor){
        .ops = ops_of(codec), .input = input, .magic = magic, .max_held_bytes = SIZE_MAX};
    return decompressor;
}

void decompressor_limit(struct decompressor *decompressor, size_t max_held_bytes)
{
    decompressor->max_held_bytes = max_held_bytes;
}

enum decompress_result decompressor_read(struct decompressor *decompressor, struct buf *out)
{
    if (!decompressor->ops)
        return DECOMPRESS_FAILED;
    size_t before = out->len;
    enum decompress_result result = decompressor->ops->read(decompressor, out);
    decompressor->produced_bytes += out->len - before;
    decompressor->started = true;
    return result;
}

void decompressor_free(struct decompressor *decompressor)
{
    if (decompressor && decompressor->state)
        decompressor->ops->free_state(decompressor->state);
    free(decompressor);
}
