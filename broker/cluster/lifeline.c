#include "cluster/lifeline.h"

#include <errno.h>

#include "os/socket.h"

enum {
    /* The time to reconnect is counted in ticks, so that a pause of our own does not use it up. */
    TICK_MS = 20,
    RECONNECT_TICKS = 15,
    LONGEST_PAUSE_MS = 1000,
    CONNECT_PATIENCE_MS = 3000,
};

/* ApiVersions v0, which a broker answers whoever asks: size, key, version, correlation id and
 * client id. */
static const char greeting[] = "\0\0\0\x12"
                               "\0\x12"
                               "\0\0"
                               "\0\0\0\0"
                               "\0\x08"
                               "lifeline";

struct lifeline {
    struct os *os;
    struct lifeline_observer observer;
    char *host;
    int port;

    struct socket *socket; /* NULL during a pause. */
    size_t sent_bytes;     /* Not 0 once it has connected. */
    bool answered;
    int err;
    int64_t pause_ms;
    struct timer redial;

    bool in_doubt; /* A connection that worked was closed, and none has worked since. */
    int ticks_left;
    struct timer tick;
};

static void hang_up(struct lifeline *lifeline)
{
    if (lifeline->socket)
        socket_close(lifeline->socket);
    lifeline->socket = NULL;
    lifeline->sent_bytes = 0;
    lifeline->answered = false;
}

static void end_doubt(struct lifeline *lifeline)
{
    lifeline->in_doubt = false;
    timer_stop(&lifeline->tick);
}

static void declare_dead(struct lifeline *lifeline)
{
    end_doubt(lifeline);
    lifeline->observer.on_dead(lifeline->observer.arg, lifeline->err);
}

static void tick(void *arg)
{
    struct lifeline *lifeline = arg;
    if (--lifeline->ticks_left > 0)
        timer_start(&lifeline->tick, TICK_MS);
    else if (!lifeline->sent_bytes)
        declare_dead(lifeline);
}

static bool is_our_own_fault(int err)
{
    return err == -EMFILE || err == -ENFILE || err == -ENOMEM || err == -ENOBUFS ||
           err == -EADDRNOTAVAIL;
}

/* err is 0 if the broker closed the connection. */
static void failed(struct lifeline *lifeline, int err)
{
    bool had_worked = lifeline->answered;
    hang_up(lifeline);
    timer_start(&lifeline->redial, had_worked ? 0 : lifeline->pause_ms);
    lifeline->pause_ms = min_i64(lifeline->pause_ms * 2, LONGEST_PAUSE_MS);
    lifeline->err = had_worked ? -ETIMEDOUT : err ? err : -ECONNRESET;

    if (had_worked)
        lifeline->in_doubt = !err || err == -ECONNRESET;
    if (is_our_own_fault(err))
        end_doubt(lifeline);
    if (!lifeline->in_doubt)
        return;
    if (err == -ECONNREFUSED) {
        declare_dead(lifeline);
    } else if (!timer_running(&lifeline->tick)) {
        lifeline->ticks_left = RECONNECT_TICKS;
        timer_start(&lifeline->tick, TICK_MS);
    }
}

static void greet(struct lifeline *lifeline)
{
    size_t left = sizeof greeting - 1 - lifeline->sent_bytes;
    ssize_t sent = socket_send(lifeline->socket, greeting + lifeline->sent_bytes, left, false);
    if (sent == -EAGAIN)
        return;
    if (sent < 0) {
        failed(lifeline, (int)sent);
        return;
    }
    timer_stop(&lifeline->redial);
    lifeline->sent_bytes += (size_t)sent;
    if ((size_t)sent == left)
        socket_want(lifeline->socket, SOCKET_READABLE);
}

static void hear(struct lifeline *lifeline)
{
    char discarded[1024];
    ssize_t received = socket_receive(lifeline->socket, discarded, sizeof discarded);
    if (received > 0 && !lifeline->answered) {
        lifeline->answered = true;
        lifeline->pause_ms = 1;
        end_doubt(lifeline);
        lifeline->observer.on_alive(lifeline->observer.arg);
    } else if (received <= 0 && received != -EAGAIN) {
        failed(lifeline, (int)received);
    }
}

static void socket_ready(void *arg, unsigned ready)
{
    struct lifeline *lifeline = arg;
    if (ready & SOCKET_BROKEN)
        failed(lifeline, socket_error(lifeline->socket));
    else if (ready & SOCKET_WRITABLE)
        greet(lifeline);
    else
        hear(lifeline);
}

static void dial(void *arg)
{
    struct lifeline *lifeline = arg;
    hang_up(lifeline);
    lifeline->socket = socket_connect(lifeline->os, lifeline->host, lifeline->port);
    socket_on_ready(lifeline->socket, socket_ready, lifeline);
    socket_want(lifeline->socket, SOCKET_WRITABLE);
    timer_start(&lifeline->redial, CONNECT_PATIENCE_MS);
}

struct lifeline *lifeline_new(struct os *os, const char *host, int port,
                              struct lifeline_observer observer)
{
    struct lifeline *lifeline = NEW(struct lifeline);
    *lifeline = (struct lifeline){.os = os,
                                  .observer = observer,
                                  .host = xstrdup(host),
                                  .port = port,
                                  .err = -ETIMEDOUT,
                                  .pause_ms = TICK_MS};
    timer_init(&lifeline->redial, os, dial, lifeline);
    timer_init(&lifeline->tick, os, tick, lifeline);
    dial(lifeline);
    return lifeline;
}

int lifeline_error(const struct lifeline *lifeline)
{
    return lifeline->err;
}

void lifeline_free(struct lifeline *lifeline)
{
    if (!lifeline)
        return;
    hang_up(lifeline);
    timer_stop(&lifeline->redial);
    timer_stop(&lifeline->tick);
    free(lifeline->host);
    free(lifeline);
}
