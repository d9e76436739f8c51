#include "config/setting.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "config/throttled_replicas.h"
#include "wire/base/alloc.h"

struct slice list_text_items(struct slice text)
{
    text = slice_trim(text);
    return text.len ? text : SLICE_NULL;
}

bool list_text_next(struct slice *rest, struct slice *item)
{
    if (!slice_split(rest, ',', item))
        return false;
    *item = slice_trim(*item);
    return true;
}

static bool is_word(struct slice text, const char *word)
{
    return text.len == strlen(word) && strncasecmp(text.data, word, text.len) == 0;
}

static bool is_whole_number(const struct setting *setting)
{
    return setting->type == SETTING_SHORT || setting->type == SETTING_INT ||
           setting->type == SETTING_LONG;
}

static int64_t highest(const struct setting *setting)
{
    if (setting->has_max)
        return setting->max;
    if (setting->type == SETTING_SHORT)
        return INT16_MAX;
    return setting->type == SETTING_INT ? INT32_MAX : INT64_MAX;
}

static int64_t lowest(const struct setting *setting)
{
    return setting->has_min ? setting->min : -highest(setting) - 1;
}

/* -1 if it is none of them. */
static int choice_index(const struct setting *setting, struct slice text)
{
    for (int i = 0; setting->choices[i]; i++) {
        const char *choice = setting->choices[i];
        if (setting->any_case ? is_word(text, choice) : slice_is(text, choice))
            return i;
    }
    return -1;
}

static bool parse_choices(const struct setting *setting, struct slice text, int64_t *value)
{
    if (setting->type != SETTING_LIST) {
        *value = choice_index(setting, text);
        return *value >= 0;
    }
    *value = 0;
    for (struct slice rest = list_text_items(text), item; list_text_next(&rest, &item);) {
        int index = choice_index(setting, item);
        if (index < 0)
            return false;
        *value |= INT64_C(1) << index;
    }
    return true;
}

bool setting_parse_double(struct slice text, double *value)
{
    char *copy = slice_dup(text);
    char *end = NULL;
    *value = strtod(copy, &end);
    bool whole = text.len > 0 && end == copy + text.len;
    free(copy);
    return whole && isfinite(*value);
}

/* *integer is what a flag, number or choice comes to. */
static bool parse(const struct setting *setting, struct slice text, int64_t *integer)
{
    *integer = 0;
    if (setting->accepts && !setting->accepts(text))
        return false;
    if (setting->choices)
        return parse_choices(setting, text, integer);
    if (setting->type == SETTING_BOOLEAN) {
        *integer = is_word(text, "true");
        return *integer || is_word(text, "false");
    }
    if (is_whole_number(setting))
        return slice_to_i64(text, integer) && *integer >= lowest(setting) &&
               *integer <= highest(setting);
    if (setting->type == SETTING_DOUBLE) {
        double real;
        return setting_parse_double(text, &real) &&
               (!setting->has_min || real >= (double)setting->min) &&
               (!setting->has_max || real <= (double)setting->max);
    }
    return true;
}

static void print_choices(const struct setting *setting, struct buf *out)
{
    buf_printf(out, setting->type == SETTING_LIST ? "a list out of " : "one of ");
    for (size_t i = 0; setting->choices[i]; i++)
        buf_printf(out, "%s%s", i ? ", " : "", setting->choices[i]);
}

static void print_range(const struct setting *setting, struct buf *out)
{
    bool whole = is_whole_number(setting);
    buf_printf(out, whole ? "a whole number" : "a number");
    if (setting->has_max || (whole && setting->type != SETTING_LONG))
        buf_printf(out, " from %" PRId64 " to %" PRId64, lowest(setting), highest(setting));
    else if (setting->has_min)
        buf_printf(out, " from %" PRId64 " up", setting->min);
}

void setting_print_allowed(const struct setting *setting, struct buf *out)
{
    if (setting->allowed)
        buf_printf(out, "%s", setting->allowed);
    else if (setting->choices)
        print_choices(setting, out);
    else if (setting->type == SETTING_BOOLEAN)
        buf_printf(out, "true or false");
    else if (is_whole_number(setting) || setting->type == SETTING_DOUBLE)
        print_range(setting, out);
    else
        buf_printf(out, "text");
}

