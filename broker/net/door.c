#include "net/door.h"

#include <inttypes.h>

#include "config/budget.h"
#include "config/connection_limits.h"
#include "os/file.h"
#include "os/note.h"

enum {
    /* With its inbox's probe, and OpenSSL's state. */
    PLAIN_CONNECTION_BYTES = 4 * 1024,
    TLS_CONNECTION_BYTES = 32 * 1024,
    /* Segments take a third of the descriptors; these are for jobs, peers and ZooKeeper. */
    LEAST_SPARE_DESCRIPTORS = 48,
    SPARE_DESCRIPTOR_SHARE = 16,

    NEWCOMER_GRACE_MS = 1000,
    EXPENDABLE_AFTER_IDLE_MS = 10 * 1000,
    LONGEST_SEARCH = 256,
    LONGEST_SWEEP_INTERVAL_MS = 30 * 1000,
    MICROSECONDS_PER_SECOND = 1000 * 1000,
};

struct client_host {
    struct door *door;
    char *address;
    int32_t connection_count;
    struct list connections; /* Oldest first. */
};

static size_t cost_bytes(const struct listener_config *listener)
{
    return listener->uses_tls ? TLS_CONNECTION_BYTES : PLAIN_CONNECTION_BYTES;
}

/* Clients must not shut the other brokers out, where those have a listener of their own. */
static bool is_for_brokers(const struct broker_config *config,
                           const struct listener_config *listener)
{
    return config->listeners.count > 1 &&
           strcmp(listener->name, config->inter_broker_listener_name) == 0;
}

static int64_t idle_ms(const struct connection *connection)
{
    return connection->net->os->now_ms - connection->last_active_ms;
}

/* Time limits */

static void schedule_sweep(struct door *door)
{
    const struct broker_config *config = door->config;
    int64_t shortest_ms = config->odradek_login_timeout_ms;
    if (config->connections_max_idle_ms >= 0)
        shortest_ms = min_i64(shortest_ms, config->connections_max_idle_ms);
    if (door->occupancy.connections && !timer_running(&door->sweep))
        timer_start(&door->sweep, min_i64(shortest_ms / 4 + 1, LONGEST_SWEEP_INTERVAL_MS));
}

static void close_late_logins(struct door *door)
{
    struct os *os = door->net->os;
    int64_t timeout_ms = door->config->odradek_login_timeout_ms;
    LIST_EACH (connection, &door->newcomers, struct connection, newcomer_link) {
        const struct listener_config *listener = connection->listener;
        if (os->now_ms - connection->accepted_ms <= timeout_ms ||
            !(listener->uses_tls || listener->uses_sasl))
            continue;
        limit_refuse(os, LIMIT_LOGIN_TIME,
                     "closing the connection from %s: it has not logged in on %s within "
                     "odradek.login.timeout.ms=%" PRId64 "; check the client's security.protocol",
                     connection->host->address, listener->name, timeout_ms);
        connection_destroy(connection);
    }
}

static void sweep(void *arg)
{
    struct door *door = arg;
    int64_t max_idle_ms = door->config->connections_max_idle_ms;
    close_late_logins(door);
    LIST_EACH (connection, &door->connections, struct connection, link) {
        if (max_idle_ms >= 0 && idle_ms(connection) > max_idle_ms) {
            limit_count(door->net->os, LIMIT_IDLE_TIME);
            connection_destroy(connection);
        }
    }
    schedule_sweep(door);
}

/* Making room */

/* NULL unless there are more connections than fit. */
static const char *what_to_raise(const struct door *door)
{
    int64_t all = file_descriptor_limit(door->net->os);
    int64_t spare = max_i64(all / SPARE_DESCRIPTOR_SHARE, LEAST_SPARE_DESCRIPTORS);
    if (door->occupancy.connections > max_i64(all - all / 3 - spare, all / 4))
        return "the limit on open files (ulimit -n)";
    if (door->used_bytes > budget_share(door->config, SHARE_CONNECTIONS))
        return "odradek.memory.budget.bytes";
    return NULL;
}

