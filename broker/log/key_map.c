#include "log/key_map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "wire/base/alloc.h"

enum {
    MIN_SLOTS = 8,
    BUFFERS_DIVISOR = 32, /* This part of the budget is left for reading and writing. */
};

struct key_slot {
    uint64_t hash_low;
    uint32_t hash_high;
    uint32_t offset; /* From the base, plus one; 0 in a free slot. */
};

void key_map_init(struct key_map *map, int64_t budget_bytes, int64_t base_offset,
                  int64_t end_offset, uint64_t seed)
{
    int64_t affordable =
        (budget_bytes - budget_bytes / BUFFERS_DIVISOR) / (int64_t)sizeof(struct key_slot);
    int64_t needed = 2 * min_i64(end_offset - base_offset, UINT32_MAX);
    size_t capacity = (size_t)max_i64(min_i64(affordable, needed), MIN_SLOTS);
    *map = (struct key_map){xcalloc(capacity, sizeof(struct key_slot)), capacity, 0, base_offset,
                            seed};
}

/* The key's slot, or the free one where it belongs. */
static struct key_slot *find(const struct key_map *map, struct slice key, struct key_slot *wanted)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(key.data, key.len, map->seed);
    *wanted = (struct key_slot){hash.low64, (uint32_t)hash.high64, 0};
    size_t at = (size_t)(((__uint128_t)hash.high64 * map->capacity) >> 64);
    for (;; at = at + 1 == map->capacity ? 0 : at + 1) {
        struct key_slot *slot = &map->slots[at];
        if (!slot->offset ||
            (slot->hash_low == wanted->hash_low && slot->hash_high == wanted->hash_high))
            return slot;
    }
}

bool key_map_put(struct key_map *map, struct slice key, int64_t offset)
{
    struct key_slot wanted;
    struct key_slot *slot = find(map, key, &wanted);
    if (offset - map->base_offset >= UINT32_MAX ||
        (!slot->offset && map->count >= map->capacity - map->capacity / MIN_SLOTS))
        return false;
    map->count += !slot->offset;
    wanted.offset = (uint32_t)(offset - map->base_offset + 1);
    *slot = wanted;
    return true;
}

int64_t key_map_get(const struct key_map *map, struct slice key)
{
    struct key_slot wanted;
    const struct key_slot *slot = find(map, key, &wanted);
    return slot->offset ? map->base_offset + slot->offset - 1 : -1;
}

void key_map_free(struct key_map *map)
{
    free(map->slots);
    *map = (struct key_map){0};
}
