#include "net/server.h"

#include <errno.h>

#include "config/budget.h"
#include "net/door.h"
#include "os/note.h"

enum {
    ACCEPTS_PER_TURN = 64,
    ACCEPT_RETRY_MS = 100,
};

struct listener {
    struct server *server;
    const struct listener_config *config;
    struct socket *socket;
    struct occupancy occupancy;
};

struct server {
    struct net *net;
    const struct broker_config *config;
    VEC(struct listener *) listeners;
    server_accepted_cb *accepted;
    void *accepted_arg;
    struct door door;
    struct timer accept_again;
};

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

static void admit(struct listener *listener, struct socket *socket)
{
    struct server *server = listener->server;
    if (!door_allows_address(&server->door, socket_peer_host(socket))) {
        socket_close(socket);
        return;
    }
    struct connection *connection =
        connection_new(server->net, stream_accept(server->net, socket, listener->config),
                       server->config, listener->config);
    door_add(&server->door, &listener->occupancy, connection);
    server->accepted(server->accepted_arg, connection);
}

/* Returns whether another may be waiting. */
static bool accept_one(struct listener *listener)
{
    struct socket *socket;
    int err = socket_accept(listener->socket, &socket);
    if (!err) {
        admit(listener, socket);
    } else if (err != -EAGAIN) {
        limit_refuse(listener->server->net->os, LIMIT_CONNECTIONS,
                     "cannot accept a connection on %s: %s%s", listener->config->name,
                     os_error_text(err),
                     err == -EMFILE ? "; raise the limit on open files (ulimit -n)" : "");
        pause_accepting(listener);
    }
    return !err;
}

static void on_listener_ready(void *arg, UNUSED unsigned ready)
{
    struct listener *listener = arg;
    struct door *door = &listener->server->door;
    if (!door_open_for(door, listener->config, &listener->occupancy)) {
        pause_accepting(listener);
        return;
    }
    for (int i = 0; i < ACCEPTS_PER_TURN; i++)
        if (!accept_one(listener) || !door_has_room(door, listener->config, &listener->occupancy))
            return;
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
    door_init(&server->door, net, config);
    traffic_set_limit(&net->traffic, budget_share(config, SHARE_TRAFFIC));
    timer_init(&server->accept_again, net->os, resume_accepting, server);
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
    LIST_EACH (connection, &server->door.connections, struct connection, link)
        if ((committed_too || connection->reads_uncommitted) &&
            outbox_depends_on_files(&connection->outbox))
            connection_abort(connection);
}

void server_close(struct server *server)
{
    if (!server)
        return;
    door_destroy(&server->door);
    VEC_EACH (listener, &server->listeners) {
        socket_close((*listener)->socket);
        free(*listener);
    }
    timer_stop(&server->accept_again);
    VEC_FREE(&server->listeners);
    free(server);
}
