/* ZooKeeper for the parts of a broker: paths below the chroot, a new session after each expiry,
 * reads that ride out a lost connection, and watches that reach whoever set them.
 * State thread only. */
#pragma once
#include "os/os.h"
#include "zk/types.h"

struct zk_client;

/* A user's calls and watches, which it can abandon all at once. */
struct zk_scope;

enum zk_event {
    ZK_NEW_SESSION, /* Connected; this scope has no watches, so read everything again. */
    ZK_DISCONNECTED,
    ZK_RECONNECTED, /* The same session; watches still stand. */
    ZK_SILENT,      /* Disconnected for a session timeout: the session has probably expired. */
    ZK_EXPIRED,     /* Ephemerals and watches are gone. ZK_NEW_SESSION follows. */
};

struct zk_observer {
    void (*on_event)(void *arg, enum zk_event event);                      /* Optional. */
    void (*on_change)(void *arg, enum zk_change change, const char *path); /* Optional. */
    void *arg;
};

/* Events reach scopes in the order in which they were opened. One opened during a session gets no
 * ZK_NEW_SESSION for it. */
struct zk_scope *zk_scope_open(struct zk_client *client, struct zk_observer observer);

/* Allowed inside any callback. Pending calls complete with ZK_ABANDONED inside this call.
 * Accepts NULL. */
void zk_scope_close(struct zk_scope *scope);

/* Calls wait for a connection, and complete in the order made. A read never fails with
 * ZK_CONNECTION_LOST, as it is repeated. A call that was sent, or that was made in a session that
 * has since expired, fails with ZK_SESSION_ENDED, after ZK_EXPIRED. done may be NULL. */
void zk_read(struct zk_scope *scope, enum zk_read_kind kind, const char *path, bool watch,
             zk_cb *done, void *arg);

/* All or nothing, sent at most once. Keep it under ZK_MULTI_MAX_BYTES by zk_op_bytes(). */
void zk_multi(struct zk_scope *scope, const struct zk_op *ops, size_t count, zk_cb *done,
              void *arg);
size_t zk_op_bytes(const struct zk_scope *scope, const struct zk_op *op);

/* Creates path and its missing parents with null data. Repeats itself, and succeeds if they exist.
 */
void zk_ensure_path(struct zk_scope *scope, const char *path, zk_cb *done, void *arg);

/* 0 between sessions. */
int64_t zk_session_id(const struct zk_scope *scope);

bool zk_is_connected(const struct zk_client *client);
