#include "config/describe.h"

#include "config/state.h"
#include "config/table.h"

enum {
    LONGEST_FALLBACK_CHAIN = 3,
    MOST_SYNONYMS = 1 + (CONFIG_LAYERS + 1) * LONGEST_FALLBACK_CHAIN,
};

static const enum config_source layer_sources[CONFIG_LAYERS] = {
    [LAYER_BROKER] = CONFIG_FROM_DYNAMIC_BROKER,
    [LAYER_CLUSTER] = CONFIG_FROM_DYNAMIC_DEFAULT,
    [LAYER_STATIC] = CONFIG_FROM_STATIC,
};

struct builder {
    const struct config_state *state;
    struct arena *arena;
    struct config_descriptions list;
    struct config_synonym synonyms[MOST_SYNONYMS]; /* Of the setting at hand. */
    size_t synonym_count;
};

static struct builder builder_for(const struct broker_config *config, enum setting_scope scope,
                                  struct arena *arena)
{
    size_t most = 0;
    struct setting_cursor cursor = {0};
    for (const struct setting *setting; (setting = setting_next(&cursor));)
        most += setting_name_in(setting, scope) != NULL;
    for (size_t layer = 0; scope == SCOPE_BROKER && layer < CONFIG_LAYERS; layer++)
        most += config->state->layers[layer].entries.count;
    return (struct builder){
        .state = config->state,
        .arena = arena,
        .list.items = ARENA_NEW(arena, struct config_description, most),
    };
}

static void add_synonym(struct builder *builder, const char *name, const char *value,
                        enum config_source source)
{
    INVARIANT(builder->synonym_count < MOST_SYNONYMS);
    builder->synonyms[builder->synonym_count++] = (struct config_synonym){name, value, source};
}

/* The setting that falls back on this one, directly or not, or else this one. */
static const struct setting *head_of_chain(const struct setting *setting)
{
    struct setting_cursor cursor = {0};
    for (const struct setting *other; setting->unit_ms && (other = setting_next(&cursor));) {
        if (other->fallback && strcmp(other->fallback, setting->name) == 0) {
            setting = other;
            cursor = (struct setting_cursor){0};
        }
    }
    return setting;
}

/* Like Kafka, lists the chain of fallbacks layer by layer, from this setting's first value on. */
static void add_broker_synonyms(struct builder *builder, const struct setting *setting)
{
    const struct setting *head = head_of_chain(setting);
    bool begun = false;
    for (size_t layer = 0; setting->name && layer <= CONFIG_LAYERS; layer++) {
        bool is_default = layer == CONFIG_LAYERS;
        for (const struct setting *link = head; link; link = setting_fallback(link)) {
            const char *text = is_default
                                   ? link->default_text
                                   : overrides_get(&builder->state->layers[layer], link->name);
            begun = begun || (text && link == setting);
            if (text && begun && !(is_default && link->unlisted))
                add_synonym(builder, link->name, link->type == SETTING_PASSWORD ? NULL : text,
                            is_default ? CONFIG_FROM_DEFAULT : layer_sources[layer]);
        }
    }
}

/* Takes the synonyms gathered so far. */
static void add_description(struct builder *builder, const struct setting *setting,
                            enum setting_scope scope, const char *text)
{
    size_t count = builder->synonym_count;
    struct config_synonym *synonyms = ARENA_NEW(builder->arena, struct config_synonym, count);
    memcpy(synonyms, builder->synonyms, count * sizeof *synonyms);
    bool sensitive = setting->type == SETTING_PASSWORD;
    const char *doc = setting->doc;
    if (setting->support != SETTING_HONOURED) {
        const char *verdict = setting->support == SETTING_NO_EFFECT ? "No effect" : "Not supported";
        doc = arena_printf(builder->arena, "%s. %s", verdict, doc).data;
    }
    builder->list.items[builder->list.count++] = (struct config_description){
        .name = setting_name_in(setting, scope),
        .value = sensitive ? NULL : setting_canonical(setting, text, builder->arena),
        .source = count ? synonyms[0].source : CONFIG_FROM_DEFAULT,
        .read_only = scope == SCOPE_BROKER && !setting->dynamic,
        .sensitive = sensitive,
        .type = (int8_t)setting->type,
        .doc = doc,
        .synonyms = synonyms,
        .synonym_count = count,
    };
    builder->synonym_count = 0;
}

