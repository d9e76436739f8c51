#include "net/server.h"

#include <errno.h>

#include "config/config.h"
#include "os/note.h"
#include "wire/base/map.h"

enum {
    ACCEPTS_PER_TURN = 64,
    ACCEPT_RETRY_MS = 100,
    COMPLAINT_INTERVAL_MS = 10 * 1000,
    LONGEST_SWEEP_INTERVAL_MS = 30 * 1000,
};

struct listener {
    struct server *server;
    const struct listener_config *config;
    struct socket *socket;
};

struct client_host {
    struct server *server;
    char *address;
    int32_t connections;
};

struct server {
    struct net *net;
    const struct broker_config *config;
    VEC(struct listener *) listeners;
    server_accepted_cb *accepted;
    void *accepted_arg;

    struct list connections;
    int32_t connection_count;
    struct map hosts;
    struct timer accept_again;
    struct timer idle_sweep;
    int64_t next_complaint_ms;
};

/* A flood of connections must not become a flood of notes. */
static bool may_complain(struct server *server)
{
    if (server->net->os->now_ms < server->next_complaint_ms)
        return false;
    server->next_complaint_ms = server->net->os->now_ms + COMPLAINT_INTERVAL_MS;
    return true;
}

static void resume_accepting(void *arg)
{
    struct server *server = arg;
    VEC_EACH (listener, &server->listeners)
        socket_want((*listener)->socket, SOCKET_READABLE);
}

static void pause_accepting(struct listener *listener)
{
    socket_want(listener->socket, 0);
    timer_start(&listener->server->accept_again, ACCEPT_RETRY_MS);
}

static void schedule_idle_sweep(struct server *server)
{
    int64_t idle_ms = server->config->connections_max_idle_ms;
    if (idle_ms >= 0 && server->connection_count && !timer_running(&server->idle_sweep))
        timer_start(&server->idle_sweep, min_i64(idle_ms / 4 + 1, LONGEST_SWEEP_INTERVAL_MS));
}

static void close_idle_connections(void *arg)
{
    struct server *server = arg;
    int64_t now_ms = server->net->os->now_ms;
    LIST_EACH (connection, &server->connections, struct connection, link)
        if (now_ms - connection->last_active_ms > server->config->connections_max_idle_ms)
            connection_destroy(connection);
    schedule_idle_sweep(server);
}

static void release(struct connection *connection)
{
    struct client_host *host = connection->host;
    host->server->connection_count--;
    if (--host->connections)
        return;
    map_remove(&host->server->hosts, slice_from(host->address));
    free(host->address);
    free(host);
}

static void admit(struct listener *listener, struct socket *socket)
{
    struct server *server = listener->server;
    const char *address = socket_peer_host(socket);
    struct client_host *host = map_get(&server->hosts, slice_from(address));
    if ((host ? host->connections : 0) >= server->config->max_connections_per_ip) {
        if (may_complain(server))
            note_warn(server->net->os,
                      "refusing a connection from %s, which has reached max.connections.per.ip=%d; "
                      "close some of its clients, or raise that",
                      address, server->config->max_connections_per_ip);
        socket_close(socket);
        return;
    }
    if (!host) {
        host = NEW(struct client_host);
        *host = (struct client_host){.server = server, .address = xstrdup(address)};
        map_add(&server->hosts, slice_from(host->address), host);
    }
    host->connections++;
    server->connection_count++;

    struct connection *connection =
        connection_new(server->net, stream_accept(server->net, socket, listener->config),
                       listener->config, server->config->socket_request_max_bytes);
    connection->host = host;
    connection->release = release;
    list_append(&server->connections, &connection->link);
    server->accepted(server->accepted_arg, connection);
    schedule_idle_sweep(server);
}

/* Clients must not shut the other brokers out, where those have a listener of their own. */
static bool has_room(const struct listener *listener)
{
    const struct server *server = listener->server;
    return server->connection_count < server->config->max_connections ||
           (server->listeners.count > 1 &&
            strcmp(listener->config->name, server->config->inter_broker_listener_name) == 0);
}