static bool is_hog(const struct client_host *host)
{
    return host && host->connection_count > host->door->occupancy.connections / 2;
}

/* Each search starts where the last one ended. */
static struct connection *find_idle(struct door *door)
{
    for (int i = 0; i < LONGEST_SEARCH && i < door->occupancy.connections; i++) {
        struct connection *connection = LIST_POP(&door->connections, struct connection, link);
        list_append(&door->connections, &connection->link);
        if (idle_ms(connection) > EXPENDABLE_AFTER_IDLE_MS && !connection->is_broker &&
            !connection->account.parked_bytes)
            return connection;
    }
    return NULL;
}

/* Anyone can claim to be a broker, so that saves only so many. */
static struct connection *find_newest(const struct client_host *host)
{
    const struct list *link = host->connections.previous;
    for (int i = 0; link != &host->connections; i++, link = link->previous) {
        struct connection *connection = CONTAINER_OF(link, struct connection, host_link);
        if (!connection->is_broker || i == LONGEST_SEARCH)
            return connection;
    }
    return NULL;
}

static struct connection *find_expendable(struct door *door)
{
    struct connection *mute = LIST_FIRST_ITEM(&door->newcomers, struct connection, newcomer_link);
    if (mute && door->net->os->now_ms - mute->accepted_ms > NEWCOMER_GRACE_MS)
        return mute;
    struct connection *idle = find_idle(door);
    if (idle || !is_hog(door->busiest_host))
        return idle;
    return mute && is_hog(mute->host) ? mute : find_newest(door->busiest_host);
}

static bool make_room(struct door *door)
{
    struct os *os = door->net->os;
    for (const char *to_raise; (to_raise = what_to_raise(door));) {
        struct connection *victim = find_expendable(door);
        if (!victim) {
            limit_refuse(os, LIMIT_CONNECTIONS,
                         "new connections wait, as %d are open; close some clients, or raise %s",
                         door->occupancy.connections, to_raise);
            return false;
        }
        limit_refuse(os, LIMIT_CONNECTIONS,
                     "closing the connection from %s to make room, as %d are open; close some "
                     "clients, or raise %s",
                     victim->host->address, door->occupancy.connections, to_raise);
        connection_destroy(victim);
    }
    return true;
}

/* The operator's limits */

/* One of the operator's limits. */
struct reached {
    bool any; /* The rest is void without it. */
    const char *whose;
    enum limit limit;
    int32_t value;
};

static struct reached check(const struct os *os, const struct occupancy *occupancy,
                            const char *whose, int32_t max_connections, int32_t rate)
{
    if (occupancy->connections >= max_connections)
        return (struct reached){true, whose, LIMIT_CONNECTIONS, max_connections};
    if (!rate || occupancy->rate_spent_until_us >= os->now_ms * 1000 + MICROSECONDS_PER_SECOND)
        return (struct reached){true, whose, LIMIT_CONNECTION_RATE, rate};
    return (struct reached){0};
}

/* A second's worth may come at once. */
static void count_arrival(struct os *os, struct occupancy *occupancy, int32_t rate)
{
    occupancy->connections++;
    occupancy->rate_spent_until_us = max_i64(occupancy->rate_spent_until_us, os->now_ms * 1000) +
                                     (rate ? MICROSECONDS_PER_SECOND / rate : 0);
}

static int32_t listener_rate(const struct broker_config *config,
                             const struct listener_config *listener)
{
    return config_listener_limit(config, listener, "max.connection.creation.rate");
}

static struct reached check_all(const struct door *door, const struct listener_config *listener,
                                const struct occupancy *of_listener)
{
    const struct broker_config *config = door->config;
    struct reached reached = check(door->net->os, of_listener, listener->name,
                                   config_listener_limit(config, listener, "max.connections"),
                                   listener_rate(config, listener));
    if (reached.any || is_for_brokers(config, listener))
        return reached;
    return check(door->net->os, &door->occupancy, "the broker", config->max_connections,
                 config->max_connection_creation_rate);
}

