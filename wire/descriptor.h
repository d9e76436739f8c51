/* The tables that the generator writes and the codec interprets. */
#pragma once
#include "wire/codec.h"

enum wire_kind {
    WIRE_BOOL,
    WIRE_INT8,
    WIRE_INT16,
    WIRE_INT32,
    WIRE_INT64,
    WIRE_FLOAT64,
    WIRE_UUID, /* The last of a fixed size. */
    WIRE_STRING,
    WIRE_BYTES,
    WIRE_RECORDS,
    WIRE_STRUCT,
};

/* Inclusive; empty if first > last. */
struct wire_versions {
    int16_t first;
    int16_t last;
};

struct wire_field {
    uint16_t offset; /* An array is a pointer there, with its int32_t count right behind. */
    uint8_t kind;    /* An array's is that of its elements. */
    bool is_array;
    struct wire_versions versions;
    struct wire_versions nullable;
    uint32_t tag;
    const struct wire_type *type; /* For WIRE_STRUCT. */
    const char *name;
};

struct wire_type {
    const char *name;
    const void *defaults;
    size_t size;
    const struct wire_field *fields; /* The positional ones, then the tagged ones by tag. */
    uint16_t positional_count;
    uint16_t field_count;
    int16_t max_version;
    int16_t first_flexible_version;
};

static inline bool wire_versions_have(struct wire_versions versions, int16_t version)
{
    return versions.first <= version && version <= versions.last;
}

/* The bytes that one value of the field, or one element of it, takes in memory. */
static inline size_t wire_value_size(const struct wire_field *field)
{
    static const uint8_t sizes[] = {
        [WIRE_BOOL] = sizeof(bool),          [WIRE_INT8] = sizeof(int8_t),
        [WIRE_INT16] = sizeof(int16_t),      [WIRE_INT32] = sizeof(int32_t),
        [WIRE_INT64] = sizeof(int64_t),      [WIRE_FLOAT64] = sizeof(double),
        [WIRE_UUID] = sizeof(struct uuid),   [WIRE_STRING] = sizeof(struct slice),
        [WIRE_BYTES] = sizeof(struct slice), [WIRE_RECORDS] = sizeof(struct wire_records),
    };
    return field->kind == WIRE_STRUCT ? field->type->size : sizes[field->kind];
}

struct wire_array {
    char *items;
    int32_t count;
};

static inline struct wire_array wire_array_load(const char *member)
{
    struct wire_array array;
    memcpy((void *)&array.items, member, sizeof array.items);
    memcpy(&array.count, member + sizeof array.items, sizeof array.count);
    return array;
}

static inline void wire_array_store(char *member, struct wire_array array)
{
    memcpy(member, (const void *)&array.items, sizeof array.items);
    memcpy(member + sizeof array.items, &array.count, sizeof array.count);
}
