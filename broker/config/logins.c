#include "config/logins.h"

#include <ctype.h>

#include "config/listener_settings.h"
#include "config/state.h"

#define JAAS_KEY "sasl.jaas.config"
#define FILE_KEY "odradek.jaas.file"
#define MECHANISMS_KEY "sasl.enabled.mechanisms"
#define OWN_MECHANISM_KEY "sasl.mechanism.inter.broker.protocol"
#define SERVER_SECTION "KafkaServer"
#define USER_OPTION "user_"

struct logins {
    VEC(struct listener_logins) listeners;
    struct sasl_identity own;
    struct arena arena;
};

/* The login modules in force for one mechanism of one listener. */
struct entry {
    const struct jaas_module *modules; /* Those of other sections are to be passed over. */
    const char *section;
    const char *key; /* The listener's own setting, which would come first. */
};

static const char *lower_case(struct slice text)
{
    for (size_t i = 0; i < text.len; i++)
        ((char *)text.data)[i] = (char)tolower((unsigned char)text.data[i]);
    return text.data;
}

static const struct jaas_module *next_in(const struct entry *entry,
                                         const struct jaas_module *module)
{
    while (module && strcmp(module->section, entry->section) != 0)
        module = module->next;
    return module;
}

static bool parse_setting(const struct config_state *state, const char *key, const char *text,
                          struct arena *arena, struct entry *entry, struct problem *problem)
{
    struct problem why;
    entry->section = "";
    return jaas_parse(slice_from(text), JAAS_SETTING, arena, &entry->modules, &why) ||
           config_blame(state, key, problem, "is not valid JAAS: %s", why.text);
}

/* In Kafka's order. The setting without a prefix, which Kafka ignores, comes last. */
static bool find_entry(const struct broker_config *config, const struct listener_config *listener,
                       enum sasl_mechanism mechanism, struct arena *arena, struct entry *entry,
                       struct problem *problem)
{
    const struct config_state *state = config->state;
    const char *name = sasl_mechanism_name(mechanism);
    const char *prefix = lower_case(arena_printf(arena, "%s", listener->name));
    *entry = (struct entry){
        .modules = state->jaas_file,
        .section = arena_printf(arena, "%s." SERVER_SECTION, prefix).data,
        .key = lower_case(arena_printf(arena, "listener.name.%s.%s." JAAS_KEY, prefix, name)),
    };
    const char *own = config_listener_own_text(config, listener, name, JAAS_KEY);
    if (own)
        return parse_setting(state, entry->key, own, arena, entry, problem);
    if (!next_in(entry, entry->modules))
        entry->section = SERVER_SECTION;
    return next_in(entry, entry->modules) ||
           parse_setting(state, JAAS_KEY, config_listener_text(config, listener, JAAS_KEY), arena,
                         entry, problem);
}

static bool read_plain_users(const struct entry *entry, struct listener_logins *logins,
                             struct problem *problem)
{
    const struct jaas_module *module = next_in(entry, entry->modules);
    for (; module; module = next_in(entry, module->next)) {
        if (strcmp(module->class_name, JAAS_PLAIN_MODULE) != 0)
            continue;
        for (const struct jaas_option *option = module->options; option; option = option->next) {
            struct slice name = slice_from(option->name);
            if (!slice_starts_with(name, SLICE(USER_OPTION)))
                continue;
            name = slice_skip(name, strlen(USER_OPTION));
            if (!map_get(&logins->plain_passwords, name))
                map_add(&logins->plain_passwords, name, (char *)option->value);
        }
    }
    return logins->plain_passwords.count > 0 ||
           problem_set(problem,
                       "The listener %s offers PLAIN, but has no users. Set %s=" JAAS_PLAIN_MODULE
                       " required user_NAME=\"PASSWORD\"; or put that in the " SERVER_SECTION
                       " section of " FILE_KEY ".",
                       logins->listener->name, entry->key);
}

static bool read_mechanisms(const struct broker_config *config, struct listener_logins *logins,
                            struct problem *problem)
{
    const char *text = config_listener_text(config, logins->listener, MECHANISMS_KEY);
    bool offers_any = false;
    for (struct slice rest = list_text_items(slice_from(text)), name;
         list_text_next(&rest, &name);) {
        enum sasl_mechanism mechanism;
        if (name.len == 0)
            continue;
        if (!sasl_mechanism_find(name, &mechanism))
            return config_blame(
                config->state, MECHANISMS_KEY, problem,
                "gives the listener %s the mechanism %.*s, which this broker lacks. "
                "Choose among " SASL_MECHANISM_NAMES,
                logins->listener->name, SLICE_ARGS(name));
        offers_any = logins->offers[mechanism] = true;
    }
    return offers_any ||
           config_blame(config->state, MECHANISMS_KEY, problem,
                        "gives the listener %s no mechanism. Choose among " SASL_MECHANISM_NAMES,
                        logins->listener->name);
}

