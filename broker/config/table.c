#include "config/table.h"

#include "config/rows.h"
#include "wire/base/nearest.h"

enum {
    LONGEST_QUOTE = 200, /* Of a name or value in a message. */
};

const struct setting_section *setting_section_at(size_t index)
{
    const struct setting_section *const parts[] = {
        broker_sections, limit_sections,  tls_sections,   sasl_sections,
        acl_sections,    secret_sections, topic_sections, foreign_sections};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        for (const struct setting_section *section = parts[i]; section->title; section++) {
            if (index-- == 0)
                return section;
        }
    }
    return NULL;
}

const struct setting *setting_next(struct setting_cursor *cursor)
{
    if (cursor->next == cursor->end) {
        const struct setting_section *section = setting_section_at(cursor->sections_begun++);
        if (!section)
            return NULL;
        cursor->next = section->rows;
        cursor->end = section->rows + section->count;
    }
    return cursor->next++;
}

const char *setting_name_in(const struct setting *setting, enum setting_scope scope)
{
    return scope == SCOPE_TOPIC ? setting->topic_name : setting->name;
}

/* Listeners' names may hold dots, so the setting is the longest end of name that is one. */
static const struct setting *find_for_listener(struct slice name)
{
    struct slice rest = slice_skip(name, strlen(LISTENER_PREFIX));
    for (struct slice part;
         name.len <= SETTING_NAME_LIMIT && slice_split(&rest, '.', &part) && rest.len;) {
        struct setting_cursor cursor = {0};
        for (const struct setting *setting; (setting = setting_next(&cursor));) {
            if (setting->per_listener && slice_is(rest, setting->name))
                return setting;
        }
    }
    return NULL;
}

const struct setting *setting_find(enum setting_scope scope, struct slice name)
{
    if (scope == SCOPE_BROKER && slice_starts_with(name, SLICE(LISTENER_PREFIX)))
        return find_for_listener(name);
    const struct setting_section *section;
    for (size_t i = 0; (section = setting_section_at(i)); i++) {
        for (size_t row = 0; row < section->count; row++) {
            const char *known = setting_name_in(&section->rows[row], scope);
            if (known && name.len && *known == *name.data && slice_is(name, known))
                return &section->rows[row];
        }
    }
    return NULL;
}

const struct setting *setting_fallback(const struct setting *setting)
{
    return setting->fallback ? setting_find(SCOPE_BROKER, slice_from(setting->fallback)) : NULL;
}

/* For settings that Kafka 3.0 removed. */
static const char *successor_of(struct slice name)
{
    if (slice_is(name, "port") || slice_is(name, "host.name"))
        return "listeners";
    if (slice_is(name, "advertised.port") || slice_is(name, "advertised.host.name"))
        return "advertised.listeners";
    return NULL;
}

const char *setting_suggest(enum setting_scope scope, struct slice name)
{
    if (scope == SCOPE_BROKER && successor_of(name))
        return successor_of(name);
    const struct setting *twin =
        setting_find(scope == SCOPE_TOPIC ? SCOPE_BROKER : SCOPE_TOPIC, name);
    if (twin && setting_name_in(twin, scope))
        return setting_name_in(twin, scope);

    struct nearest nearest = nearest_to(name);
    struct setting_cursor cursor = {0};
    for (const struct setting *setting; (setting = setting_next(&cursor));) {
        if (setting_name_in(setting, scope))
            nearest_offer(&nearest, setting_name_in(setting, scope));
    }
    return nearest.best;
}

static struct slice shortened(struct slice text)
{
    return (struct slice){text.data, min_size(text.len, LONGEST_QUOTE)};
}

const struct setting *setting_accept(enum setting_scope scope, struct slice name,
                                     struct slice value, struct problem *problem)
{
    const struct setting *setting = setting_find(scope, name);
    if (!setting) {
        const char *nearest = setting_suggest(scope, name);
        problem_set(problem, "'%.*s' is not a %s setting.%s%s%s", SLICE_ARGS(shortened(name)),
                    scope == SCOPE_TOPIC ? "topic" : "broker", nearest ? " Did you mean " : "",
                    nearest ? nearest : "", nearest ? "?" : "");
        return NULL;
    }
    struct problem why;
    if (setting_check(setting, value, &why))
        return setting;
    if (setting->type == SETTING_PASSWORD)
        problem_set(problem, "%.*s %s.", SLICE_ARGS(name), why.text);
    else if (setting->support == SETTING_UNSUPPORTED)
        problem_set(problem, "%.*s=%.*s %s.", SLICE_ARGS(name), SLICE_ARGS(shortened(value)),
                    why.text);
    else
        problem_set(problem, "%.*s %s, not '%.*s'.", SLICE_ARGS(name), why.text,
                    SLICE_ARGS(shortened(value)));
    return NULL;
}
