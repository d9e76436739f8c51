#include "wire/base/bytes.h"
#include "wire/descriptor.h"
#include "wire/varint.h"

struct encoder {
    struct chain *chain;
    struct buf *out;
    size_t max_len;
    int16_t version;
    bool flexible;
};

static void encode_struct(const struct encoder *e, const struct wire_type *type, const char *value);

/* fixed_size is that of the prefix in a version that is not flexible. */
static inline void encode_length(const struct encoder *e, const struct wire_field *field,
                                 size_t fixed_size, bool is_null, size_t length)
{
    INVARIANT(length <= INT32_MAX);
    int32_t sent = (int32_t)length;
    if (is_null)
        sent = wire_versions_have(field->nullable, e->version) ? -1 : 0;
    if (e->flexible)
        varint_append(e->out, (uint32_t)sent + 1);
    else if (fixed_size == sizeof(int16_t))
        store_i16(buf_extend(e->out, fixed_size), (int16_t)sent);
    else
        store_i32(buf_extend(e->out, fixed_size), sent);
}

/* No peer reads more than INT16_MAX bytes, so a longer string is cut, between two characters. */
static void encode_string(const struct encoder *e, const struct wire_field *field,
                          struct slice text)
{
    if (text.len > INT16_MAX) {
        text.len = INT16_MAX;
        while (text.len > 0 && ((uint8_t)text.data[text.len] & 0xc0) == 0x80)
            text.len--;
    }
    encode_length(e, field, sizeof(int16_t), !text.data && !field->is_array, text.len);
    buf_append(e->out, text.data, text.len);
}

static void encode_bytes(const struct encoder *e, const struct wire_field *field,
                         struct slice bytes)
{
    encode_length(e, field, sizeof(int32_t), !bytes.data, bytes.len);
    if (bytes.data)
        buf_append(e->out, bytes.data, bytes.len);
}

static void encode_records(const struct encoder *e, const struct wire_field *field,
                           const struct wire_records *records)
{
    if (!records->range.file) {
        encode_bytes(e, field, records->bytes);
        return;
    }
    encode_length(e, field, sizeof(int32_t), false, records->range.len);
    chain_add_range(e->chain, records->range);
}

static inline __attribute__((always_inline)) void
encode_value(const struct encoder *e, const struct wire_field *field, const void *value)
{
    switch ((enum wire_kind)field->kind) {
    case WIRE_BOOL:
    case WIRE_INT8:
        *buf_extend(e->out, 1) = *(const char *)value;
        break;
    case WIRE_INT16:
        store_i16(buf_extend(e->out, sizeof(int16_t)), *(const int16_t *)value);
        break;
    case WIRE_INT32:
        store_i32(buf_extend(e->out, sizeof(int32_t)), *(const int32_t *)value);
        break;
    case WIRE_INT64:
        store_i64(buf_extend(e->out, sizeof(int64_t)), *(const int64_t *)value);
        break;
    case WIRE_FLOAT64:
        store_f64(buf_extend(e->out, sizeof(double)), *(const double *)value);
        break;
    case WIRE_UUID:
        buf_append(e->out, value, sizeof(struct uuid));
        break;
    case WIRE_STRING:
        encode_string(e, field, *(const struct slice *)value);
        break;
    case WIRE_BYTES:
        encode_bytes(e, field, *(const struct slice *)value);
        break;
    case WIRE_RECORDS:
        encode_records(e, field, value);
        break;
    case WIRE_STRUCT:
        encode_struct(e, field->type, value);
        break;
    }
}

static void encode_array(const struct encoder *e, const struct wire_field *field,
                         struct wire_array array)
{
    size_t count = array.count < 0 ? 0 : (size_t)array.count;
    encode_length(e, field, sizeof(int32_t), array.count < 0, count);
    size_t size = wire_value_size(field);
    for (size_t i = 0; i < count && e->out->len <= e->max_len; i++)
        encode_value(e, field, array.items + i * size);
}

static inline __attribute__((always_inline)) void
encode_field(const struct encoder *e, const struct wire_field *field, const char *parent)
{
    if (field->is_array)
        encode_array(e, field, wire_array_load(parent + field->offset));
    else
        encode_value(e, field, parent + field->offset);
}

/* A default array or slice is null or empty. */
static bool is_default(const struct wire_field *field, const char *parent, const char *defaults)
{
    const void *value = parent + field->offset;
    const void *usual = defaults + field->offset;
    if (field->is_array)
        return wire_array_load(value).count == wire_array_load(usual).count;
    if (field->kind == WIRE_STRING || field->kind == WIRE_BYTES) {
        const struct slice *a = value;
        const struct slice *b = usual;
        return a->len == 0 && !a->data == !b->data;
    }
    if (field->kind != WIRE_STRUCT)
        return memcmp(value, usual, wire_value_size(field)) == 0;
    for (size_t i = 0; i < field->type->field_count; i++)
        if (!is_default(&field->type->fields[i], value, usual))
            return false;
    return true;
}

/* The size goes in front once it is known. No tagged field holds a file range. */
static void encode_tagged_field(const struct encoder *e, const struct wire_field *field,
                                const char *parent)
{
    varint_append(e->out, field->tag);
    size_t start = e->out->len;
    encode_field(e, field, parent);
    size_t size = e->out->len - start;
    size_t prefix_size = varint_size(size);
    buf_extend(e->out, prefix_size);
    memmove(e->out->data + start + prefix_size, e->out->data + start, size);
    varint_store(e->out->data + start, size);
}

static void encode_struct(const struct encoder *e, const struct wire_type *type, const char *value)
{
    const struct wire_field *field = type->fields;
    for (; field < type->fields + type->positional_count; field++)
        if (wire_versions_have(field->versions, e->version))
            encode_field(e, field, value);
    if (!e->flexible)
        return;

    /* No struct has 128 fields, so the count takes one byte. */
    size_t count_at = e->out->len;
    *buf_extend(e->out, 1) = 0;
    for (; field < type->fields + type->field_count; field++) {
        if (wire_versions_have(field->versions, e->version) &&
            !is_default(field, value, type->defaults)) {
            encode_tagged_field(e, field, value);
            e->out->data[count_at]++;
        }
    }
}

bool wire_encode_within(const struct wire_type *type, int16_t version, const void *message,
                        struct chain *out, size_t max_len)
{
    INVARIANT(version >= 0 && version <= type->max_version);
    struct encoder e = {out, &out->memory, max_len, version,
                        version >= type->first_flexible_version};
    encode_struct(&e, type, message);
    return out->memory.len <= max_len;
}

void wire_encode(const struct wire_type *type, int16_t version, const void *message,
                 struct chain *out)
{
    (void)wire_encode_within(type, version, message, out, SIZE_MAX);
}
