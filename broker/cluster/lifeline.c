#include "cluster/lifeline.h"

#include <errno.h>

#include "net/net.h"
#include "net/peer.h"
#include "wire/messages.h"

enum {
    /* The time to reconnect is counted in ticks, so that a pause of our own does not use it up. */
    TICK_MS = 20,
    RECONNECT_TICKS = 15,
    LONGEST_PAUSE_MS = 1000,
    CONNECT_PATIENCE_MS = 3000,
};

struct lifeline {
    struct net *net;
    struct lifeline_observer observer;
    char *host;
    int port;

    struct peer *peer; /* NULL during a pause. */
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
    peer_close(lifeline->peer);
    lifeline->peer = NULL;
    lifeline->answered = false;
}

static bool is_connected(const struct lifeline *lifeline)
{
    return lifeline->peer && peer_has_reached(lifeline->peer);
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
    else if (!is_connected(lifeline))
        declare_dead(lifeline);
}

static bool is_our_own_fault(int err)
{
    return err == -EMFILE || err == -ENFILE || err == -ENOMEM || err == -ENOBUFS ||
           err == -EADDRNOTAVAIL;
}

static void failed(void *arg, int err)
{
    struct lifeline *lifeline = arg;
    bool had_worked = lifeline->answered;
    hang_up(lifeline);
    timer_start(&lifeline->redial, had_worked ? 0 : lifeline->pause_ms);
    lifeline->pause_ms = min_i64(lifeline->pause_ms * 2, LONGEST_PAUSE_MS);
    lifeline->err = had_worked ? -ETIMEDOUT : err;

    if (had_worked)
        lifeline->in_doubt = err == -ECONNRESET;
    /* One that turns us away is alive. */
    if (is_our_own_fault(err) || err == -EACCES)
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

static void heard(void *arg, const struct peer_reply *reply)
{
    struct lifeline *lifeline = arg;
    if (reply->err) {
        failed(lifeline, reply->err);
        return;
    }
    lifeline->answered = true;
    lifeline->pause_ms = 1;
    end_doubt(lifeline);
    lifeline->observer.on_alive(lifeline->observer.arg);
}

static void dial(void *arg)
{
    struct lifeline *lifeline = arg;
    if (is_connected(lifeline))
        return;
    hang_up(lifeline);
    lifeline->peer = peer_open(lifeline->net, lifeline->host, lifeline->port, "lifeline");
    peer_on_lost(lifeline->peer, failed, lifeline);
    peer_send(lifeline->peer, API_API_VERSIONS, 0, &api_versions_request_defaults, INT64_MAX, heard,
              lifeline);
    timer_start(&lifeline->redial, CONNECT_PATIENCE_MS);
}

struct lifeline *lifeline_new(struct net *net, const char *host, int port,
                              struct lifeline_observer observer)
{
    struct lifeline *lifeline = NEW(struct lifeline);
    *lifeline = (struct lifeline){.net = net,
                                  .observer = observer,
                                  .host = xstrdup(host),
                                  .port = port,
                                  .err = -ETIMEDOUT,
                                  .pause_ms = TICK_MS};
    timer_init(&lifeline->redial, net->os, dial, lifeline);
    timer_init(&lifeline->tick, net->os, tick, lifeline);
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
