/* One group's committed offsets. Plain data. */
#pragma once
#include "wire/base/map.h"
#include "wire/messages.h"

/* It exists while it has a value or a write in flight, and stays at one address. */
struct offset_slot {
    int32_t partition;
    bool has_value;
    uint32_t writes_in_flight;
    int64_t newest_record;            /* Its offset in __consumer_offsets, committed or not. */
    struct offset_commit_value value; /* Owns the metadata. */
    struct topic_offsets *topic;
};

struct topic_offsets {
    struct map slots; /* By partition. Never empty. */
    struct slice name;
    char name_bytes[];
};

/* All zeroes is an empty one. */
struct offsets {
    struct map topics; /* By name. */
    size_t count;      /* Of slots. */
};

/* NULL if there is none. */
struct offset_slot *offsets_find(const struct offsets *offsets, struct slice topic,
                                 int32_t partition);

/* Adds the slot if need be. It must then get a value or a write in flight. */
struct offset_slot *offsets_reserve(struct offsets *offsets, struct slice topic, int32_t partition);

/* Copies value. With NULL it deletes the value, and frees the slot unless a write is in flight. */
void offsets_set(struct offsets *offsets, struct offset_slot *slot,
                 const struct offset_commit_value *value);

void offsets_destroy(struct offsets *offsets);
