/* What the simulated ZooKeeper's clients and server say to each other. Messages live in the
 * world's arena and only their addresses cross the network, which delays and cuts them as it does
 * any other bytes. */
#pragma once
#include "integration-tests/sim/world/sim.h"
#include "wire/base/buf.h"
#include "wire/base/map.h"
#include "zk/types.h"

enum {
    ZOOKEEPER_PORT = 2181
};

enum message_kind {
    MESSAGE_CONNECT,
    MESSAGE_PING,
    MESSAGE_READ,
    MESSAGE_MULTI,
    MESSAGE_CLOSE,
    MESSAGE_CHANGE,
};

enum {
    WATCH_DATA = 1,
    WATCH_CREATION = 2,
    WATCH_CHILDREN = 4,
};

struct path_watch {
    const char *path;
    unsigned kinds;
};

/* The server answers a request by filling it in and sending it back. */
struct message {
    enum message_kind kind;
    int64_t zxid; /* The last that the sender has seen. */
    struct zk_result result;
    const char *path;
    union {
        struct {
            struct zk_credentials credentials;
            int32_t timeout_ms;
            struct path_watch *watches;
            size_t watch_count;
        } connect;
        struct {
            enum zk_read_kind kind;
            bool watch;
        } read;
        struct {
            const struct zk_op *ops;
            size_t count;
        } multi;
        enum zk_change change;
    };
};

struct message *message_new(struct sim *sim, enum message_kind kind);

/* Both sides keep the watches, as a map from path to struct path_watch. */

/* Adds the one that an answered read leaves, if any. */
void watches_add_for(struct map *watches, struct sim *sim, const struct message *read);
void watches_add(struct map *watches, struct sim *sim, struct path_watch added);
/* Removes those that the change fires, and says whether there were any. */
bool watches_fire(struct map *watches, enum zk_change change, const char *path);

struct tunnel {
    struct socket *socket; /* NULL while closed. */
    struct buf unsent;
    char partial[sizeof(struct message *)];
    size_t partial_len;
    void (*on_message)(void *arg, struct message *message);
    os_cb *on_lost; /* The tunnel is closed by then. */
    void *arg;
};

/* The callbacks must be set. */
void tunnel_open(struct tunnel *tunnel, struct socket *socket);
void tunnel_send(struct tunnel *tunnel, struct message *message);
/* Allowed inside its callbacks. Also accepts one that is closed. */
void tunnel_close(struct tunnel *tunnel);
