#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "wire/generator/schema.h"

enum {
    INDENT = 4,
    MAX_DEPTH = 8,
    LINE_SIZE = 256,
};

static const struct primitive primitives[] = {
    {"bool", "bool", "WIRE_BOOL", NULL},
    {"int8", "int8_t", "WIRE_INT8", NULL},
    {"int16", "int16_t", "WIRE_INT16", NULL},
    {"int32", "int32_t", "WIRE_INT32", NULL},
    {"int64", "int64_t", "WIRE_INT64", NULL},
    {"float64", "double", "WIRE_FLOAT64", NULL},
    {"uuid", "struct uuid", "WIRE_UUID", NULL},
    {"string", "struct slice", "WIRE_STRING", "{\"\", 0}"},
    {"bytes", "struct slice", "WIRE_BYTES", "{\"\", 0}"},
    {"records", "struct wire_records", "WIRE_RECORDS", "{.bytes = {\"\", 0}}"},
};

struct parser {
    struct schema *schema;
    const char *path;
    int line_number;
    char *rest_of_line;
    struct heading heading;
    struct type *open[MAX_DEPTH]; /* The message, then the structs being defined in it. */
    int depth;
};

static _Noreturn void fail(const struct parser *p, const char *what, const char *word)
{
    (void)fprintf(stderr, "%s:%d: %s: %s\n", p->path, p->line_number, what, word);
    exit(EXIT_FAILURE);
}

static const char *next_word(struct parser *p)
{
    return strtok_r(NULL, " \n", &p->rest_of_line);
}

static const char *required_word(struct parser *p, const char *what)
{
    const char *word = next_word(p);
    if (!word)
        fail(p, "missing", what);
    return word;
}

static void set_name(const struct parser *p, char *name, const char *prefix, const char *word)
{
    if (snprintf(name, NAME_SIZE, "%s%s%s", prefix, *prefix ? "_" : "", word) >= NAME_SIZE)
        fail(p, "too long", word);
}

/* What follows "name=" in word, or NULL. */
static const char *option(const char *word, const char *name)
{
    size_t len = strlen(name);
    return strncmp(word, name, len) == 0 && word[len] == '=' ? word + len + 1 : NULL;
}

static struct versions parse_versions(const struct parser *p, const char *text)
{
    char *end;
    struct versions versions;
    versions.first = versions.last = (int)strtol(text, &end, 10);
    if (*end == '+') {
        versions.last = NO_VERSION;
        end++;
    } else if (*end == '-') {
        versions.last = (int)strtol(end + 1, &end, 10);
    }
    if (!isdigit((unsigned char)*text) || *end || versions.last < versions.first)
        fail(p, "not a number or a range of versions", text);
    return versions;
}

static int parse_number(const struct parser *p, const char *text)
{
    return parse_versions(p, text).first;
}

static void close_types(struct parser *p, int depth)
{
    while (p->depth > depth) {
        struct type *type = p->open[--p->depth];
        if (!type->field_count)
            fail(p, "an unknown type, or a struct without fields", type->name);
        if (p->schema->type_count == MAX_TYPES)
            fail(p, "too many structs", type->name);
        p->schema->types[p->schema->type_count++] = type;
    }
}

static struct type *open_type(struct parser *p, const char *prefix, const char *name)
{
    struct type *type = calloc(1, sizeof *type);
    if (!type || p->depth == MAX_DEPTH)
        fail(p, "no room for", name);
    set_name(p, type->name, prefix, name);
    type->max_version = p->heading.max_version;
    type->first_flexible_version = p->heading.first_flexible_version;
    p->open[p->depth++] = type;
    return type;
}

static void parse_heading(struct parser *p)
{
    struct heading *heading = &p->heading;
    *heading = (struct heading){.key = -1, .first_flexible_version = NO_VERSION};
    set_name(p, heading->kafka_name, "", required_word(p, "a name"));

    char snake[2 * NAME_SIZE] = "";
    char *to = snake;
    for (const char *from = heading->kafka_name; *from; from++) {
        if (isupper((unsigned char)*from) && to > snake)
            *to++ = '_';
        *to++ = (char)tolower((unsigned char)*from);
    }
    set_name(p, heading->name, "", snake);

    for (const char *word = next_word(p); word; word = next_word(p)) {
        if (option(word, "key"))
            heading->key = parse_number(p, option(word, "key"));
        else if (option(word, "latest"))
            heading->max_version = parse_number(p, option(word, "latest"));
        else if (option(word, "flexible"))
            heading->first_flexible_version = parse_number(p, option(word, "flexible"));
        else
            fail(p, "unknown option", word);
    }
}

