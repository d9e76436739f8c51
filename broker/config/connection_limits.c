#include "config/connection_limits.h"

#include <arpa/inet.h>

#include "config/listener_settings.h"
#include "config/state.h"

struct address_limit {
    char address[INET6_ADDRSTRLEN]; /* As the kernel's peers are spelt. */
    int32_t connections;
};

static bool parse_count(struct slice text, int32_t *count)
{
    int64_t number;
    if (!slice_to_i64(slice_trim(text), &number) || number < 0 || number > INT32_MAX)
        return false;
    *count = (int32_t)number;
    return true;
}

static bool parse_address_limit(struct slice item, struct address_limit *limit)
{
    const char *colon = item.len ? memrchr(item.data, ':', item.len) : NULL;
    if (!colon)
        return false;
    struct slice host = {item.data, (size_t)(colon - item.data)};
    if (!parse_count(slice_skip(item, host.len + 1), &limit->connections))
        return false;
    host = slice_trim(host);
    if (host.len > 2 && host.data[0] == '[' && host.data[host.len - 1] == ']')
        host = (struct slice){host.data + 1, host.len - 2};

    char *text = slice_dup(host);
    int family = strchr(text, ':') ? AF_INET6 : AF_INET;
    struct in6_addr binary;
    bool valid = inet_pton(family, text, &binary) == 1 &&
                 inet_ntop(family, &binary, limit->address, sizeof limit->address);
    free(text);
    return valid;
}

bool address_limits_valid(struct slice text)
{
    struct address_limit limit;
    for (struct slice rest = list_text_items(text), item; list_text_next(&rest, &item);)
        if (!parse_address_limit(item, &limit))
            return false;
    return true;
}

int32_t config_address_limit(const struct broker_config *config, const char *address)
{
    const char *text = config_text_of(config->state, "max.connections.per.ip.overrides");
    struct address_limit limit;
    for (struct slice rest = list_text_items(slice_from(text)), item; list_text_next(&rest, &item);)
        if (parse_address_limit(item, &limit) && strcmp(limit.address, address) == 0)
            return limit.connections;
    return config->max_connections_per_ip;
}

int32_t config_listener_limit(const struct broker_config *config,
                              const struct listener_config *listener, const char *key)
{
    const char *text = config_listener_own_text(config, listener, NULL, key);
    int32_t count;
    return text && parse_count(slice_from(text), &count) ? count : INT32_MAX;
}
