#include "cluster/client_configs.h"

#include "os/note.h"
#include "zk/configs.h"

const struct overrides *client_configs_user(const struct client_configs *configs, struct slice user)
{
    if (user.len == 0)
        return NULL;
    struct arena arena = {0};
    const char *path = zk_client_config_path(&arena, (struct client_entity){.user = user});
    const struct client_config *config = map_get(&configs->by_path, slice_from(path));
    arena_free(&arena);
    return config ? &config->settings : NULL;
}

static void config_entry_free(struct client_config *config)
{
    overrides_free(&config->settings);
    arena_free(&config->arena);
    free(config);
}

/* NULL if the path names no entity. */
static struct client_config *find_or_add(struct client_configs *configs, const char *path)
{
    struct client_config *config = map_get(&configs->by_path, slice_from(path));
    if (config)
        return config;
    config = NEW(struct client_config);
    config->path = arena_copy(&config->arena, slice_from(path)).data;
    if (!zk_client_config_entity(&config->arena, path, &config->entity)) {
        config_entry_free(config);
        return NULL;
    }
    map_add(&configs->by_path, slice_from(config->path), config);
    return config;
}

/* The reader's own words are withheld, as they may quote a credential. */
static const char *why_unreadable(const struct zk_result *result, struct overrides *settings)
{
    struct problem problem;
    if (result->error)
        return result->error == ZK_NO_NODE ? NULL : zk_error_text(result->error);
    if (zk_config_decode(result->data, settings, &problem))
        return NULL;
    return "it is not like {\"version\":1,\"config\":{\"NAME\":\"VALUE\"}}";
}

void client_configs_apply(struct client_configs *configs, struct os *os,
                          const struct zk_result *result)
{
    struct overrides settings = {0};
    const char *why = why_unreadable(result, &settings);
    if (why) {
        note_error(os, "cannot read %s: %s. What it last held stays in force.", result->path, why);
        return;
    }
    struct client_config *config = find_or_add(configs, result->path);
    if (!config) {
        if (settings.entries.count)
            note_warn(os, "%s is ignored: its name is not percent-encoded as Kafka does it",
                      result->path);
        overrides_free(&settings);
        return;
    }
    bool changed = !overrides_equal(&config->settings, &settings);
    overrides_free(&config->settings);
    config->settings = settings;
    if (changed && configs->on_change)
        configs->on_change(configs->arg, config);
    if (settings.entries.count == 0)
        config_entry_free(map_remove(&configs->by_path, slice_from(config->path)));
}

void client_configs_free(struct client_configs *configs)
{
    MAP_EACH (config, &configs->by_path, struct client_config)
        config_entry_free(config);
    map_free(&configs->by_path);
}
