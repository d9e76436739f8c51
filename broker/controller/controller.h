/* Stands for election as the cluster's controller, and is the controller after a win.
 * State thread only. */
#pragma once
#include "zk/client.h"

struct broker_config;
struct controller;
struct live_config;
struct net;

struct controller *controller_new(struct net *net, struct zk_client *zk,
                                  const struct broker_config *config,
                                  struct live_config *live_config);

/* Follow the broker's registration. Withdrawing also resigns. */
void controller_stand(struct controller *controller, int64_t broker_epoch);
void controller_withdraw(struct controller *controller);

/* Resigns, and answers every request that still waits for it. */
void controller_free(struct controller *controller);
