#include "wire/base/slice.h"

#include "wire/base/alloc.h"

int slice_compare(struct slice a, struct slice b)
{
    size_t common = min_size(a.len, b.len);
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.len > b.len) - (a.len < b.len);
}

char *slice_dup(struct slice s)
{
    if (!s.data)
        return NULL;
    char *copy = xmalloc(s.len + 1);
    memcpy(copy, s.data, s.len);
    copy[s.len] = '\0';
    return copy;
}

static bool is_space(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

struct slice slice_trim(struct slice s)
{
    while (s.len && is_space(s.data[0]))
        s = slice_skip(s, 1);
    while (s.len && is_space(s.data[s.len - 1]))
        s.len--;
    return s;
}

bool slice_split(struct slice *rest, char separator, struct slice *part)
{
    if (!rest->data)
        return false;
    const char *end = memchr(rest->data, separator, rest->len);
    *part = (struct slice){rest->data, end ? (size_t)(end - rest->data) : rest->len};
    *rest = end ? slice_skip(*rest, part->len + 1) : SLICE_NULL;
    return true;
}

bool slice_to_i64(struct slice s, int64_t *value)
{
    int sign = s.len && s.data[0] == '-' ? -1 : 1;
    if (s.len && (s.data[0] == '-' || s.data[0] == '+'))
        s = slice_skip(s, 1);
    if (!s.len)
        return false;

    int64_t total = 0;
    for (size_t i = 0; i < s.len; i++) {
        int digit = s.data[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(total, 10, &total) ||
            __builtin_add_overflow(total, sign * digit, &total))
            return false;
    }
    *value = total;
    return true;
}

bool slice_to_i32(struct slice s, int32_t *value)
{
    int64_t wide;
    if (!slice_to_i64(s, &wide) || wide < INT32_MIN || wide > INT32_MAX)
        return false;
    *value = (int32_t)wide;
    return true;
}
