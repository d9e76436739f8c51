/* The settings that say where the broker listens, and what it advertises. */
#include <ctype.h>
#include <strings.h>

#include "config/addresses.h"
#include "config/state.h"

static const char *upper_case(struct arena *arena, struct slice text)
{
    char *upper = ARENA_NEW(arena, char, text.len + 1);
    for (size_t i = 0; i < text.len; i++)
        upper[i] = (char)toupper((unsigned char)text.data[i]);
    return upper;
}

/* Reads NAME://host:port from the list in the setting key. */
static bool parse_listener(struct config_state *state, const char *key, struct slice text,
                           struct listener_config *listener, struct problem *problem)
{
    const char *mark = memmem(text.data, text.len, "://", 3);
    struct slice name = {text.data, mark ? (size_t)(mark - text.data) : 0};
    struct address address;
    if (name.len == 0 || !is_alphanumeric_or(name, "_-.") ||
        !address_parse(slice_skip(text, name.len + 3), &address) || address.port == NO_PORT) {
        config_blame(state, key, problem,
                     "must be a list of NAME://host:port with ports up to 65535, such as "
                     "PLAINTEXT://localhost:9092, but has '%.*s'",
                     SLICE_ARGS(text));
        return false;
    }
    *listener = (struct listener_config){
        .name = upper_case(&state->arena, name),
        .host = arena_copy(&state->arena, address.host).data,
        .port = address.port,
    };
    return true;
}

static struct listener_config *find_listener(const struct broker_config *config, const char *name)
{
    VEC_EACH (listener, &config->listeners) {
        if (strcasecmp(listener->name, name) == 0)
            return listener;
    }
    return NULL;
}

const struct listener_config *config_listener(const struct broker_config *config, const char *name)
{
    return find_listener(config, name);
}

static bool is_security_protocol(const char *name)
{
    return strcmp(name, "PLAINTEXT") == 0 || strcmp(name, "SSL") == 0 ||
           strcmp(name, "SASL_PLAINTEXT") == 0 || strcmp(name, "SASL_SSL") == 0;
}

static bool read_protocol(struct config_state *state, struct listener_config *listener,
                          struct problem *problem)
{
    const char *key = "listener.security.protocol.map";
    struct slice rest = list_text_items(slice_from(config_text_of(state, key)));
    for (struct slice pair; list_text_next(&rest, &pair);) {
        struct slice tail = pair;
        struct slice name;
        if (pair.len == 0 || !slice_split(&tail, ':', &name))
            continue;
        const char *protocol = upper_case(&state->arena, slice_trim(tail));
        if (!is_security_protocol(protocol))
            return config_blame(state, key, problem,
                                "must be a list of NAME:PROTOCOL, such as INTERNAL:PLAINTEXT, but "
                                "has '%.*s'",
                                SLICE_ARGS(pair));
        if (strcmp(upper_case(&state->arena, slice_trim(name)), listener->name) == 0)
            listener->security_protocol = protocol;
    }
    if (!listener->security_protocol)
        return config_blame(state, "listeners", problem,
                            "has %s, whose protocol is not known. Add %s:PLAINTEXT to %s",
                            listener->name, listener->name, key);
    listener->uses_tls = strstr(listener->security_protocol, "SSL") != NULL;
    listener->uses_sasl = strstr(listener->security_protocol, "SASL") != NULL;
    return true;
}

/* Kafka lets an IPv4 and an IPv6 address share a port, and nothing else. */
static bool share_a_port(const struct listener_config *a, const struct listener_config *b)
{
    bool different_families =
        *a->host && *b->host && !strchr(a->host, ':') != !strchr(b->host, ':');
    return a->port != 0 && a->port == b->port && !different_families;
}

static bool add_listener(struct broker_config *config, struct slice text, struct problem *problem)
{
    struct config_state *state = config->state;
    struct listener_config listener;
    if (!parse_listener(state, "listeners", text, &listener, problem))
        return false;
    if (find_listener(config, listener.name))
        return config_blame(state, "listeners", problem, "has %s twice. Give each its own name",
                            listener.name);
    VEC_EACH (earlier, &config->listeners) {
        if (share_a_port(earlier, &listener))
            return config_blame(state, "listeners", problem,
                                "has port %d twice. Give each listener its own", listener.port);
    }
    if (!read_protocol(state, &listener, problem))
        return false;
    VEC_PUSH(&config->listeners, listener);
    return true;
}

