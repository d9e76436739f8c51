#include "net/peer.h"

#include <errno.h>

#include "net/inbox.h"
#include "net/login_client.h"
#include "net/outbox.h"
#include "wire/frame.h"

/* How much of a login's lifetime may pass before it is renewed, as in Kafka's clients. */
enum {
    RENEWAL_PERCENT = 85
};

struct call {
    struct list link;
    const struct wire_api *api;
    int16_t version;
    int32_t correlation_id;
    int64_t deadline_ms;
    peer_reply_cb *done;
    void *arg;
};

struct peer {
    struct net *net;
    char *host;
    int port;
    char *client_id;

    struct stream *stream; /* NULL between connections. */
    bool connected;
    int64_t connect_deadline_ms;
    struct inbox inbox;
    struct outbox outbox;
    struct task flush;

    struct list calls; /* Oldest first. */
    uint32_t calls_made;
    struct timer deadline; /* The oldest call's. */

    struct login_client *login; /* While one is under way. Calls made meanwhile are held back. */
    int64_t login_due_ms;       /* 0 until the connection has logged in. */
    int login_err;
    struct list held_calls;
    struct chain held_frames;

    void (*lost)(void *arg, int err);
    void *lost_arg;
    bool in_callback;
    bool closed;
};

static void disconnect(struct peer *peer)
{
    /* A reset, so that a request that was given up on is not delivered later. */
    if (peer->stream && list_empty(&peer->calls))
        stream_close(peer->stream);
    else if (peer->stream)
        stream_reset(peer->stream);
    peer->stream = NULL;
    peer->connected = false;
    inbox_free(&peer->inbox);
    outbox_free(&peer->outbox);
    task_cancel(&peer->flush);
    timer_stop(&peer->deadline);
    login_client_free(peer->login);
    peer->login = NULL;
    peer->login_due_ms = 0;
    peer->login_err = 0;
    list_splice(&peer->calls, &peer->held_calls);
    chain_free(&peer->held_frames);
}

static void destroy(struct peer *peer)
{
    disconnect(peer);
    LIST_EACH (call, &peer->calls, struct call, link)
        free(call);
    free(peer->host);
    free(peer->client_id);
    free(peer);
}

static void fail(struct peer *peer, int err)
{
    disconnect(peer);
    struct list failed;
    list_init(&failed);
    list_splice(&failed, &peer->calls);

    peer->in_callback = true;
    if (list_empty(&failed) && peer->lost)
        peer->lost(peer->lost_arg, err);
    LIST_EACH (call, &failed, struct call, link) {
        if (!peer->closed)
            call->done(call->arg, &(struct peer_reply){.err = err});
        free(call);
    }
    peer->in_callback = false;
    if (peer->closed)
        destroy(peer);
}

static void watch_oldest_call(struct peer *peer)
{
    struct call *oldest = LIST_FIRST_ITEM(&peer->calls, struct call, link);
    if (!oldest)
        oldest = LIST_FIRST_ITEM(&peer->held_calls, struct call, link);
    if (!oldest) {
        timer_stop(&peer->deadline);
        return;
    }
    int64_t deadline_ms = oldest->deadline_ms;
    if (!peer->connected && peer->net->connect_timeout_ms)
        deadline_ms = min_i64(deadline_ms, peer->connect_deadline_ms);
    timer_start(&peer->deadline, deadline_ms - peer->net->os->now_ms);
}

static int complete_call(struct peer *peer, struct frame frame)
{
    struct call *call = LIST_FIRST_ITEM(&peer->calls, struct call, link);
    struct slice input = {frame.data, frame.len};
    int32_t correlation_id;
    if (!call || !frame_read_response_header(&input, call->api, call->version, &correlation_id) ||
        correlation_id != call->correlation_id)
        return -EBADMSG;

    uint64_t first_block[512];
    struct arena arena;
    arena_init(&arena, first_block, sizeof first_block);
    struct problem problem;
    struct peer_reply reply = {
        .body = wire_decode(call->api->response, call->version, &input, &arena, &problem),
        .frame = frame.owner,
    };
    if (reply.body) {
        list_pop(&peer->calls);
        watch_oldest_call(peer);
        peer->in_callback = true;
        call->done(call->arg, &reply);
        peer->in_callback = false;
        free(call);
    }
    arena_free(&arena);
    return reply.body ? peer->login_err : -EBADMSG;
}

static int receive(struct peer *peer)
{
    ssize_t received;
    if (!inbox_take_outcome(&peer->inbox, &received))
        received = inbox_receive(&peer->inbox, peer->net, peer->stream);
    if (received <= 0 && received != -EAGAIN)
        return received ? (int)received : -ECONNRESET;

    for (struct frame frame; !peer->closed && inbox_peek(&peer->inbox, &frame);) {
        int err = complete_call(peer, frame);
        if (err)
            return err;
        inbox_drop(&peer->inbox, frame);
    }
    inbox_park(&peer->inbox);
    int32_t size;
    return inbox_next_size(&peer->inbox, &size) && size < 0 ? -EBADMSG : 0;
}

static void flush(void *arg)
{
    struct peer *peer = arg;
    int err = outbox_flush(&peer->outbox, peer->stream);
    if (err && err != -EAGAIN)
        fail(peer, err == -EPIPE ? -ECONNRESET : err);
    else
        stream_want(peer->stream, SOCKET_READABLE | (err ? SOCKET_WRITABLE : 0));
}

