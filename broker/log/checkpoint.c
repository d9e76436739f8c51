#include "log/checkpoint.h"

static bool take_line(struct slice *rest, struct slice *line)
{
    const char *end = rest->len ? memchr(rest->data, '\n', rest->len) : NULL;
    if (!end)
        return false;
    *line = (struct slice){rest->data, (size_t)(end - rest->data)};
    *rest = (struct slice){end + 1, rest->len - line->len - 1};
    return true;
}

bool checkpoint_next(struct slice *lines, struct slice *key, int64_t *value)
{
    struct slice rest = *lines;
    struct slice line;
    if (!take_line(&rest, &line))
        return false;
    const char *space = memrchr(line.data, ' ', line.len);
    if (!space)
        return false;
    *key = (struct slice){line.data, (size_t)(space - line.data)};
    if (!slice_to_i64(slice_trim(slice_skip(line, key->len)), value))
        return false;
    *lines = rest;
    return true;
}

bool checkpoint_open(struct slice text, struct slice *lines)
{
    struct slice line;
    int64_t count;
    if (!take_line(&text, &line) || !slice_is(slice_trim(line), "0") || !take_line(&text, &line) ||
        !slice_to_i64(slice_trim(line), &count) || count < 0)
        return false;
    *lines = text;
    for (int64_t value; checkpoint_next(&text, &line, &value);)
        count--;
    return count == 0 && text.len == 0;
}

void checkpoint_begin(struct buf *text, size_t count)
{
    buf_printf(text, "0\n%zu\n", count);
}

/* By hand, as the state thread writes a line for every partition. */
void checkpoint_add_number(struct buf *text, int64_t value)
{
    char digits[24];
    char *start = digits + sizeof digits;
    do {
        *--start = (char)('0' + value % 10);
        value /= 10;
    } while (value);
    *--start = ' ';
    buf_append(text, start, (size_t)(digits + sizeof digits - start));
}

void checkpoint_end_line(struct buf *text, int64_t value)
{
    checkpoint_add_number(text, value);
    *buf_extend(text, 1) = '\n';
}
