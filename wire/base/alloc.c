#include "wire/base/alloc.h"

#include <stdio.h>
#include <string.h>

static void *checked(void *memory)
{
    if (!memory) {
        (void)fputs("out of memory\n", stderr);
        abort();
    }
    return memory;
}

static size_t total_size(size_t count, size_t size)
{
    size_t total;
    INVARIANT(!__builtin_mul_overflow(count, size, &total));
    return max_size(total, 1);
}

void *xmalloc(size_t size)
{
    return checked(malloc(max_size(size, 1)));
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(1, total_size(count, size)));
}

void *xrealloc(void *memory, size_t count, size_t size)
{
    return checked(realloc(memory, total_size(count, size)));
}

void *xmemdup(const void *memory, size_t size)
{
    void *copy = xmalloc(size);
    if (size)
        memcpy(copy, memory, size);
    return copy;
}

char *xstrdup(const char *text)
{
    return xmemdup(text, strlen(text) + 1);
}

char *xvprintf(const char *format, va_list args)
{
    char short_text[256];
    va_list measured;
    va_copy(measured, args);
    int len = vsnprintf(short_text, sizeof short_text, format, measured);
    va_end(measured);
    INVARIANT(len >= 0);
    if ((size_t)len < sizeof short_text)
        return xmemdup(short_text, (size_t)len + 1);

    char *text = xmalloc((size_t)len + 1);
    INVARIANT(vsnprintf(text, (size_t)len + 1, format, args) == len);
    return text;
}

char *xprintf(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvprintf(format, args);
    va_end(args);
    return text;
}
