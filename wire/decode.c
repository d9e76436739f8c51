#include "wire/base/bytes.h"
#include "wire/descriptor.h"
#include "wire/varint.h"

enum {
    /* An element of one byte on the wire can take a hundred in memory. */
    MAX_DECODED_BYTES = 128 * 1024 * 1024,
    MAX_STRING_BYTES = INT16_MAX,
    /* So few are allocated without first asking whether the input can hold them. */
    FEW_ELEMENTS = 16,
};

struct decoder {
    struct slice input;
    struct arena *arena;
    size_t memory_left;
    int64_t *elements_left;
    int16_t version;
    bool flexible;
    const char *fault;
    const char *faulty_field;
};

static bool decode_struct(struct decoder *d, const struct wire_type *type, char *value);

static bool fail(struct decoder *d, const char *fault)
{
    d->fault = fault;
    return false;
}

static inline bool take(struct decoder *d, size_t size, const char **bytes)
{
    if (size > d->input.len)
        return fail(d, "runs past the end");
    *bytes = d->input.data;
    d->input = (struct slice){d->input.data + size, d->input.len - size};
    return true;
}

static inline bool take_varint(struct decoder *d, uint32_t *value)
{
    return varint_take_u32(&d->input, value) || fail(d, "has a broken varint");
}

/* *length is negative for null. fixed_size is that of the prefix in a version that is not
 * flexible. */
static inline bool take_length(struct decoder *d, const struct wire_field *field, size_t fixed_size,
                               int64_t *length)
{
    if (d->flexible) {
        uint32_t length_plus_one;
        if (!take_varint(d, &length_plus_one))
            return false;
        *length = (int64_t)length_plus_one - 1;
    } else {
        const char *bytes;
        if (!take(d, fixed_size, &bytes))
            return false;
        *length = fixed_size == sizeof(int16_t) ? load_i16(bytes) : load_i32(bytes);
    }
    return *length >= 0 || wire_versions_have(field->nullable, d->version) || fail(d, "is null");
}

static bool decode_slice(struct decoder *d, const struct wire_field *field, struct slice *value)
{
    bool is_string = field->kind == WIRE_STRING;
    int64_t length;
    if (!take_length(d, field, is_string ? sizeof(int16_t) : sizeof(int32_t), &length))
        return false;
    *value = SLICE_NULL;
    if (length < 0)
        return !field->is_array || fail(d, "holds a null");
    if (is_string && length > MAX_STRING_BYTES)
        return fail(d, "is longer than 32767 bytes");
    value->len = (size_t)length;
    return take(d, value->len, &value->data);
}

static inline __attribute__((always_inline)) bool
decode_value(struct decoder *d, const struct wire_field *field, void *value)
{
    const char *bytes;
    switch ((enum wire_kind)field->kind) {
    case WIRE_BOOL:
        return take(d, 1, &bytes) && (*(bool *)value = *bytes != 0, true);
    case WIRE_INT8:
        return take(d, 1, &bytes) && (*(int8_t *)value = (int8_t)*bytes, true);
    case WIRE_INT16:
        return take(d, sizeof(int16_t), &bytes) && (*(int16_t *)value = load_i16(bytes), true);
    case WIRE_INT32:
        return take(d, sizeof(int32_t), &bytes) && (*(int32_t *)value = load_i32(bytes), true);
    case WIRE_INT64:
        return take(d, sizeof(int64_t), &bytes) && (*(int64_t *)value = load_i64(bytes), true);
    case WIRE_FLOAT64:
        return take(d, sizeof(double), &bytes) && (*(double *)value = load_f64(bytes), true);
    case WIRE_UUID:
        return take(d, sizeof(struct uuid), &bytes) && memcpy(value, bytes, sizeof(struct uuid));
    case WIRE_STRING:
    case WIRE_BYTES:
        return decode_slice(d, field, value);
    case WIRE_RECORDS:
        return decode_slice(d, field, &((struct wire_records *)value)->bytes);
    case WIRE_STRUCT:
        return decode_struct(d, field->type, value);
    }
    return false;
}

/* No more than the bytes that one value of the field, or one element of it, takes on the wire. */
static size_t least_wire_size(const struct decoder *d, const struct wire_field *field)
{
    if (field->kind <= WIRE_UUID)
        return wire_value_size(field);
    if (field->kind != WIRE_STRUCT)
        return 1;
    size_t size = d->flexible;
    const struct wire_field *end = field->type->fields + field->type->positional_count;
    for (const struct wire_field *inner = field->type->fields; inner < end; inner++)
        if (wire_versions_have(inner->versions, d->version))
            size += inner->is_array ? 1 : least_wire_size(d, inner);
    return size;
}

