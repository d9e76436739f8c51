/* Changes one topic's or broker's settings in ZooKeeper. The new settings and their notification
 * are written together, and only if nobody else has written meanwhile. State thread only. */
#pragma once
#include "cluster/live_config.h"
#include "config/edit.h"

/* message is NULL on success. */
typedef void config_written_cb(void *arg, enum kafka_error error, const char *message);

/* The caller keeps it, and all that it points to, until done has run. */
struct config_write {
    struct live_config *live;
    const struct broker_config *config;
    const char *path;
    struct slice topic;      /* Null for a broker's settings. */
    enum config_layer layer; /* Of a broker's settings. */
    struct config_edits edits;
    bool validate_only;
    config_written_cb *done;
    void *arg;

    int attempts;
};

/* done runs once, perhaps inside this call. On success this broker has the new settings by then. */
void config_write_start(struct config_write *write);
