/* One broker: its parts, and the order in which they start and stop. State thread only. */
#pragma once
#include "cluster/metadata.h"
#include "net/net.h"

struct broker_config;

/* Parts are NULL before they start and after they stop; no request is served in either time. */
struct broker {
    struct os *os;
    struct broker_config *config;
    char *cluster_id;
    struct net net;
    struct metadata metadata;
    struct store *store;
    struct membership *membership;
    struct zk_client *zk;
    struct live_config *live_config;
    struct authorizer *authorizer; /* Stays NULL if ACLs are off. */
    struct replicas *replicas;
    struct topic_creator *topic_creator;
    struct controller *controller;
    struct groups *groups;
    struct producer_ids *producer_ids;
    struct txns *txns;
    struct verifier *verifier;
    struct fetch_sessions *fetch_sessions;
    struct quotas *quotas;
    struct dispatcher *dispatcher;
    int64_t logins_accepted;
    int64_t logins_refused;
};

/* Runs once, never inside a call made here, when the broker has stopped and been freed. status is
 * the process's exit status; the notes say why it is not 0. */
typedef void broker_exit_cb(void *arg, int status);

/* Borrows config until exited has run. */
struct broker *broker_start(struct os *os, struct broker_config *config, broker_exit_cb *exited,
                            void *arg);

/* Hands leadership over and stops cleanly. A second call stops waiting for the handover. */
void broker_stop(struct broker *broker);

/* NULL if clients should be sent to it. */
const char *broker_why_not_ready(const struct broker *broker);
/* Whether its stop has come so far that its parts may be gone. */
bool broker_is_dismantled(const struct broker *broker);
