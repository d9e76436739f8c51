/* Integers of seven bits a byte, low bits first. The signed ones are zigzag encoded. */
#pragma once
#include "wire/base/buf.h"

enum {
    VARINT32_MAX_BYTES = 5,
    VARINT64_MAX_BYTES = 10,
};

/* The readers take a number off the front of *input, and fail if it is cut short or too long. */
static inline bool varint_take(struct slice *input, size_t max_bytes, uint64_t *value)
{
    const uint8_t *bytes = (const uint8_t *)input->data;
    size_t limit = min_size(input->len, max_bytes);
    uint64_t sum = 0;
    for (size_t i = 0; i < limit; i++) {
        sum |= (uint64_t)(bytes[i] & 0x7f) << (7 * i);
        if (bytes[i] < 0x80) {
            *input = (struct slice){input->data + i + 1, input->len - i - 1};
            *value = sum;
            return true;
        }
    }
    return false;
}

static inline bool varint_take_u32(struct slice *input, uint32_t *value)
{
    uint64_t wide;
    if (!varint_take(input, VARINT32_MAX_BYTES, &wide))
        return false;
    *value = (uint32_t)wide;
    return true;
}

static inline bool varint_take_i32(struct slice *input, int32_t *value)
{
    uint32_t raw;
    if (!varint_take_u32(input, &raw))
        return false;
    *value = (int32_t)((raw >> 1) ^ -(raw & 1));
    return true;
}

static inline bool varint_take_i64(struct slice *input, int64_t *value)
{
    uint64_t raw;
    if (!varint_take(input, VARINT64_MAX_BYTES, &raw))
        return false;
    *value = (int64_t)((raw >> 1) ^ -(raw & 1));
    return true;
}

static inline uint64_t zigzag(int64_t value)
{
    return ((uint64_t)value << 1) ^ -(uint64_t)(value < 0);
}

static inline size_t varint_size(uint64_t value)
{
    size_t size = 1;
    for (; value >= 0x80; value >>= 7)
        size++;
    return size;
}

/* Returns the bytes written. */
static inline size_t varint_store(char *to, uint64_t value)
{
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        to[size++] = (char)(value | 0x80);
    to[size++] = (char)value;
    return size;
}

static inline void varint_append(struct buf *out, uint64_t value)
{
    size_t size = varint_store(buf_reserve(out, VARINT64_MAX_BYTES), value);
    out->len += size;
}
