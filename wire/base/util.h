/* Assertions and the few macros that every file needs. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

_Noreturn void invariant_failed(const char *condition, const char *file, int line);

/* Aborts, in release builds too. Never for what a peer, a file or a user can cause. */
#define INVARIANT(condition)                      \
    (__builtin_expect(!!(condition), 1) ? (void)0 \
                                        : invariant_failed(#condition, __FILE__, __LINE__))

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define UNUSED __attribute__((unused))

static inline int64_t min_i64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_i64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline size_t min_size(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* For deadlines: settings use INT64_MAX to mean never. */
static inline int64_t add_saturating(int64_t a, int64_t b)
{
    int64_t sum;
    if (__builtin_add_overflow(a, b, &sum))
        return b > 0 ? INT64_MAX : INT64_MIN;
    return sum;
}
