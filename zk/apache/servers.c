#include "zk/apache/servers.h"

#include "config/ensemble.h"
#include "os/linux/lookup.h"
#include "wire/base/arena.h"

enum {
    FIRST_BACKOFF_MS = 25,
    LONGEST_BACKOFF_MS = 500,
    LOOKUP_PATIENCE_MS = 1000,
};

struct server {
    struct servers *servers;
    const char *name;
    const char *host;
    int32_t port;
    struct lookup lookup;
    struct addresses addresses; /* The last known, which carry a session through a DNS outage. */
    size_t attempts;
};

struct servers {
    struct os *os;
    struct arena texts;
    VEC(struct server) all;
    struct server *current;
    size_t tried_in_round;
    int64_t backoff_ms;
    struct timer backoff;
    struct timer lookup_patience; /* Runs while the current one's lookup is awaited. */
    servers_chosen_cb *chosen;
    void *arg;
};

static void use_current(void *arg)
{
    struct servers *servers = arg;
    struct server *server = servers->current;
    timer_stop(&servers->lookup_patience);
    if (!server->addresses.count) {
        servers->chosen(servers->arg, NULL);
        return;
    }
    struct address_text host =
        address_format(&server->addresses.items[server->attempts++ % server->addresses.count]);
    char *address = xprintf("%s:%d", host.text, server->port);
    servers->chosen(servers->arg, address);
    free(address);
}

static void resolved(void *arg, const struct addresses *found)
{
    struct server *server = arg;
    struct servers *servers = server->servers;
    if (found->count || found->no_such_name)
        server->addresses = *found;
    if (server == servers->current && timer_running(&servers->lookup_patience))
        use_current(servers);
}

static void advance(void *arg)
{
    struct servers *servers = arg;
    if (++servers->current == servers->all.items + servers->all.count)
        servers->current = servers->all.items;
    struct server *server = servers->current;
    timer_start(&servers->lookup_patience, LOOKUP_PATIENCE_MS);
    if (!list_linked(&server->lookup.link))
        lookup_start(&server->lookup, servers->os, server->host, resolved, server);
}

static void add_server(struct servers *servers, struct slice name)
{
    struct server server = {.servers = servers, .name = arena_copy(&servers->texts, name).data};
    struct slice host = slice_from(server.name);
    const char *colon = strrchr(server.name, ':');
    if (colon && slice_to_i32(slice_from(colon + 1), &server.port))
        host.len = (size_t)(colon - server.name);
    else
        server.port = ZOOKEEPER_PORT;
    if (host.len >= 2 && host.data[0] == '[')
        host = (struct slice){host.data + 1, host.len - 2};
    server.host = arena_copy(&servers->texts, host).data;
    VEC_PUSH(&servers->all, server);
}

struct servers *servers_new(struct os *os, const char *list, servers_chosen_cb *chosen, void *arg)
{
    struct servers *servers = NEW(struct servers);
    *servers = (struct servers){.os = os, .chosen = chosen, .arg = arg};
    timer_init(&servers->backoff, os, advance, servers);
    timer_init(&servers->lookup_patience, os, use_current, servers);

    for (struct slice rest = slice_from(list), name; slice_split(&rest, ',', &name);)
        add_server(servers, slice_trim(name));
    INVARIANT(servers->all.count > 0);
    servers->current = &servers->all.items[os_random_below(os, (uint32_t)servers->all.count)];
    return servers;
}

void servers_choose_next(struct servers *servers)
{
    int64_t delay_ms = 0;
    if (servers->tried_in_round == servers->all.count) {
        servers->tried_in_round = 0;
        servers->backoff_ms =
            min_i64(max_i64(servers->backoff_ms * 2, FIRST_BACKOFF_MS), LONGEST_BACKOFF_MS);
        delay_ms = servers->backoff_ms;
    }
    servers->tried_in_round++;
    timer_start(&servers->backoff, delay_ms);
}

void servers_reset_backoff(struct servers *servers)
{
    servers->tried_in_round = 0;
    servers->backoff_ms = 0;
}

const char *servers_current(const struct servers *servers)
{
    return servers->current->name;
}

void servers_free(struct servers *servers)
{
    timer_stop(&servers->backoff);
    timer_stop(&servers->lookup_patience);
    VEC_EACH (server, &servers->all)
        lookup_cancel(&server->lookup);
    VEC_FREE(&servers->all);
    arena_free(&servers->texts);
    free(servers);
}
