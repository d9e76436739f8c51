/* Memory that is handed out piece by piece and released at once. All zeroes is an empty arena. */
#pragma once
#include "wire/base/slice.h"

struct arena {
    char *next;
    size_t room;
    struct arena_block *blocks;
    size_t heap_bytes; /* Taken from the heap so far; what a cap is checked against. */
    size_t cap_bytes;  /* 0 for none. It stops no allocation: ask arena_is_full(). */
};

static inline bool arena_is_full(const struct arena *arena)
{
    return arena->cap_bytes && arena->heap_bytes > arena->cap_bytes;
}

/* Starts on the caller's memory, aligned to 8, so that small uses never reach the heap. */
void arena_init(struct arena *arena, void *first_block, size_t size);

/* Zeroed, aligned to 8, never NULL. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t count, size_t size);

#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, (size_t)(count), sizeof(type)))

/* The results of these two have a NUL behind them. A null slice stays null. */
struct slice arena_copy(struct arena *arena, struct slice s);
PRINTF_LIKE(2) struct slice arena_printf(struct arena *arena, const char *format, ...);

/* Leaves it empty and usable. */
void arena_free(struct arena *arena);
