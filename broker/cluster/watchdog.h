/* Keeps a lifeline to every registered Odradek broker, and removes the registration of one that
 * has crashed, so that failover need not wait for its ZooKeeper session. Being wrong costs a change
 * of leaders: a live broker registers again. State thread only. */
#pragma once
#include "zk/client.h"

struct net;
struct watchdog;

/* listener is the inter-broker one, and is borrowed. Also warns if this broker cannot reach the
 * address that it advertises there. */
struct watchdog *watchdog_new(struct net *net, struct zk_client *zk, int32_t own_id,
                              const char *listener);

/* Accepts NULL. */
void watchdog_free(struct watchdog *watchdog);
