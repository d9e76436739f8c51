/* A growing array of any type. All zeroes is an empty one. The macros evaluate vec repeatedly. */
#pragma once
#include <string.h>

#include "wire/base/alloc.h"

#define VEC(type)        \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Returns items, moved if need be, with room for one more than count. */
static inline void *vec_make_room(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (items && count < *capacity)
        return items;
    *capacity = max_size(*capacity * 2, 4);
    return xrealloc(items, *capacity, item_size);
}

#define VEC_ITEM_SIZE(vec) sizeof(typeof(*(vec)->items))

#define VEC_PUSH(vec, ...)                                                                   \
    do {                                                                                     \
        typeof(*(vec)->items) pushed_ = (__VA_ARGS__);                                       \
        (vec)->items =                                                                       \
            vec_make_room((vec)->items, (vec)->count, &(vec)->capacity, VEC_ITEM_SIZE(vec)); \
        (vec)->items[(vec)->count++] = pushed_;                                              \
    } while (0)

static inline void vec_close_gap(void *items, size_t *count, size_t at, size_t n, size_t item_size)
{
    INVARIANT(at + n <= *count);
    *count -= n;
    if (*count > at)
        memmove((char *)items + at * item_size, (char *)items + (at + n) * item_size,
                (*count - at) * item_size);
}

/* Removes n items from index at, keeping the order of the rest. */
#define VEC_REMOVE(vec, at, n) vec_close_gap((vec)->items, &(vec)->count, at, n, VEC_ITEM_SIZE(vec))

/* Leaves it empty and usable. */
#define VEC_FREE(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* Declares item, a pointer to each element. The body must not add or remove any. */
#define VEC_EACH(item, vec)                                                                      \
    for (typeof(*(vec)->items) *item = (vec)->items; item && item < (vec)->items + (vec)->count; \
         item++)
