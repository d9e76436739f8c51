/* A ZooKeeper ensemble on the host "zookeeper", and its faults. A connection is served either by
 * the leader or by a follower that trails it, so a read can be stale unless a sync precedes it. */
#pragma once
#include "integration-tests/sim/world/process.h"
#include "integration-tests/sim/zookeeper/znodes.h"

enum write_fate {
    WRITE_ANSWERED,
    WRITE_UNANSWERED, /* It is applied, and then the connection breaks. */
    WRITE_LOST,       /* The connection breaks first. */
};

struct zookeeper_view {
    struct zookeeper *zookeeper;
    struct znodes tree;
};

struct zookeeper {
    struct host *host;
    struct process *process; /* NULL while it is down. */
    int64_t slowest_follower_ms;
    /* Optional: decides on each write before it is applied. */
    enum write_fate (*fate)(void *arg, const struct host *writer, const struct transaction *write);
    void *fate_arg;
    /* Optional: clients are denied any change to a path that begins so. */
    const char *forbidden;
    /* Optional: sees each change as it is committed. */
    znode_change_cb *on_commit;
    void *on_commit_arg;
    const struct host *writer; /* During on_commit. NULL if no client asked for the change. */

    struct zookeeper_view leader;
    struct zookeeper_view follower;
    VEC(struct transaction) unreplicated;
    struct timer replication;
    struct socket *listener;
    struct list sessions;
    struct list connections;
    int64_t sessions_ever;
};

/* Adds its host, and starts it. */
struct zookeeper *zookeeper_new(struct sim *sim);
/* Before sim_free(). */
void zookeeper_free(struct zookeeper *zookeeper);

/* Data and sessions outlast an outage, and every session then gets a whole timeout again. */
void zookeeper_stop(struct zookeeper *zookeeper);
void zookeeper_start(struct zookeeper *zookeeper);
/* While it is down. */
void zookeeper_wipe(struct zookeeper *zookeeper);

/* Expires every session that was last used from the host. */
void zookeeper_expire(struct zookeeper *zookeeper, const struct host *host);

/* As committed. NULL if absent. */
const struct znode *zookeeper_find(const struct zookeeper *zookeeper, const char *path);
/* Creates or overwrites a node, as an operator's script would. Its parent must exist. */
void zookeeper_put(struct zookeeper *zookeeper, const char *path, const char *data);
void zookeeper_remove(struct zookeeper *zookeeper, const char *path);
