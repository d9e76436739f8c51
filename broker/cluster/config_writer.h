/* Changes the settings of one topic, broker, user or client id in ZooKeeper. The new settings and
 * their notification are written together, and only if nobody else has written meanwhile. State
 * thread only. */
#pragma once
#include "cluster/live_config.h"
#include "config/edit.h"

/* message is NULL on success. */
typedef void config_written_cb(void *arg, enum kafka_error error, const char *message);

/* Changes the settings as last read. It may run again, even on its own outcome if the answer to a
 * write was lost. */
typedef enum kafka_error config_edit_cb(void *arg, struct overrides *settings,
                                        struct problem *problem);

/* The caller keeps it, and all that it points to, until done has run. */
struct config_write {
    struct live_config *live;
    const struct broker_config *config;
    const char *path;
    struct slice topic;      /* Null but for a topic's settings. */
    enum config_layer layer; /* Of a broker's settings. */
    struct keyring *keyring; /* Likewise. It tries those of TLS first. */
    struct config_edits edits;
    config_edit_cb *edit; /* For a user or client id, in place of the four above. */
    bool validate_only;
    config_written_cb *done;
    void *arg;

    int attempts;
    bool tls_was_tried;
};

/* done runs once, perhaps inside this call. On success this broker has the new settings by then. */
void config_write_start(struct config_write *write);
