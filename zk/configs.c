#include "zk/configs.h"

#include "zk/json.h"

#define CONFIG_ROOT "/config/"

enum {
    CONFIG_VERSION = 1,
    CHANGE_VERSION = 2,
};

const char *zk_topic_config_path(struct arena *arena, struct slice topic)
{
    return arena_printf(arena, ZK_TOPIC_CONFIGS "/%.*s", SLICE_ARGS(topic)).data;
}

const char *zk_broker_config_path(struct arena *arena, int32_t broker_id)
{
    return arena_printf(arena, ZK_BROKER_CONFIGS "/%d", broker_id).data;
}

struct slice zk_config_encode(struct arena *arena, const struct overrides *settings)
{
    json_t *config = json_object();
    VEC_EACH (entry, &settings->entries)
        json_object_set_new(config, entry->name, zk_json_text(slice_from(entry->value)));
    return zk_json_dump(arena,
                        json_pack("{s:i, s:o}", "version", CONFIG_VERSION, "config", config));
}

static bool decode_settings(json_t *config, struct overrides *settings, struct problem *problem)
{
    if (!json_is_object(config))
        return problem_set(problem, "\"config\" is missing, or is not an object");
    for (void *at = json_object_iter(config); at; at = json_object_iter_next(config, at)) {
        const char *name = json_object_iter_key(at);
        const char *value = json_string_value(json_object_iter_value(at));
        if (!value)
            return problem_set(problem, "the value of \"%s\" is not in quotes", name);
        overrides_set(settings, slice_from(name), slice_from(value));
    }
    return true;
}

bool zk_config_decode(struct slice json, struct overrides *settings, struct problem *problem)
{
    if (json.len == 0)
        return true;
    json_t *root = zk_json_parse(json, problem);
    bool valid = root && decode_settings(json_object_get(root, "config"), settings, problem);
    json_decref(root);
    if (!valid)
        overrides_free(settings);
    return valid;
}

struct slice zk_config_change_encode(struct arena *arena, const char *path)
{
    json_t *entity = zk_json_text(slice_skip(slice_from(path), strlen(CONFIG_ROOT)));
    return zk_json_dump(arena,
                        json_pack("{s:i, s:o}", "version", CHANGE_VERSION, "entity_path", entity));
}

static const char *decode_change(struct arena *arena, const json_t *root, struct problem *problem)
{
    const char *name;
    const char *type;
    /* Version 1, which old scripts still write, has the path in two parts. */
    if (json_object_get(root, "entity_type")) {
        if (!zk_json_get_string(root, "entity_type", &type, problem) ||
            !zk_json_get_string(root, "entity_name", &name, problem))
            return NULL;
        return arena_printf(arena, CONFIG_ROOT "%s/%s", type, name).data;
    }
    if (!zk_json_get_string(root, "entity_path", &name, problem))
        return NULL;
    return arena_printf(arena, CONFIG_ROOT "%s", name).data;
}

const char *zk_config_change_decode(struct arena *arena, struct slice json, struct problem *problem)
{
    json_t *root = zk_json_parse(json, problem);
    const char *path = root ? decode_change(arena, root, problem) : NULL;
    json_decref(root);
    return path;
}
