/* A host that runs clients, and what they know of the cluster from Metadata. Like a stock client,
 * it never goes back to an older leader epoch. Clients live as long as the world. */
#pragma once
#include "integration-tests/sim/cluster/cluster.h"
#include "net/net.h"
#include "net/peer.h"
#include "wire/errors.h"
#include "wire/messages.h"

/* Where a site believes a partition to be led. */
struct target {
    struct slice topic;
    int32_t index;
    struct ledger *ledger; /* NULL until the topic has been heard of. */
    int32_t leader;        /* -1 if unknown. */
    int32_t leader_epoch;
};

/* A client's connection, to one broker at a time. */
struct line {
    struct site *site;
    const char *name;
    struct peer *peer;
    int32_t broker_id;
};

struct site {
    struct cluster *cluster;
    struct sim *sim;
    struct process *process;
    struct net net;
    int64_t timeout_ms; /* For a request that a broker may answer at once. */
    int32_t controller_id;
    VEC(struct target *) targets;
    struct line line;
    struct timer refresh;
    bool refreshing;
};

struct site *site_new(struct cluster *cluster, const char *host_name);
struct target *site_target(struct site *site, const char *topic, int32_t index);
/* Asks some broker for metadata soon. */
void site_refresh(struct site *site);
int32_t site_any_broker(struct site *site);

/* Starts a timer of the site's process, from inside its turns or outside. */
void site_schedule(struct site *site, struct timer *timer, int64_t low_ms, int64_t high_ms);
/* Refreshes the metadata, and starts the timer for a pause before the next attempt. */
void site_back_off(struct site *site, struct timer *timer);

/* The latest that is meant for clients, and the one that they send. */
int16_t client_version(int16_t api_key);

struct line line_named(struct site *site, const char *kind);
/* Turning to another broker drops the callbacks still pending. */
void line_send(struct line *line, int32_t broker_id, int16_t api_key, const void *body,
               int64_t timeout_ms, peer_reply_cb *done, void *arg);
void line_hang_up(struct line *line);

/* Fails on a reply that does not decode. Returns whether there is one. */
bool line_answered(const struct line *line, const struct peer_reply *reply);
/* Fails unless a healthy client may be told this while brokers fail, and should try again. */
void line_expect_retriable(const struct line *line, const char *api, int error);