bool door_has_room(const struct door *door, const struct listener_config *listener,
                   const struct occupancy *of_listener)
{
    return !check_all(door, listener, of_listener).any && !what_to_raise(door);
}

bool door_open_for(struct door *door, const struct listener_config *listener,
                   const struct occupancy *of_listener)
{
    struct reached reached = check_all(door, listener, of_listener);
    if (!reached.any)
        return make_room(door);
    limit_refuse(door->net->os, reached.limit,
                 "new connections wait, as %s has reached %s=%d; make clients share and keep "
                 "their connections, or raise that",
                 reached.whose,
                 reached.limit == LIMIT_CONNECTIONS ? "max.connections"
                                                    : "max.connection.creation.rate",
                 reached.value);
    return false;
}

bool door_allows_address(struct door *door, const char *address)
{
    const struct client_host *host = map_get(&door->hosts, slice_from(address));
    int32_t limit = config_address_limit(door->config, address);
    if ((host ? host->connection_count : 0) < limit)
        return true;
    limit_refuse(door->net->os, LIMIT_CONNECTIONS_PER_ADDRESS,
                 "refusing a connection from %s, which has reached max.connections.per.ip=%d; "
                 "close some of its clients, or raise that",
                 address, limit);
    return false;
}

/* Counting */

static void release(struct connection *connection)
{
    struct client_host *host = connection->host;
    struct door *door = host->door;
    list_remove(&connection->link);
    list_remove(&connection->newcomer_link);
    list_remove(&connection->host_link);
    connection->listener_occupancy->connections--;
    door->occupancy.connections--;
    door->used_bytes -= cost_bytes(connection->listener);
    if (--host->connection_count)
        return;
    if (door->busiest_host == host)
        door->busiest_host = NULL;
    map_remove(&door->hosts, slice_from(host->address));
    free(host->address);
    free(host);
}

static struct client_host *reserve_host(struct door *door, const char *address)
{
    struct client_host *host = map_get(&door->hosts, slice_from(address));
    if (host)
        return host;
    host = NEW(struct client_host);
    *host = (struct client_host){.door = door, .address = xstrdup(address)};
    list_init(&host->connections);
    map_add(&door->hosts, slice_from(host->address), host);
    return host;
}

void door_add(struct door *door, struct occupancy *of_listener, struct connection *connection)
{
    const struct broker_config *config = door->config;
    const struct listener_config *listener = connection->listener;
    struct client_host *host = reserve_host(door, stream_peer_host(connection->stream));
    host->connection_count++;
    if (!door->busiest_host || host->connection_count > door->busiest_host->connection_count)
        door->busiest_host = host;
    count_arrival(door->net->os, of_listener, listener_rate(config, listener));
    count_arrival(door->net->os, &door->occupancy,
                  is_for_brokers(config, listener) ? 0 : config->max_connection_creation_rate);
    door->used_bytes += cost_bytes(listener);

    connection->number = ++door->arrivals;
    connection->host = host;
    connection->listener_occupancy = of_listener;
    connection->release = release;
    list_append(&door->connections, &connection->link);
    list_append(&door->newcomers, &connection->newcomer_link);
    list_append(&host->connections, &connection->host_link);
    schedule_sweep(door);
}

void door_init(struct door *door, struct net *net, const struct broker_config *config)
{
    *door = (struct door){.net = net, .config = config};
    net->door = door;
    list_init(&door->connections);
    list_init(&door->newcomers);
    timer_init(&door->sweep, net->os, sweep, door);
}

void door_destroy(struct door *door)
{
    LIST_EACH (connection, &door->connections, struct connection, link)
        connection_destroy(connection);
    timer_stop(&door->sweep);
    map_free(&door->hosts);
    door->net->door = NULL;
}
