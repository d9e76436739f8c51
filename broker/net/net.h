/* What all of a broker's connections share, so that an idle one holds no buffer.
 * State thread only. */
#pragma once
#include "os/os.h"
#include "wire/base/blob.h"

struct net {
    struct os *os;
    int64_t connect_timeout_ms; /* 0 leaves it to each request's own timeout. */
    /* Connections receive into this. Frames are views into it, and it is replaced when it is full
     * and some of them are still in use. */
    struct blob *landing;
    size_t landing_used;
    char *staging; /* Where small pieces are joined for one send. */
};

void net_init(struct net *net, struct os *os);
void net_destroy(struct net *net);
