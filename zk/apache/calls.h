/* A session's calls, from being made to completing in order, in the terms of Apache's client. */
#pragma once
#include <zookeeper/zookeeper.h>

#include "wire/base/list.h"
#include "zk/types.h"

struct calls {
    struct list unsent;
    struct list sent; /* With those that were refused, which wait here for their turn. */
    /* Set before the handle goes to a worker to be closed. Its completions then do nothing. */
    bool closing;
};

void calls_init(struct calls *calls);

void calls_add_read(struct calls *calls, enum zk_read_kind kind, const char *path, bool watch,
                    zk_cb *done, void *arg);
void calls_add_multi(struct calls *calls, const struct zk_op *ops, size_t count, zk_cb *done,
                     void *arg);

/* Those not yet sent never will be, and fail with error. */
void calls_refuse_unsent(struct calls *calls, enum zk_error error);

/* Sends or fails the oldest unsent call, which may run callbacks. False if there was none. */
bool calls_send_next(struct calls *calls, zhandle_t *handle);

/* Completes them all with ZK_SESSION_ENDED. The handle must be gone. */
void calls_end(struct calls *calls);
