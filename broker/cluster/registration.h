/* One broker id's registration: waits until the id is free, takes it, and takes it again whenever
 * it is lost. State thread only. */
#pragma once
#include "zk/broker_node.h"
#include "zk/client.h"

struct registration;

/* Any callback may free the registration. */
struct registration_options {
    int32_t broker_id;
    /* Borrowed. Its timestamp is ignored. */
    const struct zk_broker_node *node;
    /* The session that last ran on this disk, which the caller has locked; or none. */
    struct zk_credentials predecessor;

    void (*on_id_free)(void *arg); /* Once. */
    void (*on_registered)(void *arg, int64_t broker_epoch);
    void (*on_unregistered)(void *arg);
    void (*on_fatal)(void *arg, const struct problem *problem);
    void *arg;
};

/* Begins with the client's next session. */
struct registration *registration_new(struct os *os, struct zk_client *zk,
                                      const struct registration_options *options);

/* Call once, after on_id_free. */
void registration_take(struct registration *registration, bool clean_start);

/* Leaves the znodes to end with the session. Accepts NULL. */
void registration_free(struct registration *registration);
