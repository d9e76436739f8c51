/* The one way to wait on a partition. State thread only. */
#pragma once
#include "wire/base/list.h"

struct partition;

enum {
    PARTITION_WRITTEN = 1,   /* The end offset or the start offset moved. */
    PARTITION_COMMITTED = 2, /* The high watermark, the ISR or a follower's start offset changed. */
    PARTITION_NEW_EPOCH = 4, /* A new leader epoch, in which this broker keeps its role. */
    PARTITION_NEW_ROLE = 8,  /* Every waiter gets this, and is detached. */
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

/* In the order in which they were attached. */
void waiters_wake(struct partition *partition, unsigned events);
void waiters_dismiss(struct partition *partition);
