#include "txn/records.h"

#include "wire/messages.h"
#include "wire/versioned.h"

enum {
    KEY_VERSION = 0,
    VALUE_VERSION = 0,
};

static struct transaction_log_value *describe(const struct txn_state *state, struct arena *arena)
{
    struct txn_partitions partitions = state->partitions;
    struct transaction_log_value *value = ARENA_NEW(arena, struct transaction_log_value, 1);
    *value = (struct transaction_log_value){
        .producer_id = state->producer_id,
        .producer_epoch = state->producer_epoch,
        .transaction_timeout_ms = state->timeout_ms,
        .transaction_status = (int8_t)state->phase,
        .transaction_partitions =
            ARENA_NEW(arena, struct transaction_log_value_topic, partitions.count),
        .transaction_partitions_count = state->phase == TXN_EMPTY ? -1 : 0,
        .transaction_last_update_timestamp_ms = state->updated_wall_ms,
        .transaction_start_timestamp_ms = state->started_wall_ms,
    };
    int32_t *indexes = txn_partitions_indexes(partitions, arena);
    for (size_t i = 0, run; i < partitions.count; i += run) {
        run = txn_partitions_run(partitions, i);
        value->transaction_partitions[value->transaction_partitions_count++] =
            (struct transaction_log_value_topic){.topic = partitions.items[i].topic,
                                                 .partition_ids = indexes + i,
                                                 .partition_ids_count = (int32_t)run};
    }
    return value;
}

void txn_records_add(struct batch_builder *batch, int64_t wall_ms, struct slice transactional_id,
                     const struct txn_state *state)
{
    struct arena arena = {0};
    struct transaction_log_key key = {.transactional_id = transactional_id};
    versioned_add_record(batch, wall_ms,
                         (struct versioned){&transaction_log_key_type, KEY_VERSION, &key},
                         (struct versioned){&transaction_log_value_type, VALUE_VERSION,
                                            state ? describe(state, &arena) : NULL});
    arena_free(&arena);
}

static struct txn_state restore(const struct transaction_log_value *value)
{
    struct txn_state state = txn_state_unused;
    state.producer_id = value->producer_id;
    state.producer_epoch = value->producer_epoch;
    state.phase = (enum txn_phase)value->transaction_status;
    state.timeout_ms = value->transaction_timeout_ms;
    state.started_wall_ms = value->transaction_start_timestamp_ms;
    state.updated_wall_ms = value->transaction_last_update_timestamp_ms;
    if (state.phase != TXN_ONGOING && !txn_is_prepared(&state))
        return state;

    VEC(struct txn_partition) listed = {0};
    WIRE_EACH (topic, value, transaction_partitions)
        WIRE_EACH (index, topic, partition_ids)
            VEC_PUSH(&listed, (struct txn_partition){topic->topic, *index});
    state.partitions = txn_partitions_union((struct txn_partitions){listed.items, listed.count},
                                            (struct txn_partitions){0});
    VEC_FREE(&listed);
    return state;
}

struct txn_record txn_record_read(struct slice key, struct slice value)
{
    if (versioned_version(key) > KEY_VERSION)
        return (struct txn_record){.kind = TXN_RECORD_FOREIGN};

    int64_t scratch[64];
    struct arena arena;
    arena_init(&arena, scratch, sizeof scratch);
    const struct transaction_log_key *id = versioned_read(&transaction_log_key_type, key, &arena);
    const struct transaction_log_value *stored =
        versioned_read(&transaction_log_value_type, value, &arena);
    struct txn_record record = {.kind = TXN_RECORD_UNREADABLE};
    if (id && !value.data)
        record = (struct txn_record){TXN_RECORD_TOMBSTONE, id->transactional_id, txn_state_unused};
    else if (id && stored && (uint8_t)stored->transaction_status < TXN_PHASE_COUNT)
        record = (struct txn_record){TXN_RECORD_STATE, id->transactional_id, restore(stored)};
    arena_free(&arena);
    return record;
}
