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
    int64_t value_record;             /* That of the value, or of its deletion. */
    struct offset_commit_value value; /* Owns the metadata. */
    struct topic_offsets *topic;
};

struct topic_offsets {
    struct map slots; /* By partition. Never empty. */
    size_t metadata_bytes;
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

/* Adds the slot if need be. Give it a write in flight, or release it. */
struct offset_slot *offsets_reserve(struct offsets *offsets, struct slice topic, int32_t partition);

/* Frees the slot if it has neither a value nor a write in flight. */
void offsets_release(struct offsets *offsets, struct offset_slot *slot);

/* Copies value, or with NULL deletes it, unless a later record has been applied. That happens to a
 * transaction's record, which comes up only at its marker. */
void offset_slot_apply(struct offset_slot *slot, const struct offset_commit_value *value,
                       int64_t record);

/* Accepts NULL. */
const struct offset_commit_value *offset_value_copy(const struct offset_commit_value *value,
                                                    struct arena *arena);

void offsets_destroy(struct offsets *offsets);
