/* Questions to the coordinator, which change nothing. */
#include "auth/authorizer.h"
#include "txn/shard.h"
#include "wire/batch.h"

enum kafka_error txns_verify(struct txns *txns, struct slice transactional_id, int64_t producer_id,
                             int16_t producer_epoch, struct txn_partition partition)
{
    enum kafka_error error;
    const struct txn_shard *shard = txn_shard_for(txns, transactional_id, &error);
    if (!shard)
        return error;
    const struct txn *txn = map_get(&shard->by_id, transactional_id);
    return txn_shard_refusal(shard, txn_verify(txn ? &txn->state : &txn_state_unused, producer_id,
                                               producer_epoch, partition));
}

static bool is_stored(const struct txn *txn)
{
    return txn && txn->state.producer_id != NO_PRODUCER_ID;
}

void txns_describe(struct txns *txns, const struct asker *asker,
                   struct describe_transactions_response_state *out, struct arena *arena)
{
    enum kafka_error error;
    const struct txn_shard *shard = txn_shard_for(txns, out->transactional_id, &error);
    const struct txn *txn = shard ? map_get(&shard->by_id, out->transactional_id) : NULL;
    if (!is_stored(txn)) {
        out->error_code = shard ? KAFKA_TRANSACTIONAL_ID_NOT_FOUND : error;
        return;
    }
    const struct txn_state *state = &txn->state;
    out->transaction_state = slice_from(txn_phase_name(state->phase));
    out->transaction_timeout_ms = state->timeout_ms;
    out->transaction_start_time_ms = state->started_wall_ms;
    out->producer_id = state->producer_id;
    out->producer_epoch = state->producer_epoch;

    struct txn_partitions partitions = state->partitions;
    int32_t *indexes = txn_partitions_indexes(partitions, arena);
    out->topics = ARENA_NEW(arena, struct describe_transactions_response_topic, partitions.count);
    for (size_t i = 0, run; i < partitions.count; i += run) {
        run = txn_partitions_run(partitions, i);
        if (!asker_could(asker, ACL_DESCRIBE, ACL_TOPIC, partitions.items[i].topic))
            continue;
        out->topics[out->topics_count++] =
            (struct describe_transactions_response_topic){.topic = partitions.items[i].topic,
                                                          .partitions = indexes + i,
                                                          .partitions_count = (int32_t)run};
    }
}

struct filter {
    unsigned phases; /* A bit for each. */
    struct map producer_ids;
    int64_t started_before_ms;
};

static unsigned phase_bit(struct slice name)
{
    for (enum txn_phase phase = 0; phase < TXN_PHASE_COUNT; phase++)
        if (slice_is(name, txn_phase_name(phase)))
            return 1U << phase;
    return 0;
}

static struct filter read_filter(const struct list_transactions_request *in, int64_t wall_ms,
                                 struct list_transactions_response *out, struct arena *arena)
{
    struct filter filter = {
        .phases = in->state_filters_count ? 0 : ~0U,
        .started_before_ms = in->duration_filter < 0 ? INT64_MAX : wall_ms - in->duration_filter,
    };
    out->unknown_state_filters = ARENA_NEW(arena, struct slice, in->state_filters_count);
    WIRE_EACH (name, in, state_filters) {
        filter.phases |= phase_bit(*name);
        /* Kafka knows two more, in which no id is ever listed. */
        if (!phase_bit(*name) && !slice_is(*name, "Dead") && !slice_is(*name, "PrepareEpochFence"))
            out->unknown_state_filters[out->unknown_state_filters_count++] = *name;
    }
    WIRE_EACH (id, in, producer_id_filters)
        if (!map_get(&filter.producer_ids, SLICE_OF(*id)))
            map_add(&filter.producer_ids, SLICE_OF(*id), id);
    return filter;
}

static bool passes(const struct filter *filter, const struct txn_state *state)
{
    return filter->phases & 1U << state->phase &&
           state->started_wall_ms < filter->started_before_ms &&
           (!filter->producer_ids.count ||
            map_get(&filter->producer_ids, SLICE_OF(state->producer_id)));
}

void txns_list(struct txns *txns, const struct asker *asker,
               const struct list_transactions_request *in, struct list_transactions_response *out,
               struct arena *arena)
{
    size_t capacity = 0;
    MAP_EACH (shard, &txns->shards, struct txn_shard) {
        if (shard->loader) {
            out->error_code = KAFKA_COORDINATOR_LOAD_IN_PROGRESS;
            return;
        }
        capacity += shard->by_id.count;
    }
    struct filter filter = read_filter(in, txns->os->wall_ms, out, arena);
    out->transaction_states = ARENA_NEW(arena, struct list_transactions_response_state, capacity);
    MAP_EACH (shard, &txns->shards, struct txn_shard)
        MAP_EACH (txn, &shard->by_id, struct txn)
            if (is_stored(txn) && passes(&filter, &txn->state) &&
                asker_could(asker, ACL_DESCRIBE, ACL_TRANSACTIONAL_ID, txn->id))
                out->transaction_states[out->transaction_states_count++] =
                    (struct list_transactions_response_state){
                        .transactional_id = txn->id,
                        .producer_id = txn->state.producer_id,
                        .transaction_state = slice_from(txn_phase_name(txn->state.phase))};
    map_free(&filter.producer_ids);
}
