/* Carries out the controller's LeaderAndIsr and StopReplica, one request after another. What needs
 * no disk takes effect at once, so that creating logs never holds up a failover.
 * State thread only. */
#pragma once
#include "replica/partition.h"

enum {
    /* In place of a leader epoch, these two pass any check. */
    EPOCH_UNKNOWN = -1,
    EPOCH_TOPIC_DELETED = -2,
};

struct order {
    enum {
        ORDER_TAKE_ROLE,
        ORDER_STOP,
        ORDER_DELETE,
    } kind;
    struct slice topic;
    struct partition_key key;
    struct partition_state state; /* Only the leader epoch, unless it takes a role. */
    bool is_new;

    enum kafka_error error; /* The outcome. */

    /* The rest belongs to orders.c. */
    struct order_batch *batch;
    bool finished;
};

struct leader_location {
    int32_t id;
    const char *host;
    int32_t port;
};

struct order_batch {
    struct order *orders;
    size_t count;
    const struct leader_location *leaders;
    size_t leader_count;
    /* Runs once, perhaps inside orders_submit(). At a stop it may wait for orders_free(). */
    void (*done)(struct order_batch *batch);

    /* The rest belongs to orders.c. */
    struct orders *queue;
    struct list link;
};

void orders_submit(struct replicas *replicas, struct order_batch *batch);

struct orders *orders_new(struct replicas *replicas);
/* No order takes effect afterwards. */
void orders_stop(struct orders *orders);
void orders_free(struct orders *orders);
