/* Rewrites stored batches for consumers that predate format 2. Any thread; it decompresses and
 * compresses, so it belongs on a worker. */
#pragma once
#include "wire/base/buf.h"
#include "wire/batch.h"
#include "wire/errors.h"

/* The newest format that a version of Fetch can carry. */
static inline int8_t fetch_version_magic(int16_t version)
{
    if (version < 2)
        return 0;
    return version < 4 ? 1 : BATCH_MAGIC;
}

/* Appends batches to out in the format magic, 0 or 1, each in the codec that it had. Leaves out
 * records before fetch_offset, record headers, control batches and a last batch that is cut short.
 * Stops before a message that would take the result past max_bytes, unless it is the first.
 *
 * A batch that cannot be converted ends the result. If that is then empty, the answer is
 * KAFKA_UNSUPPORTED_COMPRESSION_TYPE for zstd and KAFKA_CORRUPT_MESSAGE for damage. */
enum kafka_error downconvert(struct slice batches, int8_t magic, int64_t fetch_offset,
                             size_t max_bytes, struct buf *out);