static void on_ready(void *arg, unsigned ready)
{
    struct peer *peer = arg;
    int err = 0;
    if (!peer->connected && ready & SOCKET_BROKEN) {
        err = stream_error(peer->stream);
        fail(peer, err ? err : -ECONNRESET);
        return;
    }
    if (ready & SOCKET_WRITABLE) {
        peer->connected = true;
        watch_oldest_call(peer);
        task_defer(&peer->flush);
    }
    if (ready & (SOCKET_READABLE | SOCKET_BROKEN))
        err = receive(peer);

    if (peer->closed)
        destroy(peer);
    else if (err)
        fail(peer, err);
}

static void on_deadline(void *arg)
{
    fail(arg, -ETIMEDOUT);
}

struct peer *peer_open(struct net *net, const char *host, int port, const char *client_id)
{
    struct peer *peer = NEW(struct peer);
    peer->net = net;
    peer->host = xstrdup(host);
    peer->port = port;
    peer->client_id = xstrdup(client_id);
    list_init(&peer->calls);
    list_init(&peer->held_calls);
    task_init(&peer->flush, net->os, flush, peer);
    timer_init(&peer->deadline, net->os, on_deadline, peer);
    return peer;
}

bool peer_is_at(const struct peer *peer, const char *host, int port)
{
    return peer->port == port && strcmp(peer->host, host) == 0;
}

bool peer_has_reached(const struct peer *peer)
{
    return peer->connected || (peer->stream && stream_is_shaking_hands(peer->stream));
}

static void add_call(struct peer *peer, struct call call, const void *body, bool held)
{
    call.correlation_id = (int32_t)(peer->calls_made++ & INT32_MAX);
    struct call *kept = xmemdup(&call, sizeof call);
    list_append(held ? &peer->held_calls : &peer->calls, &kept->link);
    struct request_header header = {.api_key = call.api->key,
                                    .api_version = call.version,
                                    .correlation_id = call.correlation_id,
                                    .client_id = slice_from(peer->client_id)};
    frame_write_request(held ? &peer->held_frames : &peer->outbox.chain, &header, body);
    if (peer->connected)
        task_defer(&peer->flush);
}

static void release_held_calls(struct peer *peer)
{
    const struct buf *frames = &peer->held_frames.memory;
    INVARIANT(peer->held_frames.splices.count == 0);
    buf_append(&peer->outbox.chain.memory, frames->data, frames->len);
    chain_free(&peer->held_frames);
    list_splice(&peer->calls, &peer->held_calls);
    task_defer(&peer->flush);
}

static void login_answered(void *arg, const struct peer_reply *reply)
{
    struct peer *peer = arg;
    if (reply->err)
        return;
    int64_t lifetime_ms;
    struct problem why;
    int err = login_client_hear(peer->login, reply->body, &lifetime_ms, &why);
    if (err == -EACCES) {
        peer->login_err = err;
        net_refused(peer->net, peer->host, peer->port, &why);
    } else if (!err) {
        login_client_free(peer->login);
        peer->login = NULL;
        peer->login_due_ms = lifetime_ms ? add_saturating(peer->net->os->now_ms,
                                                          1 + lifetime_ms / 100 * RENEWAL_PERCENT)
                                         : INT64_MAX;
        release_held_calls(peer);
    }
}

/* A login has as long as the first call that waits for it. */
static void send_for_login(void *arg, int16_t api_key, int16_t version, const void *body)
{
    struct peer *peer = arg;
    const struct call *waiting = LIST_FIRST_ITEM(&peer->held_calls, struct call, link);
    add_call(peer,
             (struct call){.api = wire_api_find(api_key),
                           .version = version,
                           .deadline_ms = waiting->deadline_ms,
                           .done = login_answered,
                           .arg = peer},
             body, false);
}

void peer_send(struct peer *peer, int16_t api_key, int16_t version, const void *body,
               int64_t timeout_ms, peer_reply_cb *done, void *arg)
{
    struct os *os = peer->net->os;
    bool needs_login = peer->net->login && os->now_ms >= peer->login_due_ms;
    add_call(peer,
             (struct call){.api = wire_api_find(api_key),
                           .version = version,
                           .deadline_ms = add_saturating(os->now_ms, timeout_ms),
                           .done = done,
                           .arg = arg},
             body, needs_login);
    if (needs_login && !peer->login)
        peer->login = login_client_start(peer->net, send_for_login, peer);

    if (!peer->stream) {
        peer->stream = stream_connect(peer->net, peer->host, peer->port);
        stream_on_ready(peer->stream, on_ready, peer);
        stream_want(peer->stream, SOCKET_WRITABLE);
        peer->connect_deadline_ms = add_saturating(os->now_ms, peer->net->connect_timeout_ms);
    }
    if (!timer_running(&peer->deadline))
        watch_oldest_call(peer);
}

void peer_on_lost(struct peer *peer, void (*lost)(void *arg, int err), void *arg)
{
    peer->lost = lost;
    peer->lost_arg = arg;
}

void peer_abandon(struct peer *peer, int err)
{
    INVARIANT(!peer->in_callback);
    disconnect(peer);
    for (struct call *call; (call = LIST_POP(&peer->calls, struct call, link));) {
        call->done(call->arg, &(struct peer_reply){.err = err});
        free(call);
    }
    destroy(peer);
}

void peer_close(struct peer *peer)
{
    if (peer && peer->in_callback)
        peer->closed = true;
    else if (peer)
        destroy(peer);
}