static void on_listener_ready(void *arg, UNUSED unsigned ready)
{
    struct listener *listener = arg;
    struct server *server = listener->server;
    if (!has_room(listener)) {
        if (may_complain(server))
            note_warn(server->net->os,
                      "new connections wait, as max.connections=%d are open; close some clients, "
                      "or raise that",
                      server->config->max_connections);
        pause_accepting(listener);
        return;
    }
    for (int i = 0; i < ACCEPTS_PER_TURN && has_room(listener); i++) {
        struct socket *socket;
        int err = socket_accept(listener->socket, &socket);
        if (err == -EAGAIN)
            return;
        if (err) {
            if (may_complain(server))
                note_warn(server->net->os, "cannot accept a connection on %s: %s%s",
                          listener->config->name, os_error_text(err),
                          err == -EMFILE ? "; raise the limit on open files (ulimit -n)" : "");
            pause_accepting(listener);
            return;
        }
        admit(listener, socket);
    }
}

static const char *way_out_of_bind_error(int err)
{
    switch (err) {
    case -EADDRINUSE:
        return "stop the program that has the port, or choose another in listeners";
    case -EACCES:
        return "choose a port above 1023 in listeners";
    default:
        return "give listeners an address of this machine, or none for all of them";
    }
}

static bool open_listener(struct server *server, struct listener_config *config,
                          struct problem *problem)
{
    struct socket_options options = {
        .send_buffer_bytes = server->config->socket_send_buffer_bytes,
        .receive_buffer_bytes = server->config->socket_receive_buffer_bytes,
        .backlog = server->config->socket_listen_backlog_size,
    };
    struct socket *socket;
    int err = socket_listen(server->net->os, config->host, config->port, &options, &socket);
    if (err)
        return problem_set(problem, "cannot listen on %s://%s:%d: %s; %s", config->name,
                           config->host, config->port, os_error_text(err),
                           way_out_of_bind_error(err));

    struct listener *listener = NEW(struct listener);
    *listener = (struct listener){.server = server, .config = config, .socket = socket};
    VEC_PUSH(&server->listeners, listener);
    socket_on_ready(socket, on_listener_ready, listener);

    int port = socket_local_port(socket);
    if (port < 0)
        return problem_set(problem, "cannot learn the port of listener %s: %s", config->name,
                           os_error_text(port));
    config->port = port;
    if (!config->advertised_port)
        config->advertised_port = port;
    return true;
}

struct server *server_open(struct net *net, struct broker_config *config, struct problem *problem)
{
    struct server *server = NEW(struct server);
    server->net = net;
    server->config = config;
    list_init(&server->connections);
    timer_init(&server->accept_again, net->os, resume_accepting, server);
    timer_init(&server->idle_sweep, net->os, close_idle_connections, server);
    VEC_EACH (listener, &config->listeners) {
        if (!open_listener(server, listener, problem)) {
            server_close(server);
            return NULL;
        }
    }
    return server;
}

void server_accept(struct server *server, server_accepted_cb *accepted, void *arg)
{
    server->accepted = accepted;
    server->accepted_arg = arg;
    resume_accepting(server);
}

void server_revoke_file_ranges(struct server *server, bool committed_too)
{
    LIST_EACH (connection, &server->connections, struct connection, link)
        if ((committed_too || connection->reads_uncommitted) &&
            outbox_depends_on_files(&connection->outbox))
            connection_abort(connection);
}

void server_close(struct server *server)
{
    if (!server)
        return;
    VEC_EACH (listener, &server->listeners) {
        socket_close((*listener)->socket);
        free(*listener);
    }
    LIST_EACH (connection, &server->connections, struct connection, link)
        connection_destroy(connection);
    timer_stop(&server->accept_again);
    timer_stop(&server->idle_sweep);
    VEC_FREE(&server->listeners);
    map_free(&server->hosts);
    free(server);
}
