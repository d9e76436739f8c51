/* A growing run of bytes. All zeroes is an empty one. */
#pragma once
#include "wire/base/slice.h"

struct buf {
    char *data;
    size_t len;
    size_t capacity;
};

void buf_grow(struct buf *buf, size_t extra);

/* Makes room for extra bytes at the end and returns it; len stays. Earlier pointers go stale. */
static inline char *buf_reserve(struct buf *buf, size_t extra)
{
    if (!buf->data || buf->capacity - buf->len < extra)
        buf_grow(buf, extra);
    return buf->data + buf->len;
}

/* Adds count bytes, for the caller to fill. */
static inline char *buf_extend(struct buf *buf, size_t count)
{
    char *room = buf_reserve(buf, count);
    buf->len += count;
    return room;
}

static inline void buf_append(struct buf *buf, const void *data, size_t len)
{
    if (len)
        memcpy(buf_extend(buf, len), data, len);
}

static inline struct slice buf_slice(const struct buf *buf)
{
    return (struct slice){buf->data ? buf->data : "", buf->len};
}

PRINTF_LIKE(2) void buf_printf(struct buf *buf, const char *format, ...);

/* The contents with a NUL behind them, until the next change. */
const char *buf_text(struct buf *buf);

/* Leaves it empty and usable. */
void buf_free(struct buf *buf);
