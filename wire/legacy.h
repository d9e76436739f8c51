/* The layout of a message of format 0 or 1:
 *
 *     offset i64, length i32, CRC-32 u32, magic i8, attributes i8, timestamp i64 (format 1 only),
 *     key and value, each an i32 length (-1 for null) and its bytes
 *
 * The value of a compressed message holds further messages. In format 1 their offsets are
 * relative. */
#pragma once
#include "wire/batch.h"

enum {
    LEGACY_AT_CRC = 12,
    LEGACY_AT_ATTRIBUTES = 17,
    LEGACY_AT_TIMESTAMP = 18,
};

static inline size_t legacy_key_at(int8_t magic)
{
    return LEGACY_AT_TIMESTAMP + (magic == 0 ? 0 : sizeof(int64_t));
}

/* Of a message without key or value. */
static inline size_t legacy_min_size(int8_t magic)
{
    return legacy_key_at(magic) + 2 * sizeof(int32_t);
}

/* What belongs at LEGACY_AT_CRC. */
uint32_t legacy_crc(struct slice message);
