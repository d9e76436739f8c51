/* One transactional id's state, and the rules that change it. Pure steps: a command and the time go
 * in, and out comes an answer, or a state that must be replicated before the answer is given.
 *
 *     Empty or Complete -> Ongoing -> Prepare -> (markers) -> Complete
 *
 * The outcome is fixed once a Prepare is committed. */
#pragma once
#include "wire/base/arena.h"
#include "wire/errors.h"

/* The numbers are those stored. */
enum txn_phase {
    TXN_EMPTY,
    TXN_ONGOING,
    TXN_PREPARE_COMMIT,
    TXN_PREPARE_ABORT,
    TXN_COMPLETE_COMMIT,
    TXN_COMPLETE_ABORT,
    TXN_PHASE_COUNT,
};

enum {
    NO_PRODUCER_EPOCH = -1
};

struct txn_partition {
    struct slice topic;
    int32_t index;
};

struct txn_partitions {
    struct txn_partition *items;
    size_t count;
};

struct txn_state {
    int64_t producer_id; /* NO_PRODUCER_ID if the id has never been used. */
    int16_t producer_epoch;
    enum txn_phase phase;
    int32_t timeout_ms;
    int64_t started_wall_ms;
    int64_t updated_wall_ms;
    struct txn_partitions partitions; /* Sorted and distinct; one allocation, with the names. */

    /* Not stored. They let an InitProducerId whose reply was lost be repeated. */
    int64_t previous_producer_id;
    int16_t previous_epoch;
};

extern const struct txn_state txn_state_unused;

struct txn_command {
    enum {
        TXN_INIT,
        TXN_ADD,
        TXN_END,
    } kind;
    int64_t producer_id; /* Both may be -1 for TXN_INIT. */
    int16_t producer_epoch;

    int32_t timeout_ms;               /* TXN_INIT */
    int64_t fresh_producer_id;        /* TXN_INIT; NO_PRODUCER_ID until a step asks for one. */
    struct txn_partitions partitions; /* TXN_ADD, in any order. */
    bool commits;                     /* TXN_END */
};

struct txn_step {
    enum {
        TXN_ANSWER,
        TXN_STORE, /* The caller owns next, and answers once that is committed. */
        TXN_WAIT,  /* Try again when the state has changed. */
        TXN_NEED_PRODUCER_ID,
    } action;
    enum kafka_error error;
    struct txn_state next;
};

/* is_changing says that a successor of state is being stored. */
struct txn_step txn_step(const struct txn_state *state, bool is_changing,
                         const struct txn_command *command, int64_t wall_ms);

/* Whether the producer may write to the partition now. */
enum kafka_error txn_verify(const struct txn_state *state, int64_t producer_id,
                            int16_t producer_epoch, struct txn_partition partition);

/* Of an ongoing transaction: aborts it under a new epoch, which shuts its producer out. */
struct txn_state txn_fenced(const struct txn_state *state, int64_t wall_ms);
/* Of a prepared one, once every marker is written. */
struct txn_state txn_completed(const struct txn_state *state, int64_t wall_ms);

static inline bool txn_is_prepared(const struct txn_state *state)
{
    return state->phase == TXN_PREPARE_COMMIT || state->phase == TXN_PREPARE_ABORT;
}

/* As Kafka spells it: "PrepareCommit". */
const char *txn_phase_name(enum txn_phase phase);

/* A sorted copy of the partitions of both, for free() of its items. */
struct txn_partitions txn_partitions_union(struct txn_partitions a, struct txn_partitions b);

/* How many, from index first on, belong to one topic. */
size_t txn_partitions_run(struct txn_partitions partitions, size_t first);

/* Their indexes alone, in the same order. */
int32_t *txn_partitions_indexes(struct txn_partitions partitions, struct arena *arena);
