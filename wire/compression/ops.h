/* What each compression codec provides to wire/compress.c. */
#pragma once
#include "wire/compress.h"

enum {
    DECOMPRESS_PIECE_BYTES = 64 * 1024
};

struct decompressor {
    const struct codec_ops *ops;
    struct slice input; /* What is left. */
    int8_t magic;
    bool started;
    size_t max_held_bytes;
    size_t produced_bytes;
    void *state;
};

struct codec_ops {
    void (*compress)(int level, int8_t magic, struct slice input, struct buf *out);
    size_t (*size_bound)(struct slice input);
    enum decompress_result (*read)(struct decompressor *decompressor, struct buf *out);
    void (*free_state)(void *state);
};

extern const struct codec_ops gzip_ops;
extern const struct codec_ops snappy_ops;
extern const struct codec_ops lz4_ops;
extern const struct codec_ops zstd_ops;
