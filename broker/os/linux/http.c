#include "os/linux/http.h"

#include <microhttpd.h>

#include "os/linux/world.h"
#include "os/socket.h"

enum {
    MOST_CONNECTIONS = 128,
    IDLE_SECONDS = 30,
};

struct http_server {
    struct MHD_Daemon *daemon;
    http_handler *handle;
    void *arg;
    struct watch watch; /* On the library's own epoll descriptor. */
    struct timer timer;
};

/* A page may load only what this server has, and nothing is kept or guessed at. */
static const char *const common_headers[][2] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy", "default-src 'self'; img-src data:; frame-ancestors 'none'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Allow", "GET, HEAD"},
};

const char *http_query(const struct http_exchange *exchange, const char *key)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, key);
}

static enum MHD_Result respond(struct http_exchange *exchange)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(
        exchange->body.len, exchange->body.data, MHD_RESPMEM_MUST_FREE);
    INVARIANT(response);
    MHD_add_response_header(response, "Content-Type", exchange->content_type);
    for (size_t i = 0; i < COUNT_OF(common_headers); i++)
        MHD_add_response_header(response, common_headers[i][0], common_headers[i][1]);
    enum MHD_Result result = MHD_queue_response(exchange->connection, exchange->status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result on_request(void *arg, struct MHD_Connection *connection, const char *path,
                                  const char *method, UNUSED const char *version,
                                  UNUSED const char *upload, size_t *upload_size, void **seen)
{
    struct http_server *server = arg;
    bool allowed = strcmp(method, "GET") == 0 || strcmp(method, "HEAD") == 0;
    /* An answer before the request's end would close the connection. */
    if (allowed && (!*seen || *upload_size > 0)) {
        *seen = server;
        *upload_size = 0;
        return MHD_YES;
    }
    struct http_exchange exchange = {
        .path = path,
        .host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host"),
        .status = allowed ? MHD_HTTP_OK : MHD_HTTP_METHOD_NOT_ALLOWED,
        .content_type = "text/plain; charset=utf-8",
        .connection = connection,
    };
    if (allowed)
        server->handle(server->arg, &exchange);
    return respond(&exchange);
}

static void serve(void *arg)
{
    struct http_server *server = arg;
    MHD_run(server->daemon);
    MHD_UNSIGNED_LONG_LONG timeout_ms;
    if (MHD_get_timeout(server->daemon, &timeout_ms) == MHD_YES)
        timer_start(&server->timer, max_i64((int64_t)timeout_ms, 1));
    else
        timer_stop(&server->timer);
}

static void on_ready(void *arg, UNUSED unsigned states)
{
    serve(arg);
}

int http_start(struct os *os, const char *host, int port, http_handler *handle, void *arg,
               struct http_server **started)
{
    int fd = listen_on_host(host, port, &(struct socket_options){0});
    if (fd < 0)
        return fd;
    struct http_server *server = NEW(struct http_server);
    *server = (struct http_server){.handle = handle, .arg = arg};
    watch_init(&server->watch, os, on_ready, server);
    timer_init(&server->timer, os, serve, server);
    server->daemon =
        MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, on_request, server, MHD_OPTION_LISTEN_SOCKET,
                         fd, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
                         MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    int err = -EMFILE; /* With a socket in hand, it can only lack another descriptor. */
    if (server->daemon)
        err = watch_start(&server->watch,
                          MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
                          SOCKET_READABLE);
    if (err)
        http_stop(server);
    else
        *started = server;
    return err;
}

void http_stop(struct http_server *server)
{
    if (!server)
        return;
    watch_stop(&server->watch);
    timer_stop(&server->timer);
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    free(server);
}
