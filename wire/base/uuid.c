#include "wire/base/uuid.h"

enum {
    TEXT_LEN = sizeof(struct uuid_text) - 1,
    BITS_PER_DIGIT = 6,
    ID_BITS = 128
};

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

struct uuid uuid_from_random(struct uuid random_bytes)
{
    struct uuid id = random_bytes;
    id.bytes[6] = (id.bytes[6] & 0x0f) | 0x40;
    id.bytes[8] = (id.bytes[8] & 0x3f) | 0x80;
    if (digits[id.bytes[0] >> 2] == '-')
        id.bytes[0] ^= 0x80;
    return id;
}

struct uuid_text uuid_format(struct uuid id)
{
    struct uuid_text out = {0};
    for (int i = 0; i < TEXT_LEN; i++) {
        int digit = 0;
        for (int bit = i * BITS_PER_DIGIT; bit < (i + 1) * BITS_PER_DIGIT; bit++)
            digit = digit << 1 | (bit < ID_BITS && (id.bytes[bit / 8] & (0x80 >> bit % 8)));
        out.text[i] = digits[digit];
    }
    return out;
}

bool uuid_parse(struct slice text, struct uuid *id)
{
    if (text.len != TEXT_LEN)
        return false;
    struct uuid parsed = {0};
    for (int bit = 0; bit < ID_BITS; bit++) {
        const char *digit = memchr(digits, text.data[bit / BITS_PER_DIGIT], sizeof digits - 1);
        if (!digit)
            return false;
        if ((digit - digits) & (0x20 >> bit % BITS_PER_DIGIT))
            parsed.bytes[bit / 8] |= 0x80 >> bit % 8;
    }
    *id = parsed;
    return true;
}
