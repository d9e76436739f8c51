#include "wire/versioned.h"

#include "wire/descriptor.h"

enum {
    VERSION_BYTES = sizeof(int16_t)
};

static void encode(struct versioned part, struct chain *out)
{
    store_i16(buf_extend(&out->memory, VERSION_BYTES), part.version);
    wire_encode(part.type, part.version, part.message, out);
}

void versioned_add_record(struct batch_builder *batch, int64_t timestamp, struct versioned key,
                          struct versioned value)
{
    struct chain both = {0};
    encode(key, &both);
    size_t key_len = both.memory.len;
    if (value.message)
        encode(value, &both);
    batch_builder_append(batch, timestamp, (struct slice){both.memory.data, key_len},
                         value.message ? slice_skip(buf_slice(&both.memory), key_len) : SLICE_NULL);
    chain_free(&both);
}

int16_t versioned_version(struct slice bytes)
{
    return (int16_t)(bytes.len < VERSION_BYTES ? -1 : load_i16(bytes.data));
}

void *versioned_read(const struct wire_type *type, struct slice bytes, struct arena *arena)
{
    int16_t version = versioned_version(bytes);
    if (version < 0 || version > type->max_version)
        return NULL;
    struct slice rest = slice_skip(bytes, VERSION_BYTES);
    struct problem problem;
    return wire_decode(type, version, &rest, arena, &problem);
}
