/* zk/session.h on Apache's single-threaded C client.
 *
 * The client may close its socket inside any of its functions, and the number may then go to
 * someone else. So it is entered only from pump(), while epoll is not watching that socket. */
#include "zk/session.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "os/linux/loop.h"
#include "os/note.h"
#include "os/socket.h"
#include "zk/apache/calls.h"
#include "zk/apache/servers.h"

enum {
    STEPS_PER_TURN = 64,
    TCP_PATIENCE_MS = 1500, /* Enough for one lost SYN. */
    FIRST_HANDSHAKE_PATIENCE_MS = 2000,
    HEALTHY_CONNECTION_MS = 1000,
    COMPLAINT_INTERVAL_MS = 10000,
    CLOSE_PATIENCE_MS = 500,
};

enum state {
    CHOOSING_SERVER,
    CONNECTING,
    CONNECTED,
    DROPPED, /* Until the pump that noticed is over. */
    EXPIRED,
};

struct zk_session {
    struct os *os;
    struct zk_session_options options;
    struct zk_credentials credentials;
    int32_t timeout_ms;

    zhandle_t *handle; /* NULL until a name has resolved. */
    struct servers *servers;
    struct calls calls;
    enum state state;
    int64_t state_since_ms;
    int64_t next_complaint_ms;
    int64_t handshake_patience_ms;

    int fd;
    struct watch watch;
    struct timer timer;
    struct task pump_task;

    os_cb *closed;
    void *closed_arg;
};

static void enter_state(struct zk_session *session, enum state state)
{
    session->state = state;
    session->state_since_ms = session->os->now_ms;
}

static void announce(struct zk_session *session, enum zk_session_event event)
{
    if (!session->calls.closing)
        session->options.on_event(session->options.arg, event);
}

static void refuse_calls_unless_connected(struct zk_session *session)
{
    if (session->state != CONNECTED)
        calls_refuse_unsent(&session->calls,
                            session->state == EXPIRED ? ZK_SESSION_ENDED : ZK_CONNECTION_LOST);
}

static void connected(struct zk_session *session)
{
    const clientid_t *id = zoo_client_id(session->handle);
    session->credentials.session_id = id->client_id;
    memcpy(session->credentials.password, id->passwd, sizeof id->passwd);
    session->timeout_ms = zoo_recv_timeout(session->handle);
    session->next_complaint_ms = 0;
    session->handshake_patience_ms = FIRST_HANDSHAKE_PATIENCE_MS;
    enter_state(session, CONNECTED);
    announce(session, ZK_SESSION_CONNECTED);
}

static void disconnected(struct zk_session *session)
{
    if (session->os->now_ms - session->state_since_ms >= HEALTHY_CONNECTION_MS)
        servers_reset_backoff(session->servers);
    enter_state(session, DROPPED);
    refuse_calls_unless_connected(session);
    announce(session, ZK_SESSION_DISCONNECTED);
}

/* zoo_state() lags behind inside this event, so only the argument counts. */
static void state_changed(struct zk_session *session, int state)
{
    if (state == ZOO_CONNECTED_STATE) {
        connected(session);
    } else if (state == ZOO_EXPIRED_SESSION_STATE || state == ZOO_AUTH_FAILED_STATE) {
        enter_state(session, EXPIRED);
        refuse_calls_unless_connected(session);
        announce(session, ZK_SESSION_EXPIRED);
    } else if (session->state == CONNECTED) {
        disconnected(session);
    }
}

/* The one watcher of all paths: the client's work on each session event grows with the square of
 * the number of distinct ones. */
static void watcher(UNUSED zhandle_t *handle, int type, int state, const char *path, void *context)
{
    struct zk_session *session = context;
    const struct zk_session_options *options = &session->options;
    if (session->calls.closing)
        return;
    if (type == ZOO_SESSION_EVENT)
        state_changed(session, state);
    else if (type == ZOO_CREATED_EVENT)
        options->on_change(options->arg, ZK_CREATED, path);
    else if (type == ZOO_DELETED_EVENT)
        options->on_change(options->arg, ZK_DELETED, path);
    else if (type == ZOO_CHANGED_EVENT)
        options->on_change(options->arg, ZK_DATA_CHANGED, path);
    else if (type == ZOO_CHILD_EVENT)
        options->on_change(options->arg, ZK_CHILDREN_CHANGED, path);
}

static void attempt_failed(struct zk_session *session, const char *reason)
{
    struct os *os = session->os;
    if (os->now_ms >= session->next_complaint_ms) {
        note_warn(os, "cannot connect to ZooKeeper at %s: %s; trying again",
                  servers_current(session->servers), reason);
        session->next_complaint_ms = os->now_ms + COMPLAINT_INTERVAL_MS;
    }
    enter_state(session, CHOOSING_SERVER);
    servers_choose_next(session->servers);
}

static bool has_socket(zhandle_t *handle)
{
    int state = zoo_state(handle);
    return state == ZOO_CONNECTING_STATE || state == ZOO_ASSOCIATING_STATE ||
           state == ZOO_CONNECTED_STATE;
}