static void parse_keyword(struct parser *p, const char *word)
{
    if (strcmp(word, "api") == 0) {
        parse_heading(p);
        if (p->heading.key < 0 || p->schema->api_count == MAX_APIS)
            fail(p, "no key, or too many APIs", p->heading.kafka_name);
        p->schema->apis[p->schema->api_count++] = p->heading;
    } else if (strcmp(word, "record") == 0) {
        parse_heading(p);
        open_type(p, "", p->heading.name);
    } else if (strcmp(word, "request") == 0 || strcmp(word, "response") == 0) {
        open_type(p, p->heading.name, word);
    } else {
        fail(p, "unknown keyword", word);
    }
}

static void parse_field_type(struct parser *p, struct field *field, const char *word)
{
    field->is_array = strncmp(word, "[]", 2) == 0;
    word += field->is_array ? 2 : 0;
    for (size_t i = 0; i < sizeof primitives / sizeof *primitives; i++) {
        if (strcmp(word, primitives[i].name) == 0) {
            field->primitive = &primitives[i];
            return;
        }
    }
    char name[NAME_SIZE];
    set_name(p, name, p->open[0]->name, word);
    for (int i = 0; i < p->schema->type_count; i++) {
        if (strcmp(name, p->schema->types[i]->name) == 0) {
            field->type = p->schema->types[i];
            return;
        }
    }
    field->type = open_type(p, "", name);
}

static void parse_field_option(const struct parser *p, struct field *field, const char *word)
{
    if (strcmp(word, "nullable") == 0)
        field->nullable = (struct versions){0, NO_VERSION};
    else if (option(word, "nullable"))
        field->nullable = parse_versions(p, option(word, "nullable"));
    else if (option(word, "tag"))
        field->tag = parse_number(p, option(word, "tag"));
    else if (option(word, "default"))
        set_name(p, field->default_text, "", option(word, "default"));
    else
        field->versions = parse_versions(p, word);
}

static void parse_field(struct parser *p, const char *name)
{
    struct type *parent = p->open[p->depth - 1];
    if (parent->field_count == MAX_FIELDS)
        fail(p, "too many fields", name);
    struct field *field = &parent->fields[parent->field_count++];
    *field = (struct field){.versions = {0, NO_VERSION}, .nullable = {1, 0}, .tag = NO_TAG};
    set_name(p, field->name, "", name);
    parse_field_type(p, field, required_word(p, "a type"));
    for (const char *word = next_word(p); word; word = next_word(p))
        parse_field_option(p, field, word);

    for (const struct field *earlier = parent->fields; earlier < field; earlier++)
        if (field->tag != NO_TAG && earlier->tag >= field->tag)
            fail(p, "tags must rise", name);
}

static void parse_line(struct parser *p, char *line)
{
    int indent = (int)strspn(line, " ");
    const char *word = strtok_r(line, " \n", &p->rest_of_line);
    if (!word || *word == '#')
        return;
    if (indent % INDENT || indent / INDENT > p->depth)
        fail(p, "wrongly indented", word);
    close_types(p, indent / INDENT);
    if (p->depth)
        parse_field(p, word);
    else
        parse_keyword(p, word);
}

void schema_parse(struct schema *schema, const char *path)
{
    struct parser p = {.schema = schema, .path = path};
    FILE *file = fopen(path, "r");
    if (!file)
        fail(&p, "cannot open", strerror(errno));
    char line[LINE_SIZE];
    while (fgets(line, sizeof line, file)) {
        p.line_number++;
        parse_line(&p, line);
    }
    if (ferror(file) || fclose(file))
        fail(&p, "cannot read", strerror(errno));
    close_types(&p, 0);
}
