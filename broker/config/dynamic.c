#include "config/dynamic.h"

#include "config/state.h"
#include "config/stored_passwords.h"
#include "config/table.h"

bool config_dynamic_accepts(struct slice name, struct slice value, struct problem *problem)
{
    const struct setting *setting = setting_find(SCOPE_BROKER, name);
    if (setting && !setting->dynamic)
        return problem_set(problem,
                           "%s cannot be updated dynamically. Set it in the broker's file and "
                           "restart the broker.",
                           setting->name);
    return setting_accept(SCOPE_BROKER, name, value, problem);
}

bool config_dynamic_belongs(enum config_layer layer, struct slice name, struct problem *problem)
{
    const struct setting *setting = setting_find(SCOPE_BROKER, name);
    if (!setting || !slice_starts_with(slice_from(setting->name), SLICE("ssl.")))
        return true;
    if (layer == LAYER_CLUSTER)
        return problem_set(problem, "%s is set for one broker at a time. Name the broker.",
                           setting->name);
    bool is_of_store = strstr(setting->name, "store.") || setting->type == SETTING_PASSWORD;
    return !is_of_store || !slice_is(name, setting->name) ||
           problem_set(problem,
                       "%s is set for one listener at a time, as " LISTENER_PREFIX "NAME.%s.",
                       setting->name, setting->name);
}

/* Kafka takes these from ZooKeeper, and a broker that did not would let in other clients. */
static bool guards_access(const char *name)
{
    static const char *const starts[] = {"listener", "advertised.listeners", "ssl.", "sasl."};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (slice_starts_with(slice_from(name), slice_from(starts[i])))
            return true;
    }
    return false;
}

static bool is_as_in_file(const struct broker_config *config, const struct override *entry)
{
    const char *text = overrides_get(&config->state->layers[LAYER_STATIC], entry->name);
    return text && strcmp(text, entry->value) == 0;
}

/* Returns the kind, and for the last two the rest of its sentence. */
static enum finding_kind judge_stored(const struct broker_config *config,
                                      const struct override *entry, const struct setting *setting,
                                      struct problem *why)
{
    static const char move[] = "Put it in the broker's file, restart Kafka, and remove it with "
                               "kafka-configs.sh --alter --delete-config.";
    if (setting && setting->support == SETTING_NO_EFFECT)
        return FINDING_NO_EFFECT;
    if (setting && setting->type == SETTING_PASSWORD && setting->dynamic) {
        struct arena arena = {0};
        bool opens = stored_value_of(config, entry, &arena, why).data != NULL;
        arena_free(&arena);
        return opens ? FINDING_HONOURED : FINDING_BLOCKING;
    }
    if (setting ? setting->type == SETTING_PASSWORD
                : !!strstr(entry->value, "encryptedPassword:")) {
        problem_set(why, "%s is a password that is not taken from ZooKeeper. %s", entry->name,
                    move);
        return FINDING_BLOCKING;
    }
    if (!setting_accept(SCOPE_BROKER, slice_from(entry->name), slice_from(entry->value), why))
        return guards_access(entry->name) || (setting && setting->support == SETTING_UNSUPPORTED)
                   ? FINDING_BLOCKING
                   : FINDING_WARNING;
    INVARIANT(setting);
    if (setting->dynamic || is_as_in_file(config, entry))
        return FINDING_HONOURED;
    problem_set(why, "%s is not taken from ZooKeeper. %s", entry->name, move);
    return guards_access(entry->name) ? FINDING_BLOCKING : FINDING_WARNING;
}

void config_dynamic_review(const struct broker_config *config, const char *path,
                           const struct overrides *settings, struct findings *findings)
{
    VEC_EACH (entry, &settings->entries) {
        const struct setting *setting = setting_find(SCOPE_BROKER, slice_from(entry->name));
        struct problem why;
        enum finding_kind kind = judge_stored(config, entry, setting, &why);
        if (kind < FINDING_WARNING)
            findings_add(findings, kind, entry->name, "%s", setting->doc);
        else
            findings_add(findings, kind, entry->name, "%s: %s", path, why.text);
    }
}

static bool select_usable(const struct broker_config *config, enum config_layer layer,
                          const struct overrides *settings, struct overrides *usable,
                          struct problem *problem)
{
    struct arena arena = {0};
    bool valid = true;
    for (size_t i = 0; valid && i < settings->entries.count; i++) {
        const struct override *entry = &settings->entries.items[i];
        struct slice name = slice_from(entry->name);
        const struct setting *setting = setting_find(SCOPE_BROKER, name);
        if (!setting || !setting->dynamic || !config_dynamic_belongs(layer, name, problem))
            continue;
        struct slice value = stored_value_of(config, entry, &arena, problem);
        valid = value.data && setting_accept(SCOPE_BROKER, name, value, problem);
        if (valid)
            overrides_set(usable, name, value);
    }
    arena_free(&arena);
    return valid;
}

/* The topic defaults that would result from usable in place of a layer. */
static struct topic_config try_layer(const struct broker_config *config, enum config_layer layer,
                                     const struct overrides *usable)
{
    struct config_state state = {0};
    memcpy(state.layers, config->state->layers, sizeof state.layers);
    state.layers[layer] = *usable;
    struct broker_config trial = {.state = &state};
    config_refill(&trial);
    return trial.topic_defaults;
}

static bool select_checked(const struct broker_config *config, enum config_layer layer,
                           const struct overrides *settings, struct overrides *usable,
                           struct problem *problem)
{
    INVARIANT(layer != LAYER_STATIC);
    if (!select_usable(config, layer, settings, usable, problem))
        return false;
    struct topic_config defaults = try_layer(config, layer, usable);
    return topic_defaults_check(&defaults, NULL, problem);
}

bool config_dynamic_check(const struct broker_config *config, enum config_layer layer,
                          const struct overrides *settings, struct problem *problem)
{
    struct overrides usable = {0};
    bool valid = select_checked(config, layer, settings, &usable, problem);
    overrides_free(&usable);
    return valid;
}

void config_dynamic_preview(const struct broker_config *config, enum config_layer layer,
                            const struct overrides *settings,
                            void (*visit)(void *arg, const struct broker_config *preview),
                            void *arg)
{
    struct overrides usable = {0};
    struct problem problem;
    INVARIANT(select_usable(config, layer, settings, &usable, &problem));
    struct config_state state = *config->state;
    state.layers[layer] = usable;
    struct broker_config preview = *config;
    preview.state = &state;
    visit(arg, &preview);
    overrides_free(&usable);
}

bool config_dynamic_apply(struct broker_config *config, enum config_layer layer,
                          const struct overrides *settings, struct problem *problem)
{
    struct overrides usable = {0};
    if (!select_checked(config, layer, settings, &usable, problem)) {
        overrides_free(&usable);
        config_dynamic_distrust(config, layer);
        return false;
    }
    overrides_free(&config->state->layers[layer]);
    config->state->layers[layer] = usable;
    config->state->unreadable[layer] = false;
    config_refill(config);
    return true;
}

void config_dynamic_distrust(struct broker_config *config, enum config_layer layer)
{
    config->state->unreadable[layer] = true;
    config_refill(config);
}
