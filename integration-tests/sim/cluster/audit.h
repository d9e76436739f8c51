/* Holds the replicas of one life of a broker against the ledgers, after each of its turns. */
#pragma once
#include "integration-tests/sim/cluster/segments.h"
#include "replica/replicas.h"

struct replica {
    struct ledger *ledger;
    struct log *log;
    enum role role;
    int32_t leader_epoch;
    const struct log_offsets *offsets;

    struct log_offsets audited; /* As at the last audit. */
    int64_t verified;           /* It has shown all that is committed below this offset. */
    struct segment_cursor cursor;
    uint32_t generation;
};

struct audit *audit_new(struct node *node);
/* Takes the node. */
void audit_turn(void *arg);
/* For a broker that is about to be killed, perhaps in the middle of a turn. */
void audit_last_words(const struct node *node);

/* NULL unless the broker runs and has a role for the partition. Valid until the world runs. */
struct replica *audit_replica(const struct node *node, const struct ledger *ledger);

/* Reads the replica's log again from its start. */
void audit_whole_log(struct node *node, struct replica *replica);

/* Each member of the ISR that has not been damaged must hold all that is committed. */
void audit_isr(const struct ledger *ledger);
