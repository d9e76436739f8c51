/* The keys and values of the internal topics: an int16 version, then a message of that version.
 * Any thread. */
#pragma once
#include "wire/batch_builder.h"
#include "wire/codec.h"

struct versioned {
    const struct wire_type *type;
    int16_t version;
    const void *message;
};

/* A value without a message makes a tombstone. */
void versioned_add_record(struct batch_builder *batch, int64_t timestamp, struct versioned key,
                          struct versioned value);

/* -1 if bytes is too short to have one. */
int16_t versioned_version(struct slice bytes);

/* NULL if it is malformed, or of a version that the schema lacks. */
void *versioned_read(const struct wire_type *type, struct slice bytes, struct arena *arena);