/* Also opens a socket if there is none, sends pings and drops a silent connection. Returns how
 * long it may be left alone. */
static int64_t ask_interest(struct zk_session *session, unsigned *states)
{
    int interest = 0;
    struct timeval wait = {0};
    session->fd = -1;
    /* A failure shows as the loss of the socket. */
    (void)zookeeper_interest(session->handle, &session->fd, &interest, &wait);
    *states = (interest & ZOOKEEPER_READ ? SOCKET_READABLE : 0U) |
              (interest & ZOOKEEPER_WRITE ? SOCKET_WRITABLE : 0U);
    return (int64_t)wait.tv_sec * 1000 + (wait.tv_usec + 999) / 1000;
}

/* After a failure the client sits out one call. */
static void open_socket(struct zk_session *session)
{
    unsigned states;
    for (int call = 0; call < 2 && !has_socket(session->handle); call++)
        ask_interest(session, &states);
}

/* Makes the client run into an error, which is the only way to have it fail what is pending. */
static void break_socket(struct zk_session *session)
{
    if (has_socket(session->handle))
        (void)shutdown(session->fd, SHUT_RDWR);
    while (has_socket(session->handle))
        (void)zookeeper_process(session->handle, ZOOKEEPER_READ | ZOOKEEPER_WRITE);
}

/* A send that fails closes the socket without a word, and keeps half-sent requests for the next
 * connection. */
static void recover_from_failed_send(struct zk_session *session)
{
    if (session->calls.closing || session->state != CONNECTED || has_socket(session->handle))
        return;
    disconnected(session);
    open_socket(session);
    break_socket(session);
}

static void send_calls(struct zk_session *session)
{
    for (int step = 0; step < STEPS_PER_TURN; step++) {
        if (!calls_send_next(&session->calls, session->handle))
            return;
        recover_from_failed_send(session);
    }
    if (!session->calls.closing)
        task_yield(&session->pump_task);
}

/* Each step takes in one reply at most. */
static void process(struct zk_session *session, unsigned ready)
{
    int events = (ready & (SOCKET_READABLE | SOCKET_BROKEN) ? ZOOKEEPER_READ : 0) |
                 (ready & (SOCKET_WRITABLE | SOCKET_BROKEN) ? ZOOKEEPER_WRITE : 0);
    for (int step = 0; events && step < STEPS_PER_TURN && !session->calls.closing; step++) {
        if (zookeeper_process(session->handle, events) != ZOK)
            return;
        events &= ZOOKEEPER_READ;
    }
}

/* Left to itself, the client would spend most of the session's life on one silent server. Even
 * a healthy one may never answer a connection that it accepted while it was starting. */
static int64_t patience_left_ms(const struct zk_session *session)
{
    bool accepted = zoo_state(session->handle) == ZOO_ASSOCIATING_STATE;
    int64_t patience_ms = accepted ? session->handshake_patience_ms : TCP_PATIENCE_MS;
    return session->state_since_ms + patience_ms - session->os->now_ms;
}

/* Returns 0, or why the socket is gone. */
static int await_socket(struct zk_session *session)
{
    unsigned states;
    int64_t wait_ms = ask_interest(session, &states);
    if (!has_socket(session->handle))
        return -ETIMEDOUT;
    if (session->state == CONNECTING)
        wait_ms = min_i64(wait_ms, patience_left_ms(session));

    int err = session->state == CONNECTING && patience_left_ms(session) <= 0
                  ? -ETIMEDOUT
                  : watch_start(&session->watch, session->fd, states);
    if (err)
        break_socket(session);
    else
        timer_start(&session->timer, max_i64(wait_ms, 1));
    return err;
}

static const char *failure_text(int err)
{
    /* The client's word for the end of the stream. */
    if (err == -EHOSTDOWN || err == -ECONNRESET)
        return "it hung up, as it does without a quorum, above maxClientCnxns, or if its data is "
               "older than this client has seen";
    return os_error_text(err);
}

static void pump(void *arg, unsigned ready)
{
    struct zk_session *session = arg;
    watch_stop(&session->watch);
    timer_stop(&session->timer);

    process(session, ready);
    int err = -errno;
    send_calls(session);
    if (!session->calls.closing && session->handle && has_socket(session->handle))
        err = await_socket(session);
    recover_from_failed_send(session);

    if (session->calls.closing)
        return;
    if (session->state == CONNECTING && !has_socket(session->handle)) {
        if (err == -ETIMEDOUT && session->handshake_patience_ms < session->timeout_ms / 3)
            session->handshake_patience_ms *= 2;
        attempt_failed(session, failure_text(err));
    } else if (session->state == DROPPED) {
        enter_state(session, CHOOSING_SERVER);
        servers_choose_next(session->servers);
    }
}

static void pump_unprompted(void *arg)
{
    pump(arg, 0);
}

/* The client ignores a new list that differs from the old only in its ports. So it is first given
 * one of another length. */
