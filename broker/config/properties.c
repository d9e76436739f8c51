#include "config/properties.h"

enum {
    FIRST_HIGH_SURROGATE = 0xD800,
    FIRST_LOW_SURROGATE = 0xDC00,
    PAST_SURROGATES = 0xE000,
    REPLACEMENT_CHARACTER = 0xFFFD,
};

static void append_utf8(struct buf *out, uint32_t point)
{
    static const uint8_t lead_marks[] = {0x00, 0xC0, 0xE0, 0xF0};
    int tail = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    char *bytes = buf_extend(out, (size_t)tail + 1);
    bytes[0] = (char)(lead_marks[tail] | point >> (6 * tail));
    for (int i = 1; i <= tail; i++)
        bytes[i] = (char)(0x80 | (point >> (6 * (tail - i)) & 0x3F));
}

void latin1_to_utf8(struct slice text, struct buf *out)
{
    for (size_t i = 0; i < text.len; i++)
        append_utf8(out, (uint8_t)text.data[i]);
}

/* Adds one UTF-16 unit. Returns whether next, its successor, went with it. */
static bool append_utf16(struct buf *out, uint32_t unit, uint32_t next)
{
    bool surrogate = unit >= FIRST_HIGH_SURROGATE && unit < PAST_SURROGATES;
    bool pair = surrogate && unit < FIRST_LOW_SURROGATE && next >= FIRST_LOW_SURROGATE &&
                next < PAST_SURROGATES;
    if (pair)
        unit = 0x10000 + ((unit - FIRST_HIGH_SURROGATE) << 10) + (next - FIRST_LOW_SURROGATE);
    append_utf8(out, surrogate && !pair ? REPLACEMENT_CHARACTER : unit);
    return pair;
}

/* 0 past the end. */
static uint32_t utf16_unit(struct slice text, size_t at, bool big_endian)
{
    if (at + 1 >= text.len)
        return 0;
    const uint8_t *bytes = (const uint8_t *)text.data + at;
    return (uint32_t)bytes[!big_endian] << 8 | bytes[big_endian];
}

/* The bytes of the UTF-8 character at the start of text, or 0 if it is none. */
static size_t utf8_length(struct slice text)
{
    uint8_t lead = (uint8_t)text.data[0];
    if (lead < 0x80)
        return 1;
    size_t len = 2 + (size_t)(lead >= 0xE0) + (lead >= 0xF0);
    if (lead < 0xC2 || lead > 0xF4 || len > text.len)
        return 0;
    for (size_t i = 1; i < len; i++) {
        if (((uint8_t)text.data[i] & 0xC0) != 0x80)
            return 0;
    }
    return len;
}

/* A byte that is not part of a UTF-8 character counts as Latin-1. */
static void convert_to_utf8(struct slice text, struct buf *out)
{
    bool big_endian = slice_starts_with(text, SLICE("\xFE\xFF"));
    if (big_endian || slice_starts_with(text, SLICE("\xFF\xFE"))) {
        for (size_t at = 0; at < text.len; at += 2) {
            if (append_utf16(out, utf16_unit(text, at, big_endian),
                             utf16_unit(text, at + 2, big_endian)))
                at += 2;
        }
        return;
    }
    while (text.len > 0) {
        size_t len = utf8_length(text);
        if (len)
            buf_append(out, text.data, len);
        else
            append_utf8(out, (uint8_t)text.data[0]);
        text = slice_skip(text, max_size(len, 1));
    }
}

/* Beyond Java's: the no-break space of pasted text, and the byte-order mark, which joining two
 * files leaves in the middle. */
static const char *const blanks[] = {" ", "\t", "\f", "\xC2\xA0", "\xEF\xBB\xBF"};

static size_t blank_length(struct slice text)
{
    if (text.len && text.data[0] > ' ' && text.data[0] <= '~')
        return 0;
    for (size_t i = 0; i < COUNT_OF(blanks); i++) {
        if (slice_starts_with(text, slice_from(blanks[i])))
            return strlen(blanks[i]);
    }
    return 0;
}

static struct slice skip_blanks(struct slice text)
{
    for (size_t len; (len = blank_length(text)) > 0;)
        text = slice_skip(text, len);
    return text;
}

static struct slice trim_blanks(struct slice text)
{
    text = skip_blanks(slice_trim(text));
    size_t end = 0;
    for (size_t at = 0; at < text.len;) {
        size_t len = blank_length(slice_skip(text, at));
        at += max_size(len, 1);
        if (!len)
            end = at;
    }
    return (struct slice){text.data, end};
}

struct reader {
    struct slice rest;
    int line;
};

/* Without its indentation and its ending. */
static struct slice take_line(struct reader *reader)
{
    struct slice line = {reader->rest.data, 0};
    while (line.len < reader->rest.len && line.data[line.len] != '\n' &&
           line.data[line.len] != '\r')
        line.len++;
    struct slice rest = slice_skip(reader->rest, line.len);
    size_t ending = slice_starts_with(rest, SLICE("\r\n")) ? 2 : min_size(rest.len, 1);
    reader->rest = slice_skip(rest, ending);
    reader->line++;
    return skip_blanks(line);
}

