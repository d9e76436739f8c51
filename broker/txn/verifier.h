/* Asks a transaction's coordinator whether a partition is part of it, before its first write there.
 * A write that came after its transaction had ended would open one that nobody ends, and hold
 * read_committed consumers back for good. State thread only. */
#pragma once
#include "replica/replicas.h"

struct txns;
struct verifier;

/* Lives inside its user's struct, with the strings that it points to. */
struct verification {
    struct slice transactional_id;
    int64_t producer_id;
    int16_t producer_epoch;
    struct slice topic;
    int32_t index;
    /* Without an error, append in this same step: the verdict holds no longer. The errors are
     * TRANSACTION_ABORTABLE if the partition is not in the transaction, INVALID_TXN_STATE if that
     * ended meanwhile, INVALID_PRODUCER_EPOCH, INVALID_PRODUCER_ID_MAPPING, NOT_LEADER_OR_FOLLOWER,
     * and COORDINATOR_NOT_AVAILABLE for all that may pass. */
    void (*done)(struct verification *verification, enum kafka_error error);

    /* The rest belongs to the verifier. */
    struct verifier *verifier;
    struct list link;
    int32_t leader_epoch;
    bool outrun_by_marker;
};

struct verifier *verifier_new(struct net *net, const struct broker_config *config,
                              struct metadata *metadata, struct replicas *replicas,
                              struct txns *txns);
/* Ends every verification. Accepts NULL. */
void verifier_free(struct verifier *verifier);

/* done runs once, inside this call if nobody needs to be asked. */
void verifier_check(struct verifier *verifier, struct verification *verification);

/* Call in the step that appends a marker. */
void verifier_on_marker(struct verifier *verifier, struct slice topic, int32_t index,
                        int64_t producer_id);