static bool replace_address(zhandle_t *handle, const char *address)
{
    char *twice = xprintf("%s,%s", address, address);
    bool replaced =
        zoo_set_servers(handle, twice) == ZOK && zoo_set_servers(handle, address) == ZOK;
    free(twice);
    return replaced;
}

/* The client sends these first on every connection. A server takes any password, and only later
 * denies what does not belong to it. */
static bool add_logins(zhandle_t *handle, const char *const *logins)
{
    for (; logins && *logins; logins++) {
        if (zoo_add_auth(handle, "digest", *logins, (int)strlen(*logins), NULL, NULL) != ZOK)
            return false;
    }
    return true;
}

static bool aim_at(struct zk_session *session, const char *address)
{
    if (session->handle)
        return replace_address(session->handle, address);

    clientid_t id = {.client_id = session->credentials.session_id};
    memcpy(id.passwd, session->credentials.password, sizeof id.passwd);
    session->handle = zookeeper_init(address, watcher, session->timeout_ms, &id, session, 0);
    return session->handle && zoo_set_servers_resolution_delay(session->handle, -1) == ZOK &&
           add_logins(session->handle, session->options.logins);
}

static void server_chosen(void *arg, const char *address)
{
    struct zk_session *session = arg;
    if (!address || !aim_at(session, address)) {
        attempt_failed(session, address ? "its address is of no use on this host"
                                        : "its name does not resolve");
        return;
    }
    open_socket(session);
    if (!has_socket(session->handle)) {
        attempt_failed(session, failure_text(-errno));
        return;
    }
    enter_state(session, CONNECTING);
    pump(session, 0);
}

struct zk_session *zk_session_open(struct os *os, const struct zk_session_options *options)
{
    zoo_set_debug_level((ZooLogLevel)0); /* It logs every attempt, and through a shared buffer. */

    struct zk_session *session = NEW(struct zk_session);
    session->os = os;
    session->options = *options;
    session->timeout_ms = options->timeout_ms;
    session->handshake_patience_ms = FIRST_HANDSHAKE_PATIENCE_MS;
    if (options->resume)
        session->credentials = *options->resume;
    calls_init(&session->calls);
    watch_init(&session->watch, os, pump, session);
    timer_init(&session->timer, os, pump_unprompted, session);
    task_init(&session->pump_task, os, pump_unprompted, session);
    session->servers = servers_new(os, options->servers, server_chosen, session);
    servers_choose_next(session->servers);
    return session;
}

struct zk_credentials zk_session_credentials(const struct zk_session *session)
{
    return session->credentials;
}

int32_t zk_session_timeout_ms(const struct zk_session *session)
{
    return session->timeout_ms;
}

static void call_added(struct zk_session *session)
{
    INVARIANT(!session->calls.closing);
    refuse_calls_unless_connected(session);
    task_defer(&session->pump_task);
}

void zk_session_read(struct zk_session *session, enum zk_read_kind kind, const char *path,
                     bool watch, zk_cb *done, void *arg)
{
    calls_add_read(&session->calls, kind, path, watch, done, arg);
    call_added(session);
}

void zk_session_multi(struct zk_session *session, const struct zk_op *ops, size_t count,
                      zk_cb *done, void *arg)
{
    calls_add_multi(&session->calls, ops, count, done, arg);
    call_added(session);
}

/* On a worker, since it waits for the server. The client takes any reply for the one to its
 * goodbye, so we hold the connection until the server, having ended the session, hangs up. */
static void close_handle(void *arg)
{
    struct zk_session *session = arg;
    if (!session->handle)
        return;
    bool in_contact = zoo_state(session->handle) == ZOO_CONNECTED_STATE;
    int fd = in_contact ? fcntl(session->fd, F_DUPFD_CLOEXEC, 0) : -1;
    (void)zookeeper_close(session->handle); /* If that fails, the session expires. */
    if (fd < 0)
        return;
    char discarded[4096];
    while (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, CLOSE_PATIENCE_MS) > 0 &&
           recv(fd, discarded, sizeof discarded, MSG_DONTWAIT) > 0)
        continue;
    close(fd);
}

static void handle_closed(void *arg)
{
    struct zk_session *session = arg;
    calls_end(&session->calls);
    if (session->closed)
        session->closed(session->closed_arg);
    free(session);
}

static void begin_closing(void *arg)
{
    struct zk_session *session = arg;
    os_submit(session->os, LANE_URGENT, close_handle, handle_closed, session);
}

void zk_session_close(struct zk_session *session, os_cb *closed, void *arg)
{
    session->calls.closing = true;
    session->closed = closed;
    session->closed_arg = arg;
    watch_stop(&session->watch);
    timer_stop(&session->timer);
    servers_free(session->servers);
    session->servers = NULL;

    /* This may be a callback, with the client further up the stack. */
    task_cancel(&session->pump_task);
    task_init(&session->pump_task, session->os, begin_closing, session);
    task_defer(&session->pump_task);
}
