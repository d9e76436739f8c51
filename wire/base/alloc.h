/* Allocation that aborts when memory runs out. Check a size that a peer chose before asking for
 * it. Release with free(). */
#pragma once
#include <stdarg.h>
#include <stdlib.h>

#include "wire/base/util.h"

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

ALLOCATES void *xmalloc(size_t size);
ALLOCATES void *xcalloc(size_t count, size_t size);
ALLOCATES void *xrealloc(void *memory, size_t count, size_t size);
ALLOCATES void *xmemdup(const void *memory, size_t size);
ALLOCATES char *xstrdup(const char *text);
ALLOCATES PRINTF_LIKE(1) char *xprintf(const char *format, ...);
ALLOCATES __attribute__((format(printf, 1, 0))) char *xvprintf(const char *format, va_list args);

/* One zeroed value. */
#define NEW(type) ((type *)xcalloc(1, sizeof(type)))
