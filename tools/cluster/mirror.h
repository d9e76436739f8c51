/* Reads a cluster's znodes into a picture, and can keep it up to date. */
#pragma once
#include "tools/cluster/picture.h"
#include "zk/client.h"

enum change_kind {
    BROKER_JOINED,
    BROKER_GONE,
    CONTROLLER_ELECTED,
    CONTROLLER_GONE,
    TOPIC_CREATED,
    TOPIC_GROWN,
    TOPIC_DELETED,
    REPLICAS_CHANGED,
    STATE_CHANGED,
    ZNODE_UNREADABLE,
    CONNECTION_LOST,
    CONNECTION_BACK,
};

/* The picture already shows it, though a deleted topic is still there. Valid during the callback.
 */
struct change {
    enum change_kind kind;
    const char *path;
    int64_t zxid;    /* Orders the changes; 0 if not known. */
    int64_t time_ms; /* When we heard of it. */
    int32_t broker_id;
    const struct seen_topic *topic;
    size_t index;
    struct seen_partition before;
    const char *why; /* Of ZNODE_UNREADABLE. */
};

struct mirror_options {
    const char *only_topic; /* NULL for all. */
    bool follow;
    const char *security_protocol; /* Picks each broker's bootstrap; NULL for none. */
    /* Runs for each unreadable znode and, when following, for each change after the first reading.
     */
    void (*on_change)(void *arg, const struct change *change);
    void *arg;
};

struct mirror {
    struct picture picture;
    bool loaded;
    size_t answers; /* Grows while reading goes on. */

    struct os *os;
    struct zk_scope *scope;
    struct mirror_options options;
    size_t pending;
    bool cut_off;
    struct controller_reading {
        int32_t id;
        int64_t zxid;
    } controller, controller_read;
};

void mirror_start(struct mirror *mirror, struct os *os, struct zk_client *zk,
                  struct mirror_options options);

/* Leaves the picture to the caller. */
void mirror_stop(struct mirror *mirror);
