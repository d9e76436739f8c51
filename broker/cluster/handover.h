/* Controlled shutdown, from the stopping broker's side: asks the controller to move its leadership
 * away, until nothing that it leads could go elsewhere. State thread only. */
#pragma once
#include "zk/client.h"

struct broker_config;
struct handover;
struct membership;
struct metadata;
struct net;
struct replicas;

/* Make it during a session: it follows whether ZooKeeper, which a handover needs, is in reach. */
struct handover *handover_new(struct net *net, const struct broker_config *config,
                              struct metadata *metadata, struct membership *membership,
                              const struct replicas *replicas);

/* done runs once, never inside this call, whether or not it worked. */
void handover_start(struct handover *handover, os_cb *done, void *arg);

/* No callback runs afterwards. Allowed inside done. Accepts NULL. */
void handover_free(struct handover *handover);