static bool is_default(const struct setting *setting, struct slice text)
{
    struct arena arena = {0};
    const char *value = setting_canonical(setting, arena_copy(&arena, text).data, &arena);
    bool same = strcmp(value, setting->default_text ? setting->default_text : "") == 0;
    arena_free(&arena);
    return same;
}

bool setting_check(const struct setting *setting, struct slice text, struct problem *problem)
{
    text = text.len ? slice_trim(text) : SLICE("");
    if (memchr(text.data, '\0', text.len))
        return problem_set(problem, "may not hold a NUL character");

    int64_t integer;
    if (!parse(setting, text, &integer)) {
        struct buf allowed = {0};
        setting_print_allowed(setting, &allowed);
        problem_set(problem, "must be %s", buf_text(&allowed));
        buf_free(&allowed);
        return false;
    }
    if (setting->support == SETTING_UNSUPPORTED && !is_default(setting, text)) {
        const char *fallback = setting->default_text ? setting->default_text : "";
        return problem_set(problem, "is not supported. %s Remove the setting%s%s", setting->doc,
                           *fallback ? ", or set it to " : "", fallback);
    }
    return true;
}

int64_t setting_integer(const struct setting *setting, const char *text)
{
    int64_t integer = 0;
    if (text)
        INVARIANT(parse(setting, slice_trim(slice_from(text)), &integer));
    return integer;
}

void setting_store(const struct setting *setting, const char *text, void *config,
                   struct arena *arena)
{
    void *field = (char *)config + setting->offset;
    switch (setting->field) {
    case FIELD_NONE:
        break;
    case FIELD_BOOL:
        *(bool *)field = setting_integer(setting, text) != 0;
        break;
    case FIELD_I32:
        *(int32_t *)field = (int32_t)setting_integer(setting, text);
        break;
    case FIELD_I64:
        *(int64_t *)field = setting_integer(setting, text);
        break;
    case FIELD_ENUM:
        *(unsigned *)field = (unsigned)setting_integer(setting, text);
        break;
    case FIELD_DOUBLE:
        *(double *)field = text ? strtod(text, NULL) : 0;
        break;
    case FIELD_TEXT:
        *(const char **)field = text && *text ? text : NULL;
        break;
    case FIELD_REPLICAS:
        *(struct throttled_replicas *)field = throttled_replicas_parse(slice_from(text), arena);
        break;
    }
}

const char *setting_format_double(double value, struct arena *arena)
{
    enum {
        MAX_DECIMALS = 20
    };
    bool plain = value == 0 || (fabs(value) >= 1e-3 && fabs(value) < 1e7);
    const char *text = "";
    for (int decimals = 1; decimals <= MAX_DECIMALS; decimals++) {
        text = arena_printf(arena, plain ? "%.*f" : "%.*E", decimals, value).data;
        if (strtod(text, NULL) == value)
            break;
    }
    const char *exponent = strchr(text, 'E');
    if (!exponent)
        return text;
    return arena_printf(arena, "%.*sE%ld", (int)(exponent - text), text,
                        strtol(exponent + 1, NULL, 10))
        .data;
}

static const char *format_list(struct slice text, struct arena *arena)
{
    struct buf joined = {0};
    const char *separator = "";
    for (struct slice rest = list_text_items(text), item; list_text_next(&rest, &item);) {
        buf_printf(&joined, "%s%.*s", separator, SLICE_ARGS(item));
        separator = ",";
    }
    const char *result = arena_copy(arena, buf_slice(&joined)).data;
    buf_free(&joined);
    return result;
}

const char *setting_canonical(const struct setting *setting, const char *text, struct arena *arena)
{
    if (!text)
        return NULL;
    if (setting->type == SETTING_BOOLEAN)
        return setting_integer(setting, text) ? "true" : "false";
    if (is_whole_number(setting))
        return arena_printf(arena, "%" PRId64, setting_integer(setting, text)).data;
    if (setting->type == SETTING_DOUBLE)
        return setting_format_double(strtod(text, NULL), arena);
    if (setting->type == SETTING_LIST)
        return format_list(slice_from(text), arena);
    return arena_copy(arena, slice_trim(slice_from(text))).data;
}
