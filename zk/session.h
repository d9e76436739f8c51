/* One ZooKeeper session: the seam behind which stands Apache's C client, or the simulator's
 * model. It reconnects by itself, and does nothing else unasked. Paths are whole, chroot included.
 * Brokers use zk/client.h. State thread only. */
#pragma once
#include "os/os.h"
#include "zk/types.h"

struct zk_session;

enum zk_session_event {
    ZK_SESSION_CONNECTED,
    ZK_SESSION_DISCONNECTED,
    ZK_SESSION_EXPIRED, /* Final. Learnt only from a server, so never while cut off. */
};

struct zk_session_options {
    const char *servers; /* host:port,host:port */
    int32_t timeout_ms;
    const struct zk_credentials *resume; /* NULL for a new session. */
    const char *const *logins;           /* As in zk/access.h. Borrowed. */
    void (*on_event)(void *arg, enum zk_session_event event);
    /* Watches fire once, and outlast a reconnect. */
    void (*on_change)(void *arg, enum zk_change change, const char *path);
    void *arg;
};

/* Keeps trying, and resolves the names again between attempts. */
struct zk_session *zk_session_open(struct os *os, const struct zk_session_options *options);

/* Both are known from the first ZK_SESSION_CONNECTED. */
struct zk_credentials zk_session_credentials(const struct zk_session *session);
int32_t zk_session_timeout_ms(const struct zk_session *session);

/* Arguments are copied. While not connected, calls fail with ZK_CONNECTION_LOST. */
void zk_session_read(struct zk_session *session, enum zk_read_kind kind, const char *path,
                     bool watch, zk_cb *done, void *arg);
void zk_session_multi(struct zk_session *session, const struct zk_op *ops, size_t count,
                      zk_cb *done, void *arg);

/* Ends it on the server too, if connected. Allowed inside any of its callbacks. No event follows;
 * pending calls complete with ZK_SESSION_ENDED, and then closed runs, never inside this call. */
void zk_session_close(struct zk_session *session, os_cb *closed, void *arg);
