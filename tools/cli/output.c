#include "tools/cli/output.h"

#include <ctype.h>
#include <errno.h>
#include <unistd.h>

#include "wire/base/buf.h"

enum {
    MOST_COLUMNS = 16,
    COLUMN_GAP = 2,
};

static const char *const tone_codes[] = {
    [TONE_STRONG] = "1",   [TONE_FAINT] = "2", [TONE_GOOD] = "32",
    [TONE_WARNING] = "33", [TONE_BAD] = "31",
};

static bool wants_colour(void)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0) &&
           isatty(STDOUT_FILENO);
}

/* The bytes of the printable UTF-8 character at text, or 0. */
static size_t printable_length(const unsigned char *text)
{
    if (text[0] < 0x80)
        return isprint(text[0]) ? 1 : 0;
    size_t len = 2 + (size_t)(text[0] >= 0xE0) + (text[0] >= 0xF0);
    for (size_t i = 1; i < len; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
    }
    bool control = text[0] == 0xC2 && text[1] < 0xA0;
    return text[0] < 0xC2 || text[0] > 0xF4 || control ? 0 : len;
}

/* Returns the width in characters. */
static size_t escape(struct buf *out, const char *text)
{
    size_t width = 0;
    while (*text) {
        size_t len = printable_length((const unsigned char *)text);
        if (len)
            buf_append(out, text, len);
        else
            buf_printf(out, "\\x%02x", (unsigned char)*text);
        width += len ? 1 : strlen("\\x00");
        text += max_size(len, 1);
    }
    return width;
}

void write_plainly(FILE *to, const char *text)
{
    struct buf plain = {0};
    escape(&plain, text);
    fputs(buf_text(&plain), to);
    buf_free(&plain);
}

__attribute__((format(printf, 3, 0))) static void write_toned(FILE *to, enum tone tone,
                                                              const char *format, va_list args)
{
    char *text = xvprintf(format, args);
    bool coloured = tone != TONE_PLAIN && wants_colour();
    if (coloured)
        fprintf(to, "\x1b[%sm", tone_codes[tone]);
    write_plainly(to, text);
    if (coloured)
        fputs("\x1b[0m", to);
    free(text);
}

#define WRITE_ARGUMENTS(to, tone, format)    \
    do {                                     \
        va_list args;                        \
        va_start(args, format);              \
        write_toned(to, tone, format, args); \
        va_end(args);                        \
    } while (0)

void say_nothing(void)
{
    putchar('\n');
    if (ferror(stdout))
        leave(EXIT_TROUBLE);
}

void print(enum tone tone, const char *format, ...)
{
    WRITE_ARGUMENTS(stdout, tone, format);
}

void say(enum tone tone, const char *format, ...)
{
    WRITE_ARGUMENTS(stdout, tone, format);
    say_nothing();
}

static void begin_complaint(void)
{
    fflush(stdout);
    fputs("odradek: ", stderr);
}

void complain(const char *format, ...)
{
    begin_complaint();
    WRITE_ARGUMENTS(stderr, TONE_PLAIN, format);
    fputc('\n', stderr);
}

void fail(const char *format, ...)
{
    begin_complaint();
    WRITE_ARGUMENTS(stderr, TONE_PLAIN, format);
    fputc('\n', stderr);
    leave(EXIT_TROUBLE);
}

void leave(int status)
{
    if (fflush(stdout) != 0 || ferror(stdout)) {
        /* A reader such as head has simply seen enough. */
        if (errno != EPIPE)
            fprintf(stderr, "odradek: cannot write the output: %s\n", strerror(errno));
        status = EXIT_TROUBLE;
    }
    _exit(status);
}

static void dump(json_t *json, size_t flags)
{
    INVARIANT(json);
    json_dumpf(json, stdout, flags | JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
    json_decref(json);
    say_nothing();
}

void print_json(json_t *json)
{
    dump(json, JSON_INDENT(2));
}

void print_json_line(json_t *json)
{
    dump(json, JSON_COMPACT);
}

static size_t write_scalar(struct buf *out, const json_t *value)
{
    size_t before = out->len;
    if (json_string_length(value) > 0)
        return escape(out, json_string_value(value));
    if (json_is_integer(value))
        buf_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_boolean(value))
        buf_printf(out, json_is_true(value) ? "yes" : "no");
    else
        buf_printf(out, "-");
    return out->len - before;
}

/* Returns its width. */
static size_t write_cell(struct buf *out, const json_t *value)
{
    size_t count = json_array_size(value);
    if (count == 0)
        return write_scalar(out, value);
    size_t width = count - 1;
    for (size_t i = 0; i < count; i++) {
        buf_append(out, ",", i > 0);
        width += write_scalar(out, json_array_get(value, i));
    }
    return width;
}

struct column {
    struct slice key;
    size_t width;
};

static size_t write_title(struct buf *out, struct slice key)
{
    for (size_t i = 0; i < key.len; i++)
        *buf_extend(out, 1) = (char)(key.data[i] == '_' ? '-' : toupper(key.data[i]));
    return key.len;
}

/* Writes the titles if there is no row, and widens the columns as needed. */
static void write_row(struct buf *out, struct column *columns, size_t count, const json_t *row)
{
    out->len = 0;
    for (struct column *column = columns; column < columns + count; column++) {
        struct slice key = column->key;
        size_t width =
            row ? write_cell(out, json_object_getn(row, key.data, key.len)) : write_title(out, key);
        column->width = max_size(column->width, width);
        if (column + 1 < columns + count)
            buf_printf(out, "%*s", (int)(column->width - width + COLUMN_GAP), "");
    }
}

void print_table(const json_t *rows, const char *keys)
{
    struct column columns[MOST_COLUMNS] = {0};
    size_t count = 0;
    for (struct slice rest = slice_from(keys), key; slice_split(&rest, ' ', &key); count++) {
        INVARIANT(count < MOST_COLUMNS);
        columns[count].key = key;
    }
    struct buf line = {0};
    for (size_t i = 0; i < json_array_size(rows); i++)
        write_row(&line, columns, count, json_array_get(rows, i));
    write_row(&line, columns, count, NULL);
    say(TONE_STRONG, "%s", buf_text(&line));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        write_row(&line, columns, count, json_array_get(rows, i));
        say(TONE_PLAIN, "%s", buf_text(&line));
    }
    buf_free(&line);
}

void print_rows(const struct cli *cli, json_t *rows, const char *keys)
{
    if (cli->json) {
        print_json(rows);
        return;
    }
    print_table(rows, keys);
    json_decref(rows);
}

const char *shell_word(struct arena *arena, const char *name)
{
    struct buf quoted = {0};
    bool plain = *name != '\0';
    for (const char *c = name; *c; c++) {
        plain &= isalnum((unsigned char)*c) || strchr("._-", *c);
        if (*c == '\'')
            buf_printf(&quoted, "'\\''");
        else
            buf_append(&quoted, c, 1);
    }
    const char *word = plain ? name : arena_printf(arena, "'%s'", buf_text(&quoted)).data;
    buf_free(&quoted);
    return word;
}

json_t *json_text(const char *text)
{
    return text ? zk_json_text(slice_from(text)) : json_null();
}

json_t *json_known(int64_t number)
{
    return number < 0 ? json_null() : json_integer(number);
}

const char *text_in(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

int64_t number_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? json_integer_value(value) : -1;
}
