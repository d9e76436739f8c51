#include "wire/base/buf.h"

#include "wire/base/alloc.h"

enum {
    FIRST_CAPACITY = 256
};

void buf_grow(struct buf *buf, size_t extra)
{
    INVARIANT(extra <= SIZE_MAX / 2 - buf->len);
    buf->capacity = max_size(max_size(buf->capacity * 2, FIRST_CAPACITY), buf->len + extra);
    buf->data = xrealloc(buf->data, buf->capacity, 1);
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvprintf(format, args);
    va_end(args);
    buf_append(buf, text, strlen(text));
    free(text);
}

const char *buf_text(struct buf *buf)
{
    *buf_reserve(buf, 1) = '\0';
    return buf->data;
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}
