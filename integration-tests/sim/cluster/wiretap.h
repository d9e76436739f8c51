/* Holds back chosen requests between brokers, or their replies. As on any TCP connection, what
 * follows a held message waits behind it. */
#pragma once
#include "integration-tests/sim/cluster/cluster.h"

struct hold {
    int16_t api_key;
    const struct node *from; /* The requester. NULL for any broker. */
    const struct node *to;   /* NULL likewise. */
    bool reply;              /* Lets the request through, and holds its reply. */
    bool once; /* Catches only the first, which a retry on a new connection can then overtake. */
    void (*on_first_catch)(struct hold *hold); /* Optional. Runs inside the sender's turn. */

    VEC(struct socket *) caught;
    struct list link;
};

struct wiretap {
    struct cluster *cluster;
    struct list holds;
};

/* Before any broker starts. */
void wiretap_install(struct wiretap *wiretap, struct cluster *cluster);

/* Catches every match from now on. */
void wiretap_hold(struct wiretap *wiretap, struct hold *hold);
void hold_release(struct hold *hold);
