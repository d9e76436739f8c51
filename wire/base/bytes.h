/* Big-endian integers at any alignment. */
#pragma once
#include <endian.h>
#include <stdint.h>
#include <string.h>

static inline int16_t load_i16(const void *from)
{
    uint16_t raw;
    memcpy(&raw, from, sizeof raw);
    return (int16_t)be16toh(raw);
}

static inline void store_i16(void *to, int16_t value)
{
    uint16_t raw = htobe16((uint16_t)value);
    memcpy(to, &raw, sizeof raw);
}

static inline int32_t load_i32(const void *from)
{
    uint32_t raw;
    memcpy(&raw, from, sizeof raw);
    return (int32_t)be32toh(raw);
}

static inline void store_i32(void *to, int32_t value)
{
    uint32_t raw = htobe32((uint32_t)value);
    memcpy(to, &raw, sizeof raw);
}

static inline int64_t load_i64(const void *from)
{
    uint64_t raw;
    memcpy(&raw, from, sizeof raw);
    return (int64_t)be64toh(raw);
}

static inline void store_i64(void *to, int64_t value)
{
    uint64_t raw = htobe64((uint64_t)value);
    memcpy(to, &raw, sizeof raw);
}

union f64_bits {
    int64_t bits;
    double value;
};

static inline double load_f64(const void *from)
{
    return (union f64_bits){.bits = load_i64(from)}.value;
}

static inline void store_f64(void *to, double value)
{
    store_i64(to, (union f64_bits){.value = value}.bits);
}
