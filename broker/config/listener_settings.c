#include "config/listener_settings.h"

#include <ctype.h>

#include "config/state.h"
#include "config/table.h"

static void add_part(struct buf *name, const char *part)
{
    for (; *part; part++)
        buf_printf(name, "%c", tolower((unsigned char)*part));
    buf_printf(name, ".");
}

const char *config_listener_own_text(const struct broker_config *config,
                                     const struct listener_config *listener, const char *mechanism,
                                     const char *key)
{
    struct buf name = {0};
    buf_printf(&name, LISTENER_PREFIX);
    add_part(&name, listener->name);
    if (mechanism)
        add_part(&name, mechanism);
    buf_printf(&name, "%s", key);

    const char *text = NULL;
    for (size_t layer = 0; !text && layer < CONFIG_LAYERS; layer++)
        text = overrides_get(&config->state->layers[layer], buf_text(&name));
    buf_free(&name);
    return text;
}

const char *config_listener_text(const struct broker_config *config,
                                 const struct listener_config *listener, const char *key)
{
    const char *own = config_listener_own_text(config, listener, NULL, key);
    return own ? own : config_text_of(config->state, key);
}

static bool is_for(const struct listener_config *listener, const char *key)
{
    struct buf prefix = {0};
    buf_printf(&prefix, LISTENER_PREFIX);
    add_part(&prefix, listener->name);
    bool matches = slice_starts_with(slice_from(key), buf_slice(&prefix));
    buf_free(&prefix);
    return matches;
}

void config_remark_on_unknown_listeners(struct broker_config *config)
{
    struct config_state *state = config->state;
    VEC_EACH (entry, &state->layers[LAYER_STATIC].entries) {
        bool known = !slice_starts_with(slice_from(entry->name), SLICE(LISTENER_PREFIX));
        VEC_EACH (listener, &config->listeners)
            known = known || is_for(listener, entry->name);
        if (known)
            continue;
        struct slice text = arena_printf(
            &state->arena, "%s: %s is ignored, as it names none of the listeners in lower case.",
            overrides_get(&state->origins, entry->name), entry->name);
        VEC_PUSH(&state->remarks, (struct remark){NOTE_WARN, text.data});
    }
}
