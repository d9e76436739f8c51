/* A connection to another broker, for Kafka's own requests. It connects and logs in when there is
 * something to send, and never retries: its user knows what may be repeated. State thread only. */
#pragma once
#include "os/os.h"
#include "wire/base/blob.h"
#include "wire/codec.h"

struct net;
struct peer;

/* Valid during the callback only, but for the bytes of frame if a reference is taken. */
struct peer_reply {
    /* 0, -ETIMEDOUT, -EBADMSG, -ECONNRESET if the peer closed, -EACCES with the reason in
     * net->refusal, or why connecting failed. */
    int err;
    const void *body;
    struct blob *frame;
};

/* Runs once, never inside peer_send(), unless the peer is closed first. */
typedef void peer_reply_cb(void *arg, const struct peer_reply *reply);

/* The strings are copied. */
struct peer *peer_open(struct net *net, const char *host, int port, const char *client_id);
bool peer_is_at(const struct peer *peer, const char *host, int port);

/* Encodes body at once. Replies come in order; a failure fails all that is outstanding. */
void peer_send(struct peer *peer, int16_t api_key, int16_t version, const void *body,
               int64_t timeout_ms, peer_reply_cb *done, void *arg);

/* Whether the other machine has taken the present connection, even if nobody there answers. */
bool peer_has_reached(const struct peer *peer);

/* lost runs when a connection ends with no request outstanding. */
void peer_on_lost(struct peer *peer, void (*lost)(void *arg, int err), void *arg);

/* Fails what is outstanding with err, inside this call, and closes. Not from its own callback. */
void peer_abandon(struct peer *peer, int err);

/* No callback runs afterwards. Allowed inside one. Accepts NULL. */
void peer_close(struct peer *peer);
