/* The records of __transaction_state, in Kafka's formats. */
#pragma once
#include "txn/state.h"
#include "wire/batch_builder.h"

/* A NULL state makes a tombstone. */
void txn_records_add(struct batch_builder *batch, int64_t wall_ms, struct slice transactional_id,
                     const struct txn_state *state);

struct txn_record {
    enum {
        TXN_RECORD_STATE,
        TXN_RECORD_TOMBSTONE,
        TXN_RECORD_FOREIGN, /* Of a kind that Kafka 3.9 skips too. */
        TXN_RECORD_UNREADABLE,
    } kind;
    struct slice transactional_id; /* Points into the key. */
    struct txn_state state;        /* The caller owns its partitions. */
};

struct txn_record txn_record_read(struct slice key, struct slice value);
