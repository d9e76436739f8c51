/* Hands out producer ids that no producer of this cluster has had, from blocks that are reserved
 * in ZooKeeper. State thread only. */
#pragma once
#include "wire/base/list.h"

struct broker_config;
struct membership;
struct metadata;
struct net;
struct producer_ids;

struct producer_ids *producer_ids_new(struct net *net, const struct broker_config *config,
                                      struct metadata *metadata, struct membership *membership);

/* Ends every wait, without an id. Accepts NULL. */
void producer_ids_free(struct producer_ids *ids);

/* Lives inside its user's struct. */
struct producer_id_wait {
    /* id is NO_PRODUCER_ID if no block could be had; a later try may succeed. */
    void (*done)(struct producer_id_wait *wait, int64_t id);
    struct list link;
};

/* done runs once, inside this call if an id is at hand. */
void producer_ids_take(struct producer_ids *ids, struct producer_id_wait *wait);
