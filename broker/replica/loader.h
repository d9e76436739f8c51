/* Reads the log of a partition that this broker has come to lead, for a coordinator to rebuild its
 * state from, without holding up other requests. State thread only. */
#pragma once
#include "replica/replicas.h"
#include "wire/record.h"

struct loader;

struct loader_options {
    struct partition *partition;
    /* Loaders that share a line take turns, so that one buffer serves them all. */
    struct list *line;
    size_t buffer_bytes;
    /* The last leader's tail is replicated first, lest the next failover take back what was served.
     * After this long the log is read as it is; INT64_MAX waits for good. */
    int64_t commit_patience_ms;

    /* Oldest first. Returns false for a record in no known format, which is skipped. */
    bool (*on_record)(void *arg, const struct batch_header *batch, const struct record *record);
    /* Runs once, never inside loader_start(). The loader is gone by then. */
    os_cb *on_loaded;
    void *arg;
};

/* Reads all that has been appended so far. Cancel it when the leadership ends. */
struct loader *loader_start(const struct loader_options *options);

/* No callback runs afterwards. Accepts NULL. */
void loader_cancel(struct loader *loader);
