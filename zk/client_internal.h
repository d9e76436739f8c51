/* What client.c, which keeps the session and the scopes, shares with client_calls.c. */
#pragma once
#include "zk/owner.h"
#include "zk/session.h"
#include "zk/watch_set.h"

struct zk_scope {
    struct zk_client *client;
    struct zk_observer observer;
    bool gatekeeper;
    uint64_t number; /* Rises in the order of opening. */
    struct list link;
    struct list calls;
    struct watch_set watches;
};

struct zk_client {
    struct os *os;
    struct zk_client_options options;

    struct zk_session *session; /* NULL during the pause before the next. */
    struct zk_credentials credentials;
    int32_t timeout_ms;
    bool connected;
    bool admitted;
    struct watch_set watches; /* The session's, which include those of closed scopes. */
    struct timer reopen_timer;
    struct timer silence_timer;
    int64_t sessions;
    struct histogram latency;

    struct list scopes;
    uint64_t scopes_opened;

    /* A call is in one of these, and each is in the order made. */
    struct list stalled; /* Back from the session: reads to repeat, and what must follow them. */
    struct list sent;
    struct list waiting;
    struct list unadmitted;
    struct task send_task;

    struct list leftovers; /* Sessions to be ended. */
    size_t sessions_closing;
    bool closing;
    struct task free_task;
    os_cb *closed;
    void *closed_arg;
};

void zk_calls_init(struct zk_client *client);
/* Moves the calls of the session that has just ended to *ended, for zk_calls_fail(). */
void zk_calls_detach(struct zk_client *client, struct list *ended);
void zk_calls_fail(struct list *ended);
void zk_calls_abandon(struct zk_scope *scope);
