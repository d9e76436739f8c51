/* Lets a ZooKeeper session be used only once it is known to reach this broker's cluster. In the
 * first session it also looks for obstacles, and settles the cluster's id and the broker's. State
 * thread only. */
#pragma once
#include "cluster/membership.h"

/* Either may stop the identity. */
struct identity_observer {
    /* In each session. The base paths exist, and both ids are known. */
    void (*on_confirmed)(void *arg);
    /* Never after the above. */
    void (*on_refused)(void *arg, const struct problem *problem);
    void *arg;
};

struct identity {
    int32_t broker_id;
    char *cluster_id;

    struct os *os;
    const struct membership_options *options;
    struct identity_observer observer;
    struct zk_scope *scope;
    bool ever_confirmed;
    size_t paths_pending;
    struct timer retry;
};

/* Borrows options. */
void identity_init(struct identity *identity, struct os *os, struct zk_client *zk,
                   const struct membership_options *options, struct identity_observer observer);

/* The ids stay until identity_destroy(). */
void identity_stop(struct identity *identity);
void identity_destroy(struct identity *identity);

/* Whether the disk can belong to the cluster in ZooKeeper. found_id is NULL if that has none. */
bool identity_fits_cluster(const struct membership_options *options, const char *found_id,
                           struct problem *problem);

/* Whether the settings and the disk can agree on a broker id. */
bool identity_is_possible(const struct membership_options *options, struct problem *problem);
