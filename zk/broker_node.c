#include "zk/broker_node.h"

#include <ctype.h>

#include "zk/json.h"
#include "zk/paths.h"

static const char *const security_protocols[] = {"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"};

static int16_t security_protocol_id(const char *name)
{
    for (size_t id = 0; name && id < COUNT_OF(security_protocols); id++) {
        if (strcmp(name, security_protocols[id]) == 0)
            return (int16_t)id;
    }
    return -1;
}

int16_t zk_endpoint_security_protocol_id(const struct zk_endpoint *endpoint)
{
    return security_protocol_id(endpoint->security_protocol);
}

const char *zk_broker_path(struct arena *arena, int32_t broker_id)
{
    return arena_printf(arena, ZK_BROKER_IDS "/%d", broker_id).data;
}

const char *zk_endpoint_format(struct arena *arena, const struct zk_endpoint *endpoint)
{
    bool ipv6 = strchr(endpoint->host, ':') != NULL;
    return arena_printf(arena, "%s://%s%s%s:%d", endpoint->listener, ipv6 ? "[" : "",
                        endpoint->host, ipv6 ? "]" : "", endpoint->port)
        .data;
}

const struct zk_endpoint *zk_broker_node_endpoint(const struct zk_broker_node *node,
                                                  const char *listener)
{
    for (size_t i = 0; i < node->endpoint_count; i++) {
        if (strcmp(node->endpoints[i].listener, listener) == 0)
            return &node->endpoints[i];
    }
    return NULL;
}

struct slice zk_broker_node_encode(struct arena *arena, const struct zk_broker_node *node)
{
    json_t *protocols = json_object(), *endpoints = json_array();
    const struct zk_endpoint *plain = NULL;
    for (size_t i = 0; i < node->endpoint_count; i++) {
        const struct zk_endpoint *endpoint = &node->endpoints[i];
        json_object_set_new(protocols, endpoint->listener,
                            json_string(endpoint->security_protocol));
        json_array_append_new(endpoints,
                              zk_json_text(slice_from(zk_endpoint_format(arena, endpoint))));
        if (!plain && zk_endpoint_security_protocol_id(endpoint) == 0)
            plain = endpoint;
    }

    json_t *rack = node->rack ? zk_json_text(slice_from(node->rack)) : NULL;
    json_t *host = plain ? zk_json_text(slice_from(plain->host)) : json_null();
    return zk_json_dump(arena,
                        json_pack("{s:{}, s:o, s:o, s:o*, s:i, s:i, s:o, s:i, s:o, s:s*}",
                                  "features", "listener_security_protocol_map", protocols,
                                  "endpoints", endpoints, "rack", rack, "jmx_port", -1, "port",
                                  plain ? plain->port : -1, "host", host, "version", 5, "timestamp",
                                  zk_json_decimal(node->timestamp_ms), "protocol", node->protocol));
}

static bool parse_endpoint(struct arena *arena, const char *text, struct zk_endpoint *endpoint)
{
    const char *separator = strstr(text, "://");
    const char *colon = strrchr(text, ':');
    if (!separator || separator == text || colon == separator)
        return false;

    size_t listener_len = (size_t)(separator - text);
    char *listener = ARENA_NEW(arena, char, listener_len + 1);
    for (size_t i = 0; i < listener_len; i++)
        listener[i] = (char)toupper((unsigned char)text[i]);
    endpoint->listener = listener;

    struct slice host = {separator + 3, (size_t)(colon - separator - 3)};
    if (host.len >= 2 && host.data[0] == '[' && host.data[host.len - 1] == ']')
        host = (struct slice){host.data + 1, host.len - 2};
    endpoint->host = arena_copy(arena, host).data;
    return slice_to_i32(slice_from(colon + 1), &endpoint->port) && endpoint->port >= 0 &&
           endpoint->port <= UINT16_MAX;
}

static bool decode_endpoints(struct arena *arena, const json_t *json, struct zk_broker_node *node,
                             struct problem *problem)
{
    const json_t *endpoints = json_object_get(json, "endpoints");
    const json_t *protocols = json_object_get(json, "listener_security_protocol_map");
    node->endpoint_count = json_array_size(endpoints);
    if (!node->endpoint_count)
        return problem_set(problem, "\"endpoints\" lists no address");
    node->endpoints = ARENA_NEW(arena, struct zk_endpoint, node->endpoint_count);

    for (size_t i = 0; i < node->endpoint_count; i++) {
        struct zk_endpoint *endpoint = &node->endpoints[i];
        const char *text = json_string_value(json_array_get(endpoints, i));
        if (!text || strlen(text) > INT16_MAX || !parse_endpoint(arena, text, endpoint))
            return problem_set(problem, "endpoint %zu is not like NAME://host:port", i + 1);
        /* Before version 4, a listener was named after its protocol. */
        int16_t id = security_protocol_id(
            protocols ? json_string_value(json_object_get(protocols, endpoint->listener))
                      : endpoint->listener);
        if (id < 0)
            return problem_set(problem, "listener %s has no known security protocol",
                               endpoint->listener);
        endpoint->security_protocol = security_protocols[id];
    }
    return true;
}

static bool decode_sole_endpoint(struct arena *arena, const json_t *json,
                                 struct zk_broker_node *node, struct problem *problem)
{
    struct zk_endpoint *endpoint = node->endpoints = ARENA_NEW(arena, struct zk_endpoint, 1);
    node->endpoint_count = 1;
    endpoint->listener = endpoint->security_protocol = security_protocols[0];
    const char *host;
    if (!zk_json_get_string(json, "host", &host, problem))
        return false;
    endpoint->host = arena_copy(arena, slice_from(host)).data;
    return zk_json_get_int32(json, "port", &endpoint->port, problem);
}

static bool decode(struct arena *arena, const json_t *json, struct zk_broker_node *node,
                   struct problem *problem)
{
    int32_t version;
    if (!zk_json_get_int32(json, "version", &version, problem))
        return false;
    struct slice rack = slice_from(json_string_value(json_object_get(json, "rack")));
    if (rack.len > INT16_MAX)
        return problem_set(problem, "\"rack\" is too long");
    node->rack = arena_copy(arena, rack).data;
    node->protocol =
        arena_copy(arena, slice_from(json_string_value(json_object_get(json, "protocol")))).data;
    if (!zk_json_get_decimal(json, "timestamp", &node->timestamp_ms, problem))
        node->timestamp_ms = -1;
    return version == 1 ? decode_sole_endpoint(arena, json, node, problem)
                        : decode_endpoints(arena, json, node, problem);
}

bool zk_broker_node_decode(struct arena *arena, struct slice data, struct zk_broker_node *node,
                           struct problem *problem)
{
    *node = (struct zk_broker_node){0};
    json_t *json = zk_json_parse(data, problem);
    bool valid = json && decode(arena, json, node, problem);
    json_decref(json);
    return valid;
}
