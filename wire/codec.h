/* Reads and writes every message that wire/schemas describes. Any thread, unless the message
 * holds file ranges.
 *
 * The generated "wire/messages.h" has, for a message or nested struct NAME: struct NAME, its
 * descriptor NAME_type, and NAME_init(), which sets the defaults. Fields bear Kafka's names in
 * snake case. Strings and bytes are slices into the input. An array is a pointer FIELD and an
 * int32_t FIELD_count, which is -1 for null. */
#pragma once
#include "wire/base/arena.h"
#include "wire/base/chain.h"
#include "wire/base/problem.h"
#include "wire/base/uuid.h"

struct wire_type;

/* Decoding fills bytes. Encoding sends range if it has a file, and otherwise bytes. */
struct wire_records {
    struct slice bytes;
    struct file_range range;
};

/* One API's messages, by its key; NULL if there is no schema for it. */
struct wire_api {
    const char *name; /* As Kafka spells it: "ApiVersions". */
    int16_t key;
    int16_t max_version;
    int16_t first_flexible_version; /* INT16_MAX if none is. */
    const struct wire_type *request;
    const struct wire_type *response;
};
const struct wire_api *wire_api_find(int16_t key);

/* count values with their defaults. */
void *wire_new(const struct wire_type *type, struct arena *arena, size_t count);

/* Gives parent->field count elements with their defaults, and evaluates to the first. */
#define WIRE_ARRAY(arena, parent, field, name, count) \
    ((parent)->field##_count = (int32_t)(count),      \
     (parent)->field =                                \
         (struct name *)wire_new(&name##_type, arena, (size_t)(parent)->field##_count))

/* Declares item, a pointer to each element of parent->field. */
#define WIRE_EACH(item, parent, field)                     \
    for (typeof(*(parent)->field) *item = (parent)->field; \
         item && item - (parent)->field < (parent)->field##_count; item++)

/* Takes one message off the front of *input and returns it, or NULL with the reason. Fields that
 * the version lacks keep their defaults. */
void *wire_decode(const struct wire_type *type, int16_t version, struct slice *input,
                  struct arena *arena, struct problem *problem);

/* The same, unless its arrays have more elements between them than *elements_left, which is then
 * left negative. */
void *wire_decode_within(const struct wire_type *type, int16_t version, struct slice *input,
                         struct arena *arena, int64_t *elements_left, struct problem *problem);

/* Appends to out. Fields that the version lacks are left out; null where it is not allowed is
 * written as empty. */
void wire_encode(const struct wire_type *type, int16_t version, const void *message,
                 struct chain *out);

/* Gives up, leaving a part behind, once the memory of out is longer than max_len. */
bool wire_encode_within(const struct wire_type *type, int16_t version, const void *message,
                        struct chain *out, size_t max_len);
