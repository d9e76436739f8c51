/* The transaction coordinator. It serves the transactional ids whose partition of
 * __transaction_state this broker leads, and keeps their states there. State thread only. */
#pragma once
#include "os/os.h"
#include "replica/commit.h"
#include "txn/state.h"
#include "wire/messages.h"

struct asker;
struct broker_config;
struct metadata;
struct net;
struct replicas;
struct txns;
struct zk_client;

/* Call before any replica is given a role. */
struct txns *txns_start(struct net *net, const struct broker_config *config,
                        struct metadata *metadata, struct replicas *replicas, struct zk_client *zk);

/* Answers every waiting call. Accepts NULL. */
void txns_free(struct txns *txns);

/* Lives inside its user's struct, with what it points to. */
struct txn_call {
    struct slice transactional_id;
    struct txn_command command;
    /* Must not submit a call. */
    void (*done)(struct txn_call *call);

    enum kafka_error error;
    int64_t producer_id; /* After a TXN_INIT without error. */
    int16_t producer_epoch;
    bool needs_producer_id; /* Put a fresh one in the command, and submit it again. */

    /* The rest belongs to the coordinator. */
    struct txn *txn;
    struct list link;
    struct timer deadline;
    struct commit_wait confirmation;
};

/* done runs once, perhaps inside this call. Where Kafka has the client back off while the last
 * transaction finishes, this waits for that. */
void txns_submit(struct txns *txns, struct txn_call *call);

/* Takes a submitted call, and ends it now with an error that asks for a retry. */
void txns_give_up(void *arg);

/* Whether the producer may write to the partition now. */
enum kafka_error txns_verify(struct txns *txns, struct slice transactional_id, int64_t producer_id,
                             int16_t producer_epoch, struct txn_partition partition);

/* The results leave out the topics and ids that the asker may not describe, and point into the
 * coordinator until the end of the step. */
void txns_describe(struct txns *txns, const struct asker *asker,
                   struct describe_transactions_response_state *out, struct arena *arena);
void txns_list(struct txns *txns, const struct asker *asker,
               const struct list_transactions_request *in, struct list_transactions_response *out,
               struct arena *arena);
