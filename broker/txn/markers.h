/* Gets a decided transaction's marker into each of its partitions, whoever leads them and however
 * long it takes. All that wait for one broker go in one WriteTxnMarkers. State thread only. */
#pragma once
#include "os/os.h"
#include "txn/state.h"

struct broker_config;
struct marking;
struct markers;
struct metadata;
struct net;
struct zk_client;

struct markers *markers_new(struct net *net, const struct broker_config *config,
                            struct metadata *metadata, struct zk_client *zk);
/* Every marking must have been cancelled. */
void markers_free(struct markers *markers);

/* Borrows the prepared state and the epoch until marking_cancel(). done runs once the last marker
 * is committed, never inside this call, and so not at all if there is no partition. */
struct marking *marking_start(struct markers *markers, const struct txn_state *state,
                              const int32_t *coordinator_epoch, os_cb *done, void *arg);
bool marking_is_done(const struct marking *marking);
/* Frees it, done or not. Accepts NULL. */
void marking_cancel(struct marking *marking);
