/* What all of a broker's connections share. State thread only. */
#pragma once
#include "os/os.h"
#include "wire/base/blob.h"

struct net {
    struct os *os;
    /* Every connection receives into this, so an idle one holds no buffer. Frames are views into
     * it, and it is replaced when it is full and some are still in use. */
    struct blob *inbox;
    size_t inbox_used;
};

void net_init(struct net *net, struct os *os);
void net_destroy(struct net *net);