struct config_descriptions config_describe_topic_defaults(const struct broker_config *config,
                                                          struct arena *arena)
{
    struct builder builder = builder_for(config, SCOPE_TOPIC, arena);
    struct setting_cursor cursor = {0};
    for (const struct setting *setting; (setting = setting_next(&cursor));) {
        if (!setting->topic_name)
            continue;
        add_broker_synonyms(&builder, setting);
        add_description(&builder, setting, SCOPE_TOPIC,
                        config_resolved_text(config->state, setting, arena));
    }
    return builder.list;
}

static void lay_over(struct config_description *described, const char *text, struct arena *arena)
{
    struct problem problem;
    const struct setting *setting =
        setting_accept(SCOPE_TOPIC, slice_from(described->name), slice_from(text), &problem);
    if (!setting)
        return;
    size_t inherited = described->synonym_count++;
    struct config_synonym *synonyms = ARENA_NEW(arena, struct config_synonym, inherited + 1);
    memcpy(synonyms + 1, described->synonyms, inherited * sizeof *synonyms);
    described->value = setting_canonical(setting, text, arena);
    described->source = CONFIG_FROM_TOPIC;
    described->synonyms = synonyms;
    synonyms[0] = (struct config_synonym){described->name, described->value, CONFIG_FROM_TOPIC};
}

struct config_descriptions config_describe_over(struct config_descriptions defaults,
                                                const struct overrides *own, struct arena *arena)
{
    if (own->entries.count == 0)
        return defaults;
    struct config_description *items = ARENA_NEW(arena, struct config_description, defaults.count);
    for (size_t i = 0; i < defaults.count; i++) {
        items[i] = defaults.items[i];
        const char *text = overrides_get(own, items[i].name);
        if (text)
            lay_over(&items[i], text, arena);
    }
    return (struct config_descriptions){items, defaults.count};
}

/* Under the name that it was set by, which may be a listener's. */
static void describe_entry(struct builder *builder, const struct override *entry, size_t layer)
{
    const struct setting *setting = setting_find(SCOPE_BROKER, slice_from(entry->name));
    add_synonym(builder, entry->name, setting->type == SETTING_PASSWORD ? NULL : entry->value,
                layer_sources[layer]);
    add_description(builder, setting, SCOPE_BROKER, entry->value);
    builder->list.items[builder->list.count - 1].name = entry->name;
}

static void describe_listeners_settings(struct builder *builder)
{
    const struct overrides *layers = builder->state->layers;
    for (size_t layer = 0; layer < CONFIG_LAYERS; layer++) {
        VEC_EACH (entry, &layers[layer].entries) {
            bool shown = slice_starts_with(slice_from(entry->name), SLICE(LISTENER_PREFIX));
            for (size_t higher = 0; higher < layer; higher++)
                shown = shown && !overrides_get(&layers[higher], entry->name);
            if (shown)
                describe_entry(builder, entry, layer);
        }
    }
}

struct config_descriptions config_describe_broker(const struct broker_config *config,
                                                  struct arena *arena)
{
    struct builder builder = builder_for(config, SCOPE_BROKER, arena);
    struct setting_cursor cursor = {0};
    for (const struct setting *setting; (setting = setting_next(&cursor));) {
        if (!setting->name)
            continue;
        add_broker_synonyms(&builder, setting);
        if (!setting->unlisted || builder.synonym_count > 0)
            add_description(&builder, setting, SCOPE_BROKER, config_text(config->state, setting));
    }
    describe_listeners_settings(&builder);
    return builder.list;
}

struct config_descriptions config_describe_cluster(const struct broker_config *config,
                                                   struct arena *arena)
{
    struct builder builder = builder_for(config, SCOPE_BROKER, arena);
    VEC_EACH (entry, &config->state->layers[LAYER_CLUSTER].entries)
        describe_entry(&builder, entry, LAYER_CLUSTER);
    return builder.list;
}
