/* An accepted connection: frames in, chains out. State thread only. */
#pragma once
#include "net/inbox.h"
#include "net/outbox.h"

struct broker_config;
struct listener_config;

/* None of these runs inside a connection_ call, but for connection_destroy(). */
struct connection_handler {
    /* Returns false to be offered the same frame again after connection_resume(). */
    bool (*on_frame)(void *arg, struct frame frame);
    void (*on_close)(void *arg);
    void *arg;
};

struct connection {
    struct net *net;
    struct stream *stream;
    const struct listener_config *listener;
    char *principal;    /* NULL while it is anonymous. */
    bool has_logged_in; /* With SASL, at least once. */
    struct connection_handler handler;
    const struct broker_config *config;
    uint64_t number; /* Rises in the order of accepting. */
    int64_t accepted_ms;
    int64_t last_active_ms;
    bool reads_uncommitted; /* It has fetched past the high watermark, as a follower does. */
    bool is_broker;         /* By its own account. It is the last to be closed to make room. */

    /* The door's. */
    struct client_host *host;
    struct occupancy *listener_occupancy;
    void (*release)(struct connection *connection); /* For when it closes. */
    struct list link;
    struct list host_link;
    struct list newcomer_link; /* Until it has logged in and sent a request. */

    struct traffic_account account;
    struct inbox inbox;
    struct outbox outbox;
    struct task service;
    bool refused_frame;
    bool is_muted;
    bool output_stalled;
    bool closing;
};

/* Takes over stream. The caller sets handler and release before it returns to the loop. */
struct connection *connection_new(struct net *net, struct stream *stream,
                                  const struct broker_config *config,
                                  const struct listener_config *listener);

/* Whom its requests act for, as in "User:alice", with a NUL behind it. Void after the next
 * connection_set_principal(), which copies. */
struct slice connection_principal(const struct connection *connection);
void connection_set_principal(struct connection *connection, struct slice principal);

/* On a listener without SASL, once any TLS handshake is over. */
bool connection_is_logged_in(const struct connection *connection);

/* What is appended to this is sent at the end of the turn. */
struct chain *connection_output(struct connection *connection);

void connection_resume(struct connection *connection);

/* While it is muted nothing is read, so what its client sends takes none of our memory. */
void connection_set_muted(struct connection *connection, bool is_muted);

/* Notes the reason, offers no more frames, and closes once the output so far has been sent. */
PRINTF_LIKE(2) void connection_reject(struct connection *connection, const char *format, ...);

/* Closes at the end of the turn, and sends nothing further. */
void connection_abort(struct connection *connection);

/* Closes now. Not from inside its handler. */
void connection_destroy(struct connection *connection);
