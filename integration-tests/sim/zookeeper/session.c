/* zk/session.h on the simulated ZooKeeper. */
#include "zk/session.h"

#include "integration-tests/sim/world/process.h"
#include "integration-tests/sim/zookeeper/tunnel.h"
#include "os/socket.h"
#include "os/world.h"

enum {
    FIRST_BACKOFF_MS = 25,
    LONGEST_BACKOFF_MS = 500,
    CONNECT_PATIENCE_MS = 1500,
    CLOSE_PATIENCE_MS = 500,
};

enum state {
    RESTING,
    CONNECTING,
    CONNECTED,
    EXPIRED,
    CLOSING,
};

struct call {
    struct message message;
    enum zk_error refusal; /* ZK_OK while its answer is awaited. */
    zk_cb *done;
    void *arg;
    struct list link;
};

struct zk_session {
    struct os *os;
    struct sim *sim;
    struct zk_session_options options;
    const char *server;
    struct zk_credentials credentials;
    int64_t seen_zxid;
    struct map watches;

    enum state state;
    struct tunnel tunnel;
    int64_t heard_ms;
    int64_t backoff_ms;
    struct timer timer;
    struct list calls;
    struct task refuse_task;

    os_cb *closed;
    void *closed_arg;
};

static void complete(struct call *call, struct zk_result result)
{
    list_remove(&call->link);
    result.path = call->message.path;
    void *arg = call->arg;
    call->arg = NULL; /* So that the arena hides no leak. */
    call->done(arg, &result);
}

static void deliver_refusals(void *arg)
{
    struct zk_session *session = arg;
    while (session->state != CLOSING) {
        struct call *call = LIST_FIRST_ITEM(&session->calls, struct call, link);
        if (!call || !call->refusal)
            return;
        complete(call, (struct zk_result){.error = call->refusal});
    }
}

static void finish_closing(struct zk_session *session)
{
    timer_stop(&session->timer);
    tunnel_close(&session->tunnel);
    map_free(&session->watches);
    LIST_EACH (call, &session->calls, struct call, link)
        complete(call, (struct zk_result){.error = ZK_SESSION_ENDED});
    struct os *os = session->os;
    os_cb *closed = session->closed;
    void *arg = session->closed_arg;
    *session = (struct zk_session){0};
    if (closed)
        closed(arg);
    os_job_finished(os);
}

static void start_connecting(struct zk_session *session)
{
    struct message *hello = message_new(session->sim, MESSAGE_CONNECT);
    hello->zxid = session->seen_zxid;
    hello->connect.credentials = session->credentials;
    hello->connect.timeout_ms = session->options.timeout_ms;
    hello->connect.watches =
        ARENA_NEW(&session->sim->arena, struct path_watch, session->watches.count);
    MAP_EACH (watch, &session->watches, struct path_watch)
        hello->connect.watches[hello->connect.watch_count++] = *watch;

    session->state = CONNECTING;
    tunnel_open(&session->tunnel, socket_connect(session->os, session->server, ZOOKEEPER_PORT));
    tunnel_send(&session->tunnel, hello);
    timer_start(&session->timer, CONNECT_PATIENCE_MS);
}

static void connection_lost(void *arg)
{
    struct zk_session *session = arg;
    if (session->state == CLOSING) {
        finish_closing(session);
        return;
    }
    bool was_connected = session->state == CONNECTED;
    tunnel_close(&session->tunnel);
    session->state = RESTING;
    session->backoff_ms =
        was_connected ? 0 : min_i64(session->backoff_ms * 2 + FIRST_BACKOFF_MS, LONGEST_BACKOFF_MS);
    timer_start(&session->timer, session->backoff_ms);
    if (!was_connected)
        return;
    LIST_EACH (call, &session->calls, struct call, link)
        if (!call->refusal)
            call->refusal = ZK_CONNECTION_LOST;
    session->options.on_event(session->options.arg, ZK_SESSION_DISCONNECTED);
    deliver_refusals(session);
}

static void tick(void *arg)
{
    struct zk_session *session = arg;
    int64_t third_ms = session->options.timeout_ms / 3;
    if (session->state == RESTING) {
        start_connecting(session);
    } else if (session->state == CONNECTED &&
               session->os->now_ms - session->heard_ms < 2 * third_ms) {
        tunnel_send(&session->tunnel, message_new(session->sim, MESSAGE_PING));
        timer_start(&session->timer, third_ms);
    } else {
        connection_lost(session);
    }
}

