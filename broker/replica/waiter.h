/* The one way to wait on a partition. State thread only. */
#pragma once
#include "wire/base/list.h"

struct partition;

enum {
    PARTITION_WRITTEN = 1,   /* The end offset or the start offset moved. */
    PARTITION_COMMITTED = 2, /* The high watermark moved, or the ISR changed. */
    PARTITION_NEW_ROLE = 4, /* The leader epoch is over. Every waiter gets this, and is detached. */
};

struct waiter {
    struct list link;
    struct partition *partition; /* NULL while detached. */
    unsigned interests;
    /* May attach and detach any waiter, and append. */
    void (*wake)(struct waiter *waiter, unsigned events);
};

void waiter_attach(struct waiter *waiter, struct partition *partition);
/* Also accepts one that is detached. */
void waiter_detach(struct waiter *waiter);
