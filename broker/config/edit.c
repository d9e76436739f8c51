#include "config/edit.h"

#include <stdio.h>

#include "config/listener_settings.h"
#include "config/stored_passwords.h"
#include "config/table.h"
#include "config/topic_settings.h"
#include "wire/base/map.h"

static bool check_edit(const struct config_edit *edit, const struct map *earlier,
                       struct problem *problem)
{
    if (map_get(earlier, edit->name))
        return problem_set(problem, "'%.*s' appears twice. Give each setting once.",
                           SLICE_ARGS(edit->name));
    if (edit->operation < EDIT_SET || edit->operation > EDIT_SUBTRACT)
        return problem_set(problem, "Operation %d is none of set, delete, append and subtract.",
                           edit->operation);
    if (edit->operation != EDIT_DELETE && !edit->value.data)
        return problem_set(problem, "'%.*s' needs a value, not null.", SLICE_ARGS(edit->name));
    return true;
}

enum kafka_error config_edits_check(struct config_edits edits, struct problem *problem)
{
    struct map names = {0};
    size_t checked = 0;
    for (; checked < edits.count && check_edit(&edits.items[checked], &names, problem); checked++)
        map_add(&names, edits.items[checked].name, &names);
    map_free(&names);
    return checked == edits.count ? KAFKA_NONE : KAFKA_INVALID_REQUEST;
}

/* Adds the items of list that are not in *left_out, which they then join. */
static void add_items(struct slice list, struct map *left_out, struct buf *out)
{
    for (struct slice rest = list_text_items(list), item; list_text_next(&rest, &item);) {
        if (item.len == 0 || map_get(left_out, item))
            continue;
        map_add(left_out, item, left_out);
        if (out)
            buf_printf(out, "%s%.*s", out->len ? "," : "", SLICE_ARGS(item));
    }
}

/* As in Kafka, a list that is not set starts from its built-in default. */
static bool edit_list(enum setting_scope scope, const struct config_edit *edit,
                      const struct overrides *settings, struct buf *value, struct problem *problem)
{
    const struct setting *setting = setting_find(scope, edit->name);
    if (!setting)
        return setting_accept(scope, edit->name, edit->value, problem);
    char name[SETTING_NAME_LIMIT + 1];
    (void)snprintf(name, sizeof name, "%.*s", SLICE_ARGS(edit->name));
    if (setting->type != SETTING_LIST)
        return problem_set(problem, "%s is not a list, so it can only be set or deleted.", name);

    const char *current = overrides_get(settings, name);
    struct map left_out = {0};
    if (edit->operation == EDIT_SUBTRACT)
        add_items(edit->value, &left_out, NULL);
    add_items(slice_from(current ? current : setting->default_text), &left_out, value);
    add_items(edit->value, &left_out, value);
    map_free(&left_out);
    return value->len <= INT16_MAX ||
           problem_set(problem, "%s would be longer than the protocol allows.", name);
}

static enum kafka_error set(enum setting_scope scope, struct slice name, struct slice value,
                            struct overrides *settings, struct problem *problem)
{
    if (scope == SCOPE_TOPIC)
        return topic_settings_add(settings, name, value, problem);
    if (!config_dynamic_accepts(name, value, problem))
        return KAFKA_INVALID_REQUEST;
    overrides_set(settings, name, value);
    return KAFKA_NONE;
}

static enum kafka_error apply_one(enum setting_scope scope, const struct config_edit *edit,
                                  struct overrides *settings, struct problem *problem)
{
    if (edit->operation == EDIT_SET)
        return set(scope, edit->name, edit->value, settings, problem);
    if (edit->operation == EDIT_DELETE) {
        overrides_remove(settings, edit->name);
        return KAFKA_NONE;
    }
    struct buf list = {0};
    enum kafka_error error = edit_list(scope, edit, settings, &list, problem)
                                 ? set(scope, edit->name, buf_slice(&list), settings, problem)
                                 : KAFKA_INVALID_CONFIG;
    buf_free(&list);
    return error;
}

static enum kafka_error apply(enum setting_scope scope, struct config_edits edits,
                              struct overrides *settings, struct problem *problem)
{
    if (edits.replace_all)
        overrides_free(settings);
    enum kafka_error error = KAFKA_NONE;
    for (size_t i = 0; !error && i < edits.count; i++)
        error = apply_one(scope, &edits.items[i], settings, problem);
    return error;
}

enum kafka_error config_edit_topic(const struct broker_config *config, struct config_edits edits,
                                   struct overrides *settings, struct problem *problem)
{
    enum kafka_error error = apply(SCOPE_TOPIC, edits, settings, problem);
    return error ? error : topic_settings_check(config, settings, problem);
}

/* Those that the edits have just set. */
static bool encrypt_passwords(const struct broker_config *config, struct config_edits edits,
                              struct overrides *settings, struct problem *problem)
{
    struct arena arena = {0};
    bool done = true;
    for (size_t i = 0; done && i < edits.count; i++) {
        const struct config_edit *edit = &edits.items[i];
        if (edit->operation != EDIT_SET)
            continue;
        struct slice stored = stored_form_of(config, edit->name, edit->value, &arena, problem);
        done = stored.data != NULL;
        if (done)
            overrides_set(settings, edit->name, stored);
    }
    arena_free(&arena);
    return done;
}

/* A default of the cluster may be for a listener that only other brokers have. */
static bool would_be_read(const struct broker_config *config, enum config_layer layer,
                          struct slice name, struct problem *problem)
{
    char text[SETTING_NAME_LIMIT + 1];
    (void)snprintf(text, sizeof text, "%.*s", SLICE_ARGS(name));
    struct problem advice;
    return layer == LAYER_CLUSTER || config_name_is_read(config, text, &advice) ||
           problem_set(problem, "%s would be ignored. %s", text, advice.text);
}

enum kafka_error config_edit_layer(const struct broker_config *config, enum config_layer layer,
                                   struct config_edits edits, struct overrides *settings,
                                   struct problem *problem)
{
    for (size_t i = 0; i < edits.count; i++) {
        const struct config_edit *edit = &edits.items[i];
        if (edit->operation != EDIT_DELETE &&
            !(config_dynamic_belongs(layer, edit->name, problem) &&
              would_be_read(config, layer, edit->name, problem)))
            return KAFKA_INVALID_REQUEST;
    }
    enum kafka_error error = apply(SCOPE_BROKER, edits, settings, problem);
    if (error)
        return error;
    stored_passwords_renew(config, settings);
    return encrypt_passwords(config, edits, settings, problem) &&
                   config_dynamic_check(config, layer, settings, problem)
               ? KAFKA_NONE
               : KAFKA_INVALID_REQUEST;
}