static void connect_answered(struct zk_session *session, const struct message *answer)
{
    if (answer->result.error) {
        session->state = EXPIRED;
        timer_stop(&session->timer);
        tunnel_close(&session->tunnel);
        session->options.on_event(session->options.arg, ZK_SESSION_EXPIRED);
        return;
    }
    session->state = CONNECTED;
    session->credentials = answer->connect.credentials;
    timer_start(&session->timer, session->options.timeout_ms / 3);
    session->options.on_event(session->options.arg, ZK_SESSION_CONNECTED);
}

static void receive(void *arg, struct message *message)
{
    struct zk_session *session = arg;
    session->heard_ms = session->os->now_ms;
    if (session->state == CLOSING || message->kind == MESSAGE_PING)
        return;
    if (message->kind == MESSAGE_CONNECT) {
        connect_answered(session, message);
    } else if (message->kind == MESSAGE_CHANGE) {
        if (watches_fire(&session->watches, message->change, message->path))
            session->options.on_change(session->options.arg, message->change, message->path);
    } else {
        deliver_refusals(session);
        if (session->state == CLOSING)
            return;
        session->seen_zxid = message->zxid;
        watches_add_for(&session->watches, session->sim, message);
        complete(CONTAINER_OF(message, struct call, message), message->result);
        deliver_refusals(session);
    }
}

struct zk_session *zk_session_open(struct os *os, const struct zk_session_options *options)
{
    struct sim *sim = process_of(os)->host->sim;
    struct zk_session *session = ARENA_NEW(&sim->arena, struct zk_session, 1);
    session->os = os;
    session->sim = sim;
    session->options = *options;
    struct slice host = {options->servers, strcspn(options->servers, ":")};
    session->server = arena_copy(&sim->arena, host).data;
    if (options->resume)
        session->credentials = *options->resume;
    session->tunnel =
        (struct tunnel){.on_message = receive, .on_lost = connection_lost, .arg = session};
    list_init(&session->calls);
    task_init(&session->refuse_task, os, deliver_refusals, session);
    timer_init(&session->timer, os, tick, session);
    timer_start(&session->timer, 0);
    return session;
}

struct zk_credentials zk_session_credentials(const struct zk_session *session)
{
    return session->credentials;
}

int32_t zk_session_timeout_ms(const struct zk_session *session)
{
    return session->options.timeout_ms;
}

static void add_call(struct zk_session *session, struct message message, bool valid, zk_cb *done,
                     void *arg)
{
    INVARIANT(session->os && session->state != CLOSING);
    struct call *call = ARENA_NEW(&session->sim->arena, struct call, 1);
    *call = (struct call){.message = message, .done = done, .arg = arg};
    list_append(&session->calls, &call->link);
    if (!valid)
        call->refusal = ZK_INVALID;
    else if (session->state != CONNECTED)
        call->refusal = session->state == EXPIRED ? ZK_SESSION_ENDED : ZK_CONNECTION_LOST;

    if (call->refusal)
        task_defer(&session->refuse_task);
    else
        tunnel_send(&session->tunnel, &call->message);
}

void zk_session_read(struct zk_session *session, enum zk_read_kind kind, const char *path,
                     bool watch, zk_cb *done, void *arg)
{
    struct message read = {.kind = MESSAGE_READ, .read = {kind, watch}};
    read.path = zk_path_copy(&session->sim->arena, "", path);
    add_call(session, read, zk_read_valid(path), done, arg);
}

void zk_session_multi(struct zk_session *session, const struct zk_op *ops, size_t count,
                      zk_cb *done, void *arg)
{
    struct message multi = {.kind = MESSAGE_MULTI,
                            .multi = {zk_ops_copy(&session->sim->arena, "", ops, count), count}};
    add_call(session, multi, zk_multi_valid(ops, count), done, arg);
}

void zk_session_close(struct zk_session *session, os_cb *closed, void *arg)
{
    INVARIANT(session->os && session->state != CLOSING);
    bool connected = session->state == CONNECTED;
    if (connected)
        tunnel_send(&session->tunnel, message_new(session->sim, MESSAGE_CLOSE));
    else
        tunnel_close(&session->tunnel);
    session->os->jobs_running++; /* The real client closes on a worker. */
    session->state = CLOSING;
    session->closed = closed;
    session->closed_arg = arg;
    task_cancel(&session->refuse_task);
    timer_start(&session->timer, connected ? CLOSE_PATIENCE_MS : 0);
}
