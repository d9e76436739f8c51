/* An input that is a list, such as of requests or of files. Like a Kafka frame, each part has its
 * size in front, in four bytes. */
#pragma once
#include "wire/base/buf.h"
#include "wire/base/bytes.h"

static inline void parts_add(struct buf *parts, struct slice part)
{
    store_i32(buf_extend(parts, sizeof(int32_t)), (int32_t)part.len);
    buf_append(parts, part.data, part.len);
}

/* False, with *rest as it was, unless it starts with a whole part. */
static inline bool parts_next(struct slice *rest, struct slice *part)
{
    if (rest->len < sizeof(int32_t) || (uint32_t)load_i32(rest->data) > rest->len - sizeof(int32_t))
        return false;
    *part = (struct slice){rest->data + sizeof(int32_t), (size_t)load_i32(rest->data)};
    *rest = slice_skip(*rest, sizeof(int32_t) + part->len);
    return true;
}

/* Drops, repeats, changes or adds one part. One that is added is a change of the empty part. */
void parts_mutate(struct buf *parts, void (*change)(struct buf *part));
