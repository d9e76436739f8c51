#include "net/connection.h"

#include <errno.h>
#include <inttypes.h>

#include "config/config.h"
#include "os/note.h"

/* How a TLS record starts, read as a frame's size. */
enum {
    TLS_HANDSHAKE_PREFIX = 0x1603
};

enum {
    UNSENT_MEMORY_LIMIT_BYTES = 1024 * 1024
};

struct frame_limit {
    int64_t bytes;
    const char *setting;
};

static struct frame_limit frame_limit(const struct connection *connection)
{
    const struct broker_config *config = connection->config;
    struct frame_limit limit = {config->socket_request_max_bytes, "socket.request.max.bytes"};
    int64_t affordable = (int64_t)traffic_largest_frame(&connection->net->traffic);
    if (affordable < limit.bytes)
        limit = (struct frame_limit){affordable, "a sixteenth of odradek.memory.budget.bytes"};
    if (config->sasl_server_max_receive_size < limit.bytes && !connection_is_logged_in(connection))
        limit = (struct frame_limit){config->sasl_server_max_receive_size,
                                     "sasl.server.max.receive.size"};
    return limit;
}

static bool check_next_size(struct connection *connection)
{
    int32_t size;
    if (!inbox_next_size(&connection->inbox, &size))
        return true;
    struct frame_limit limit = frame_limit(connection);
    if (size >= 0 && size <= limit.bytes)
        return true;

    limit_count(connection->net->os, LIMIT_REQUEST_SIZE);
    if (size >> 16 == TLS_HANDSHAKE_PREFIX)
        connection_reject(connection, "it began a TLS handshake on a plain listener; "
                                      "give the client security.protocol=PLAINTEXT");
    else
        connection_reject(connection,
                          "it sent a frame of %d bytes, and %s is %" PRId64 "; "
                          "raise that, or check that the client speaks Kafka's protocol",
                          size, limit.setting, limit.bytes);
    return false;
}

/* A client that does not read its replies gets no new ones, which bounds its output. */
static bool takes_frames(const struct connection *connection)
{
    return !connection->closing && !connection->refused_frame && !connection->is_muted &&
           !connection->output_stalled && !list_linked(&connection->account.line_link) &&
           connection->outbox.chain.memory.len < UNSENT_MEMORY_LIMIT_BYTES;
}

static void offer_frames(struct connection *connection)
{
    struct frame frame;
    while (takes_frames(connection) && check_next_size(connection) &&
           inbox_peek(&connection->inbox, &frame) && traffic_may_start(connection)) {
        if (list_linked(&connection->newcomer_link) && connection_is_logged_in(connection))
            list_remove(&connection->newcomer_link);
        if (connection->handler.on_frame(connection->handler.arg, frame))
            inbox_drop(&connection->inbox, frame);
        else
            connection->refused_frame = true;
    }
    inbox_park(&connection->inbox);
    traffic_settle(connection);
    if (connection->stream)
        stream_want(connection->stream, (takes_frames(connection) ? SOCKET_READABLE : 0) |
                                            (connection->output_stalled ? SOCKET_WRITABLE : 0));
}

static void service(void *arg)
{
    struct connection *connection = arg;
    int err = -ECONNABORTED;
    if (connection->stream)
        err = outbox_flush(&connection->outbox, connection->stream);
    connection->account.moved_bytes += connection->outbox.moved_bytes;
    connection->outbox.moved_bytes = 0;
    connection->output_stalled = err == -EAGAIN;
    connection->last_active_ms = connection->net->os->now_ms;

    if (!connection->output_stalled && (err || connection->closing))
        connection_destroy(connection);
    else
        offer_frames(connection);
}

static void on_ready(void *arg, unsigned ready)
{
    struct connection *connection = arg;
    if (ready & SOCKET_WRITABLE)
        task_defer(&connection->service);
    if (!(ready & (SOCKET_READABLE | SOCKET_BROKEN)))
        return;

    if (!connection->principal && stream_principal(connection->stream))
        connection_set_principal(connection, slice_from(stream_principal(connection->stream)));

    /* Even a broken socket is read to its end: acks=0 producers close without waiting. */
    if (ready & SOCKET_BROKEN)
        offer_frames(connection);
    ssize_t received = ready & SOCKET_BROKEN ? -ECONNRESET : -EAGAIN;
    struct frame waiting;
    if (!inbox_take_outcome(&connection->inbox, &received) && takes_frames(connection) &&
        !inbox_peek(&connection->inbox, &waiting))
        received = traffic_receive(connection);
    if (received <= 0 && received != -EAGAIN) {
        connection_destroy(connection);
        return;
    }
    connection->account.moved_bytes += (size_t)max_i64(received, 0);
    connection->last_active_ms = connection->net->os->now_ms;
    offer_frames(connection);
}

struct connection *connection_new(struct net *net, struct stream *stream,
                                  const struct broker_config *config,
                                  const struct listener_config *listener)
{
    struct connection *connection = NEW(struct connection);
    connection->net = net;
    connection->stream = stream;
    connection->listener = listener;
    connection->config = config;
    connection->accepted_ms = connection->last_active_ms = net->os->now_ms;
    traffic_join(connection);
    task_init(&connection->service, net->os, service, connection);
    stream_on_ready(stream, on_ready, connection);
    stream_want(stream, SOCKET_READABLE);
    return connection;
}

struct slice connection_principal(const struct connection *connection)
{
    return connection->principal ? slice_from(connection->principal) : SLICE("User:ANONYMOUS");
}

void connection_set_principal(struct connection *connection, struct slice principal)
{
    free(connection->principal);
    connection->principal = xprintf("%.*s", SLICE_ARGS(principal));
}

bool connection_is_logged_in(const struct connection *connection)
{
    if (connection->listener->uses_sasl)
        return connection->has_logged_in;
    return !connection->stream || !stream_is_shaking_hands(connection->stream);
}

struct chain *connection_output(struct connection *connection)
{
    task_defer(&connection->service);
    return &connection->outbox.chain;
}

void connection_resume(struct connection *connection)
{
    if (!connection->refused_frame)
        return;
    connection->refused_frame = false;
    task_defer(&connection->service);
}

void connection_set_muted(struct connection *connection, bool is_muted)
{
    connection->is_muted = is_muted;
    connection->account.awaits_broker = false;
    task_defer(&connection->service);
}

void connection_reject(struct connection *connection, const char *format, ...)
{
    if (connection->closing)
        return;
    va_list args;
    va_start(args, format);
    char *reason = xvprintf(format, args);
    va_end(args);
    note_sparingly(connection->net->os, NOTE_WARN, "closing the connection from %s: %s",
                   stream_peer_host(connection->stream), reason);
    free(reason);

    connection->closing = true;
    task_defer(&connection->service);
}

void connection_abort(struct connection *connection)
{
    if (connection->stream)
        stream_reset(connection->stream);
    connection->stream = NULL;
    connection->closing = true;
    task_defer(&connection->service);
}

void connection_destroy(struct connection *connection)
{
    connection->handler.on_close(connection->handler.arg);
    connection->release(connection);
    if (connection->stream)
        stream_take_back(connection->stream);
    /* Once it is closed, no truncation could take lent pages back. */
    if (connection->stream && connection->outbox.lent_pages)
        stream_reset(connection->stream);
    else if (connection->stream)
        stream_close(connection->stream);
    task_cancel(&connection->service);
    traffic_leave(connection);
    inbox_free(&connection->inbox);
    outbox_free(&connection->outbox);
    free(connection->principal);
    free(connection);
}