static bool is_continued(struct slice line)
{
    size_t backslashes = 0;
    while (backslashes < line.len && line.data[line.len - 1 - backslashes] == '\\')
        backslashes++;
    return backslashes % 2 == 1;
}

/* Unlike Java, a backslash continues its line even with unseen spaces behind it. */
static void join_lines(struct reader *reader, struct slice line, struct buf *joined)
{
    for (line = trim_blanks(line); is_continued(line); line = trim_blanks(take_line(reader)))
        buf_append(joined, line.data, line.len - 1);
    buf_append(joined, line.data, line.len);
}

/* Reads the \uXXXX at the start of text. */
static bool parse_unit_escape(struct slice text, uint32_t *unit)
{
    if (text.len < 6 || !slice_starts_with(text, SLICE("\\u")))
        return false;
    char digits[5] = {0};
    memcpy(digits, text.data + 2, 4);
    *unit = (uint32_t)strtoul(digits, NULL, 16);
    return strspn(digits, "0123456789abcdefABCDEF") == 4;
}

static char unescaped(char letter)
{
    switch (letter) {
    case 't':
        return '\t';
    case 'n':
        return '\n';
    case 'r':
        return '\r';
    case 'f':
        return '\f';
    default:
        return letter;
    }
}

static bool unescape(struct slice text, struct buf *out)
{
    while (text.len > 0) {
        size_t used = 1;
        if (text.data[0] != '\\' || text.len == 1) {
            buf_append(out, text.data, 1);
        } else if (text.data[1] != 'u') {
            *buf_extend(out, 1) = unescaped(text.data[1]);
            used = 2;
        } else {
            uint32_t unit;
            uint32_t next;
            if (!parse_unit_escape(text, &unit) || unit == 0)
                return false;
            if (!parse_unit_escape(slice_skip(text, 6), &next))
                next = 0;
            used = append_utf16(out, unit, next) ? 12 : 6;
        }
        text = slice_skip(text, used);
    }
    return true;
}

/* NULL if it has a broken escape. */
static const char *decode(struct arena *arena, struct slice text)
{
    struct buf plain = {0};
    const char *result =
        unescape(text, &plain) ? arena_copy(arena, slice_trim(buf_slice(&plain))).data : NULL;
    buf_free(&plain);
    return result;
}

static bool is_separator(char c)
{
    return c == '=' || c == ':';
}

static bool add_entry(struct properties *properties, struct slice text, int line)
{
    size_t end = 0;
    while (end < text.len && !is_separator(text.data[end]) && !blank_length(slice_skip(text, end)))
        end = min_size(end + (text.data[end] == '\\' ? 2 : 1), text.len);
    struct slice value = skip_blanks(slice_skip(text, end));
    if (value.len > 0 && is_separator(value.data[0]))
        value = skip_blanks(slice_skip(value, 1));

    struct property entry = {decode(&properties->arena, (struct slice){text.data, end}),
                             decode(&properties->arena, value), line};
    if (!entry.key || !entry.value)
        return false;
    VEC_PUSH(&properties->entries, entry);
    return true;
}

/* Returns what is wrong with it, or NULL. */
static const char *read_entry(struct properties *properties, struct reader *reader)
{
    struct slice line = take_line(reader);
    if (line.len == 0 || line.data[0] == '#' || line.data[0] == '!')
        return NULL;

    int first_line = reader->line;
    const char *fault = NULL;
    struct buf joined = {0};
    join_lines(reader, line, &joined);
    if (joined.len > 0 && !add_entry(properties, buf_slice(&joined), first_line))
        fault = "\\u must be followed by four hexadecimal digits, and not by 0000. Write a "
                "backslash as \\\\";
    buf_free(&joined);
    return fault;
}

bool properties_parse(struct properties *properties, const char *name, struct slice text,
                      struct problem *problem)
{
    struct buf utf8 = {0};
    convert_to_utf8(text, &utf8);
    struct reader reader = {buf_slice(&utf8), 0};
    const char *nul = memchr(reader.rest.data, '\0', reader.rest.len);
    const char *fault = NULL;
    while (!fault && reader.rest.len > 0) {
        fault = read_entry(properties, &reader);
        if (nul && reader.rest.data > nul)
            fault = "this is not text, as it holds a NUL byte. Save the file as UTF-8";
    }
    buf_free(&utf8);
    return !fault || problem_set(problem, "%s:%d: %s.", name, reader.line, fault);
}

const char *properties_get(const struct properties *properties, const char *key)
{
    const char *value = NULL;
    VEC_EACH (entry, &properties->entries) {
        if (strcmp(entry->key, key) == 0)
            value = entry->value;
    }
    return value;
}

void properties_free(struct properties *properties)
{
    VEC_FREE(&properties->entries);
    arena_free(&properties->arena);
}
