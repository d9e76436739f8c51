#include "group/java_text.h"

enum {
    REPLACEMENT_CHARACTER = 0xfffd,
    FIRST_SUPPLEMENTARY = 0x10000,
    FIRST_HIGH_SURROGATE = 0xd800,
    FIRST_LOW_SURROGATE = 0xdc00,
};

static uint8_t take_byte(struct slice *text)
{
    uint8_t byte = (uint8_t)text->data[0];
    *text = slice_skip(*text, 1);
    return byte;
}

/* A stray byte or an unfinished sequence reads as one replacement character. */
static uint32_t take_code_point(struct slice *text)
{
    uint8_t lead = take_byte(text);
    if (lead < 0x80)
        return lead;
    if (lead < 0xc2 || lead > 0xf4)
        return REPLACEMENT_CHARACTER;

    int followers = lead < 0xe0 ? 1 : lead < 0xf0 ? 2 : 3;
    uint32_t point = lead & (0x3fU >> followers);
    for (; followers; followers--) {
        if (!text->len || (text->data[0] & 0xc0) != 0x80)
            return REPLACEMENT_CHARACTER;
        point = point << 6 | (take_byte(text) & 0x3fU);
    }
    return point;
}

size_t java_length(struct slice text)
{
    size_t units = 0;
    while (text.len)
        units += take_code_point(&text) < FIRST_SUPPLEMENTARY ? 1 : 2;
    return units;
}

static uint32_t hash_code(struct slice text)
{
    uint32_t hash = 0;
    while (text.len) {
        uint32_t point = take_code_point(&text);
        if (point >= FIRST_SUPPLEMENTARY) {
            hash = 31 * hash + FIRST_HIGH_SURROGATE + ((point - FIRST_SUPPLEMENTARY) >> 10);
            point = FIRST_LOW_SURROGATE + (point & 0x3ff);
        }
        hash = 31 * hash + point;
    }
    return hash;
}

int32_t java_partition_for(struct slice key, int32_t partition_count)
{
    int32_t hash = (int32_t)hash_code(key);
    return hash == INT32_MIN ? 0 : (hash < 0 ? -hash : hash) % partition_count;
}
