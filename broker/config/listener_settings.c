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

/* mechanism may be NULL. The caller frees it. */
static struct buf own_name(const struct listener_config *listener, const char *mechanism,
                           const char *key)
{
    struct buf name = {0};
    buf_printf(&name, LISTENER_PREFIX);
    add_part(&name, listener->name);
    if (mechanism)
        add_part(&name, mechanism);
    buf_printf(&name, "%s", key);
    return name;
}

const char *config_listener_own_text(const struct broker_config *config,
                                     const struct listener_config *listener, const char *mechanism,
                                     const char *key)
{
    struct buf name = own_name(listener, mechanism, key);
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

static bool is_own_name(const char *name, const struct listener_config *listener,
                        const char *mechanism, const char *key)
{
    struct buf own = own_name(listener, mechanism, key);
    bool matches = slice_is(buf_slice(&own), name);
    buf_free(&own);
    return matches;
}

static bool is_per_mechanism(const char *key)
{
    return strcmp(key, "sasl.jaas.config") == 0 || strcmp(key, "connections.max.reauth.ms") == 0;
}

/* Whether any listener looks for the setting key under that name. */
static bool is_looked_up(const struct broker_config *config, const char *name, const char *key)
{
    VEC_EACH (listener, &config->listeners) {
        if (is_own_name(name, listener, NULL, key))
            return true;
        for (enum sasl_mechanism each = 0; is_per_mechanism(key) && each < SASL_MECHANISMS; each++)
            if (is_own_name(name, listener, sasl_mechanism_name(each), key))
                return true;
    }
    return false;
}

bool config_name_is_read(const struct broker_config *config, const char *name,
                         struct problem *problem)
{
    const struct setting *setting = setting_find(SCOPE_BROKER, slice_from(name));
    if (!setting || strcmp(name, setting->name) == 0 || is_looked_up(config, name, setting->name))
        return true;
    return problem_set(problem,
                       "Write it as " LISTENER_PREFIX
                       "LISTENER.%s%s, in lower case and with one of the listeners.",
                       is_per_mechanism(setting->name) ? "MECHANISM." : "", setting->name);
}

void config_remark_on_unknown_listeners(struct broker_config *config)
{
    struct config_state *state = config->state;
    VEC_EACH (entry, &state->layers[LAYER_STATIC].entries) {
        struct problem advice;
        if (config_name_is_read(config, entry->name, &advice))
            continue;
        struct slice text =
            arena_printf(&state->arena, "%s: %s is ignored. %s",
                         overrides_get(&state->origins, entry->name), entry->name, advice.text);
        VEC_PUSH(&state->remarks, (struct remark){NOTE_WARN, text.data});
    }
}
