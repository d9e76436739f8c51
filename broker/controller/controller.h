/* Stands for election as the cluster's controller, and is the controller after a win.
 * State thread only. */
#pragma once
#include "auth/authorizer.h"
#include "zk/client.h"

struct broker_config;
struct controller;
struct live_config;
struct metadata;
struct net;

struct controller *controller_new(struct net *net, struct zk_client *zk,
                                  const struct broker_config *config,
                                  struct live_config *live_config, const struct metadata *metadata);

/* Follow the broker's registration. Withdrawing also resigns, and frees the office for another. */
void controller_stand(struct controller *controller);
void controller_withdraw(struct controller *controller);

/* A request that only the controller can answer. All of it must last until reply has run, which
 * it does exactly once, perhaps inside controller_serve(). */
struct controller_call {
    int16_t api_key;
    int16_t version;
    const struct asker *asker;
    const void *request;
    void *response;
    struct arena *arena;
    os_cb *reply;
    void *arg;
};

/* Any other broker answers NOT_CONTROLLER. */
void controller_serve(struct controller *controller, const struct controller_call *call);

/* Over all of this broker's terms. */
struct controller_counts {
    int64_t terms;
    int64_t elections; /* Of a leader, but for a partition's first. */
    int64_t unclean_elections;
};

const struct controller_counts *controller_counts(const struct controller *controller);
bool controller_is_active(const struct controller *controller);

/* Resigns, and answers every request that still waits for it. Accepts NULL. */
void controller_free(struct controller *controller);
