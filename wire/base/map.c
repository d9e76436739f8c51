#include "wire/base/map.h"

#include "wire/base/alloc.h"

enum {
    FIRST_CAPACITY = 4
};

static uint64_t fold_product(uint64_t a, uint64_t b)
{
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(struct slice bytes, uint64_t seed)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t hash = fold_product(seed ^ golden_ratio, golden_ratio) + bytes.len;
    uint64_t word;
    for (; bytes.len >= sizeof word; bytes = slice_skip(bytes, sizeof word)) {
        memcpy(&word, bytes.data, sizeof word);
        hash = fold_product(hash ^ word, golden_ratio);
    }
    word = 0;
    for (size_t i = 0; i < bytes.len; i++)
        word = word << 8 | (uint8_t)bytes.data[i];
    return fold_product(fold_product(hash ^ word, golden_ratio), golden_ratio);
}

static uint32_t slot_mask(const struct map *map)
{
    return map->capacity * 2 - 1;
}

static struct map_entry *find(const struct map *map, struct slice key)
{
    if (!map->count)
        return NULL;
    uint32_t hash = (uint32_t)hash_bytes(key, map->seed);
    for (uint32_t at = hash & slot_mask(map); map->slots[at]; at = (at + 1) & slot_mask(map)) {
        struct map_entry *entry = &map->entries[map->slots[at] - 1];
        if (entry->hash == hash && entry->value &&
            slice_equal(key, (struct slice){entry->key, entry->key_len}))
            return entry;
    }
    return NULL;
}

static void place(struct map *map, struct map_entry entry)
{
    uint32_t at = entry.hash & slot_mask(map);
    while (map->slots[at])
        at = (at + 1) & slot_mask(map);
    map->entries[map->used++] = entry;
    map->slots[at] = map->used;
}

/* Drops removed entries and resizes to twice what is left. */
static void rebuild(struct map *map)
{
    struct map old = *map;
    INVARIANT(old.count < UINT32_MAX / 8);
    map->capacity = FIRST_CAPACITY;
    while (map->capacity < old.count * 2)
        map->capacity *= 2;
    map->entries = xcalloc(map->capacity, sizeof *map->entries);
    map->slots = xcalloc((size_t)map->capacity * 2, sizeof *map->slots);
    map->used = 0;
    /* A randomised address keeps clients from choosing names that collide. */
    if (!map->seed)
        map->seed = (uintptr_t)map->slots;

    for (uint32_t i = 0; i < old.used; i++)
        if (old.entries[i].value)
            place(map, old.entries[i]);
    map_free(&old);
}

void *map_get(const struct map *map, struct slice key)
{
    struct map_entry *entry = find(map, key);
    return entry ? entry->value : NULL;
}

void map_add(struct map *map, struct slice key, void *value)
{
    INVARIANT(value && key.len <= UINT32_MAX && !find(map, key));
    if (map->used == map->capacity)
        rebuild(map);
    place(map, (struct map_entry){.key = key.data,
                                  .key_len = (uint32_t)key.len,
                                  .hash = (uint32_t)hash_bytes(key, map->seed),
                                  .value = value});
    map->count++;
}

void *map_remove(struct map *map, struct slice key)
{
    struct map_entry *entry = find(map, key);
    if (!entry)
        return NULL;
    void *value = entry->value;
    entry->value = NULL;
    map->count--;
    return value;
}

void map_free(struct map *map)
{
    free(map->entries);
    free(map->slots);
    *map = (struct map){0};
}

void *map_next(const struct map *map, size_t *cursor)
{
    while (*cursor < map->used) {
        void *value = map->entries[(*cursor)++].value;
        if (value)
            return value;
    }
    return NULL;
}
