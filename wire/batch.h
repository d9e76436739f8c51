/* A record batch of format 2, and the fields of its header. */
#pragma once
#include "wire/base/blob.h"
#include "wire/base/bytes.h"

enum codec {
    CODEC_NONE,
    CODEC_GZIP,
    CODEC_SNAPPY,
    CODEC_LZ4,
    CODEC_ZSTD,
};

/* A view of one whole batch. Whoever keeps it takes a reference to owner. */
struct batch {
    struct blob *owner;
    char *data;
    size_t size;
};
