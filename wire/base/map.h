/* A hash map from bytes to pointers. All zeroes is an empty one.
 *
 * Keys are borrowed: each must stay put while its entry exists, so keep it inside the value.
 * Iteration follows insertion, never the hash, which lets a simulated run replay exactly. */
#pragma once
#include "wire/base/slice.h"

struct map_entry {
    const char *key;
    void *value; /* NULL once removed. */
    uint32_t key_len;
    uint32_t hash;
};

struct map {
    struct map_entry *entries;
    uint32_t *slots; /* Index into entries, plus one. There are 2 * capacity of them. */
    uint64_t seed;
    uint32_t count;
    uint32_t used; /* Entries, the removed ones included. */
    uint32_t capacity;
};

/* NULL if absent. */
void *map_get(const struct map *map, struct slice key);

/* The key must be absent and the value not NULL. */
void map_add(struct map *map, struct slice key, void *value);

/* Returns the value that was there, or NULL. */
void *map_remove(struct map *map, struct slice key);

/* Frees neither keys nor values. Leaves it empty and usable. */
void map_free(struct map *map);

/* The next value from *cursor, which starts at 0, or NULL. map_add() may reorder cursors. */
void *map_next(const struct map *map, size_t *cursor);

/* Declares item, a pointer to type. The body may remove any entry, but add none. */
#define MAP_EACH(item, map, type)                                                 \
    for (size_t item##_cursor = 0, item##_once = 1; item##_once; item##_once = 0) \
        for (type * item; (item = map_next(map, &item##_cursor)) != NULL;)

/* The hash behind the map, for tables of other shapes. */
uint64_t hash_bytes(struct slice bytes, uint64_t seed);
