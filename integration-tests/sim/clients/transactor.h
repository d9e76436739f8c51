/* A transactional producer. Each transaction writes to both partitions of one topic and commits its
 * own number as a group's offset; most commit. Two instances of one id fence each other.
 *
 * Now and then it lets a Produce or an EndTxn arrive late. The protocol of Kafka 3.9 cannot tell
 * such a request from one of the next transaction, so what that alone does is counted, not failed.
 */
#pragma once
#include "integration-tests/sim/clients/produce.h"

enum {
    TRANSFER_PARTITIONS = 2
};

/* One transaction. */
struct transfer {
    struct parcel parcels[TRANSFER_PARTITIONS]; /* Empty until sent. */
    bool commit_asked;
    bool known_committed;
    int late_partition;            /* That of a Produce which was not waited for, or -1. */
    bool late_write_may_join_next; /* The next one may have added the partition before it came. */
    bool follows_late_end;
};

/* What the instances of one transactional id have done between them. */
struct transfers {
    const char *topic;
    bool lets_requests_straggle;
    /* Optional. Runs as each request is sent. */
    void (*on_request)(void *arg, int32_t broker_id);
    void *arg;

    VEC(struct transfer) all; /* By number. */
    int64_t last_acknowledged;
    size_t finish_from; /* 0 unless finishing. */
    bool finished;
};

void transactor_new(struct site *site, struct transfers *transfers);
/* Every instance stops once a transaction begun from now on has committed. */
void transfers_finish(struct transfers *transfers);
bool transfer_late_write_is_stored(const struct transfer *transfer, const struct cluster *cluster);
/* Whether a committed record still waits for its marker. */
bool transfers_are_ending(const struct transfers *transfers, const struct cluster *cluster);
/* Once every transaction has ended: each must have taken effect wholly or not at all. */
void transfers_check(const struct transfers *transfers, struct cluster *cluster);
