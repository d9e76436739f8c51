/* One user's connection to whichever broker is the controller, this one included.
 * State thread only. */
#pragma once
#include "net/peer.h"

struct broker_config;
struct controller_link;
struct metadata;

/* purpose becomes part of the client id. */
struct controller_link *controller_link_open(struct net *net, const struct broker_config *config,
                                             struct metadata *metadata, const char *purpose);

/* As peer_send(), one request at a time. It fails with -EHOSTUNREACH while no controller is known,
 * and with -ESTALE as soon as another takes over. The user retries, after a pause. */
void controller_link_send(struct controller_link *link, int16_t api_key, int16_t version,
                          const void *body, peer_reply_cb *done, void *arg);

/* No callback runs afterwards. Accepts NULL. */
void controller_link_close(struct controller_link *link);
