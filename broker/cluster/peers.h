/* One user's connections to the brokers, this one included, by id. State thread only. */
#pragma once
#include "net/peer.h"

struct broker_config;
struct metadata;
struct peers;

/* purpose becomes part of the client id. */
struct peers *peers_new(struct net *net, const struct broker_config *config,
                        struct metadata *metadata, const char *purpose);

/* Whether the controller lists it as live, with an inter-broker address. */
bool peers_can_reach(const struct peers *peers, int32_t broker_id);

/* As peer_send(), to a broker that can be reached. It fails with -ESTALE as soon as that stops
 * being so. done must not send. */
void peers_send(struct peers *peers, int32_t broker_id, int16_t api_key, int16_t version,
                const void *body, peer_reply_cb *done, void *arg);

/* Fails what is outstanding, inside this call. */
void peers_free(struct peers *peers);