/* As in Kafka, the first module with a user counts, whatever its class. */
static bool read_own_login(const struct broker_config *config,
                           const struct listener_logins *listener, struct logins *logins,
                           struct problem *problem)
{
    struct sasl_identity *own = &logins->own;
    const char *name = config_text_of(config->state, OWN_MECHANISM_KEY);
    if (!sasl_mechanism_find(slice_from(name), &own->mechanism) ||
        !listener->offers[own->mechanism])
        return config_blame(config->state, OWN_MECHANISM_KEY, problem,
                            "is %s, which the inter-broker listener %s does not offer. Choose one "
                            "of its " MECHANISMS_KEY,
                            name, listener->listener->name);
    struct entry entry;
    if (!find_entry(config, listener->listener, own->mechanism, &logins->arena, &entry, problem))
        return false;
    const struct jaas_module *module = next_in(&entry, entry.modules);
    while (module && !jaas_option(module, "username"))
        module = next_in(&entry, module->next);
    return jaas_identity(module, own) ||
           problem_set(problem,
                       "Brokers log in to each other on %s, but this one has no user and password. "
                       "Give username=\"NAME\" password=\"PASSWORD\" to the login module in %s, or "
                       "in the " SERVER_SECTION " section of " FILE_KEY ".",
                       listener->listener->name, entry.key);
}

static bool read_listener(const struct broker_config *config, struct listener_logins *listener,
                          struct logins *logins, struct problem *problem)
{
    for (enum sasl_mechanism mechanism = 0; mechanism < SASL_MECHANISMS; mechanism++) {
        struct entry entry;
        if (!listener->offers[mechanism])
            continue;
        if (!find_entry(config, listener->listener, mechanism, &logins->arena, &entry, problem) ||
            (mechanism == SASL_PLAIN && !read_plain_users(&entry, listener, problem)))
            return false;
    }
    return strcmp(listener->listener->name, config->inter_broker_listener_name) != 0 ||
           read_own_login(config, listener, logins, problem);
}

void logins_free(struct logins *logins)
{
    if (!logins)
        return;
    VEC_EACH (listener, &logins->listeners)
        map_free(&listener->plain_passwords);
    VEC_FREE(&logins->listeners);
    arena_free(&logins->arena);
    free(logins);
}

static struct logins *logins_new(const struct broker_config *config, struct problem *problem)
{
    struct logins *logins = NEW(struct logins);
    VEC_EACH (listener, &config->listeners) {
        if (listener->uses_sasl)
            VEC_PUSH(&logins->listeners, (struct listener_logins){.listener = listener});
    }
    VEC_EACH (listener, &logins->listeners) {
        if (!read_mechanisms(config, listener, problem) ||
            !read_listener(config, listener, logins, problem)) {
            logins_free(logins);
            return NULL;
        }
    }
    return logins;
}

const struct listener_logins *config_logins(const struct broker_config *config,
                                            const struct listener_config *listener)
{
    VEC_EACH (logins, &config->state->logins->listeners) {
        if (logins->listener == listener)
            return logins;
    }
    return NULL;
}

static bool read_jaas_file(struct config_state *state, const struct config_input *input,
                           struct problem *problem)
{
    const char *path = config_text_of(state, FILE_KEY);
    if (!path || !*path)
        return true;
    struct buf text = {0};
    struct problem why = {"no file can be read here"};
    bool valid = false;
    if (!input->read_file || !input->read_file(path, &text, &why))
        config_blame(state, FILE_KEY, problem, "cannot be used: %s", why.text);
    else if (!jaas_parse(buf_slice(&text), JAAS_FILE, &state->arena, &state->jaas_file, &why))
        config_blame(state, FILE_KEY, problem, "is not valid JAAS: %s, %s", path, why.text);
    else
        valid = true;
    buf_free(&text);
    return valid;
}

bool config_load_logins(struct broker_config *config, const struct config_input *input,
                        struct problem *problem)
{
    if (!read_jaas_file(config->state, input, problem))
        return false;
    struct logins *logins = config->state->logins = logins_new(config, problem);
    if (logins)
        config->own_login = logins->own;
    return logins != NULL;
}
