/* Kafka's 128-bit ids. All zeroes means none. As text they are 22 characters of base64url. */
#pragma once
#include "wire/base/slice.h"

struct uuid {
    uint8_t bytes[16];
};

struct uuid_text {
    char text[23];
};

static inline bool uuid_equal(struct uuid a, struct uuid b)
{
    return memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

static inline bool uuid_is_zero(struct uuid id)
{
    return uuid_equal(id, (struct uuid){0});
}

/* Marks random bytes as a version 4 id whose text does not start with a dash, as Kafka's do. */
struct uuid uuid_from_random(struct uuid random_bytes);

struct uuid_text uuid_format(struct uuid id);
bool uuid_parse(struct slice text, struct uuid *id);