static bool advertise(struct broker_config *config, const char *key, struct slice text,
                      struct problem *problem)
{
    struct config_state *state = config->state;
    struct listener_config advertised;
    if (!parse_listener(state, key, text, &advertised, problem))
        return false;
    struct listener_config *listener = find_listener(config, advertised.name);
    if (!listener)
        return config_blame(state, key, problem, "has %s, which is not in listeners (%s)",
                            advertised.name, config_text_of(state, "listeners"));
    if (listener->advertised_host)
        return config_blame(state, key, problem, "has %s twice", advertised.name);
    if (strcmp(advertised.host, "0.0.0.0") == 0)
        return config_blame(state, key, problem,
                            "would tell clients to connect to 0.0.0.0. Give %s an address that "
                            "they can reach in advertised.listeners",
                            advertised.name);
    listener->advertised_host = advertised.host;
    listener->advertised_port = advertised.port;
    return true;
}

static bool read_inter_broker_listener(struct broker_config *config, const char *advertised_key,
                                       struct problem *problem)
{
    const char *key = "inter.broker.listener.name";
    const char *name = config_text_of(config->state, key);
    bool named = name && *name;
    const char *protocol_key = "security.inter.broker.protocol";
    const char *protocol = config_text_of(config->state, protocol_key);
    const struct listener_config *listener = find_listener(config, named ? name : protocol);
    if (listener && overrides_get(&config->state->layers[LAYER_STATIC], protocol_key) &&
        strcasecmp(protocol, listener->security_protocol) != 0)
        return config_blame(config->state, protocol_key, problem,
                            "is %s, but the listener %s uses %s. Remove it, and set only %s",
                            protocol, listener->name, listener->security_protocol, key);
    if (listener && listener->advertised_host) {
        config->inter_broker_listener_name = listener->name;
        return true;
    }
    if (named)
        return config_blame(config->state, key, problem, "must name one of %s (%s), not '%s'",
                            advertised_key, config_text_of(config->state, advertised_key), name);
    return config_blame(config->state, advertised_key, problem,
                        "has none named %s. Set %s to the one that brokers should use", protocol,
                        key);
}

bool config_read_listeners(struct broker_config *config, struct problem *problem)
{
    struct config_state *state = config->state;
    struct slice rest = list_text_items(slice_from(config_text_of(state, "listeners")));
    for (struct slice item; list_text_next(&rest, &item);) {
        if (item.len > 0 && !add_listener(config, item, problem))
            return false;
    }
    if (config->listeners.count == 0)
        return config_blame(state, "listeners", problem,
                            "must have at least one, such as PLAINTEXT://localhost:9092");

    const char *advertised = config_text_of(state, "advertised.listeners");
    const char *key = advertised && *advertised ? "advertised.listeners" : "listeners";
    rest = list_text_items(slice_from(config_text_of(state, key)));
    for (struct slice item; list_text_next(&rest, &item);) {
        if (item.len > 0 && !advertise(config, key, item, problem))
            return false;
    }
    config_remark_on_unknown_listeners(config);
    return read_inter_broker_listener(config, key, problem);
}

bool config_read_metrics_listener(struct broker_config *config, struct problem *problem)
{
    struct config_state *state = config->state;
    const char *text = config_text_of(state, "odradek.metrics.listener");
    if (!text || !*text)
        return true;
    struct address address;
    if (!address_parse(slice_from(text), &address) || address.port <= 0)
        return config_blame(state, "odradek.metrics.listener", problem,
                            "must be host:port, such as localhost:9404, or :port for every "
                            "interface, not '%s'",
                            text);
    config->metrics_host = arena_copy(&state->arena, address.host).data;
    config->metrics_port = address.port;
    return true;
}