static bool decode_array(struct decoder *d, const struct wire_field *field, char *member)
{
    int64_t count;
    if (!take_length(d, field, sizeof(int32_t), &count))
        return false;
    if (count <= 0) {
        wire_array_store(member, (struct wire_array){NULL, count < 0 ? -1 : 0});
        return true;
    }
    if (count > FEW_ELEMENTS && (size_t)count * least_wire_size(d, field) > d->input.len)
        return fail(d, "has more elements than there are bytes left");
    size_t size = wire_value_size(field);
    *d->elements_left -= count;
    if (*d->elements_left < 0 || (size_t)count * size > d->memory_left)
        return fail(d, "has too many elements");
    d->memory_left -= (size_t)count * size;

    char *items = field->type ? wire_new(field->type, d->arena, (size_t)count)
                              : arena_alloc(d->arena, (size_t)count, size);
    wire_array_store(member, (struct wire_array){items, (int32_t)count});
    for (size_t i = 0; i < (size_t)count; i++)
        if (!decode_value(d, field, items + i * size))
            return false;
    return true;
}

static inline __attribute__((always_inline)) bool
decode_field(struct decoder *d, const struct wire_field *field, char *parent)
{
    char *member = parent + field->offset;
    if (field->is_array ? decode_array(d, field, member) : decode_value(d, field, member))
        return true;
    if (!d->faulty_field)
        d->faulty_field = field->name;
    return false;
}

static const struct wire_field *find_tag(const struct wire_type *type, uint32_t tag,
                                         int16_t version)
{
    for (size_t i = type->positional_count; i < type->field_count; i++)
        if (type->fields[i].tag == tag && wire_versions_have(type->fields[i].versions, version))
            return &type->fields[i];
    return NULL;
}

static bool decode_tagged_field(struct decoder *d, const struct wire_type *type, char *value)
{
    uint32_t tag;
    uint32_t size;
    const char *bytes;
    if (!take_varint(d, &tag) || !take_varint(d, &size) || !take(d, size, &bytes))
        return false;
    const struct wire_field *field = find_tag(type, tag, d->version);
    if (!field)
        return true;
    struct slice rest = d->input;
    d->input = (struct slice){bytes, size};
    bool decoded = decode_field(d, field, value);
    d->input = rest;
    return decoded;
}

static bool decode_struct(struct decoder *d, const struct wire_type *type, char *value)
{
    const struct wire_field *end = type->fields + type->positional_count;
    for (const struct wire_field *field = type->fields; field < end; field++)
        if (wire_versions_have(field->versions, d->version) && !decode_field(d, field, value))
            return false;

    uint32_t tagged_count = 0;
    if (d->flexible && !take_varint(d, &tagged_count))
        return false;
    for (; tagged_count > 0; tagged_count--)
        if (!decode_tagged_field(d, type, value))
            return false;
    return true;
}

void *wire_new(const struct wire_type *type, struct arena *arena, size_t count)
{
    char *values = arena_alloc(arena, count, type->size);
    for (size_t i = 0; i < count; i++)
        memcpy(values + i * type->size, type->defaults, type->size);
    return values;
}

void *wire_decode(const struct wire_type *type, int16_t version, struct slice *input,
                  struct arena *arena, struct problem *problem)
{
    int64_t unlimited = INT64_MAX;
    return wire_decode_within(type, version, input, arena, &unlimited, problem);
}

void *wire_decode_within(const struct wire_type *type, int16_t version, struct slice *input,
                         struct arena *arena, int64_t *elements_left, struct problem *problem)
{
    if (version < 0 || version > type->max_version) {
        problem_set(problem, "%s has no version %d, only 0 to %d", type->name, version,
                    type->max_version);
        return NULL;
    }
    struct decoder d = {
        .input = input->data ? *input : SLICE(""),
        .arena = arena,
        .memory_left = MAX_DECODED_BYTES,
        .elements_left = elements_left,
        .version = version,
        .flexible = version >= type->first_flexible_version,
    };
    void *message = wire_new(type, arena, 1);
    if (!decode_struct(&d, type, message)) {
        problem_set(problem, "%s v%d is malformed: %s %s", type->name, version,
                    d.faulty_field ? d.faulty_field : "the list of tagged fields", d.fault);
        return NULL;
    }
    *input = d.input;
    return message;
}
