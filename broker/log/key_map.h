/* The newest offset of each key, in a fixed amount of memory. Like Kafka, it keeps a long hash in
 * place of the key. One thread at a time. */
#pragma once
#include "wire/base/slice.h"

struct key_map {
    struct key_slot *slots;
    size_t capacity;
    size_t count;
    int64_t base_offset;
    uint64_t seed;
};

/* Takes no more than budget_bytes, nor more than the offsets from base to end can need. */
void key_map_init(struct key_map *map, int64_t budget_bytes, int64_t base_offset,
                  int64_t end_offset, uint64_t seed);
/* Offsets must rise. False if it is full. */
bool key_map_put(struct key_map *map, struct slice key, int64_t offset);
/* -1 if absent. */
int64_t key_map_get(const struct key_map *map, struct slice key);
/* Also accepts all zeroes. */
void key_map_free(struct key_map *map);
