/* Kafka's four codecs, in the framings that its clients read and write. Any thread. */
#pragma once
#include "wire/base/buf.h"
#include "wire/batch.h"

enum {
    CODEC_DEFAULT_LEVEL = INT32_MIN
};

/* Appends input to out, compressed for a batch of the format magic. level is Kafka's
 * compression.CODEC.level. */
void compress_append(enum codec codec, int level, int8_t magic, struct slice input,
                     struct buf *out);

/* No less than what input decompresses to, found without decompressing it. */
size_t decompressed_size_bound(enum codec codec, struct slice input);

/* Borrows input. codec is anything but CODEC_NONE; an unknown one fails at the first read. */
struct decompressor *decompressor_new(enum codec codec, int8_t magic, struct slice input);

enum decompress_result {
    DECOMPRESS_MORE,
    DECOMPRESS_END,
    DECOMPRESS_FAILED,
    DECOMPRESS_TOO_LARGE,
};

/* Neither a piece nor the history that the codec keeps may then exceed max_held_bytes. */
void decompressor_limit(struct decompressor *decompressor, size_t max_held_bytes);

/* Appends the next piece, which may be empty, to out. A piece is at most 64 KiB, or one snappy
 * block. Call it again only after DECOMPRESS_MORE. */
enum decompress_result decompressor_read(struct decompressor *decompressor, struct buf *out);

/* Accepts NULL. */
void decompressor_free(struct decompressor *decompressor);
