/* Keeps transactional ids and their partitions within their share of the memory budget. */
#include "config/budget.h"
#include "os/note.h"
#include "txn/shard.h"

/* With its place in a map, and the allocator's headers. */
enum {
    TXN_BYTES = sizeof(struct txn) + 96
};

static size_t state_bytes(const struct txn *txn, const struct txn_state *state)
{
    if (state->producer_id == NO_PRODUCER_ID)
        return 0;
    size_t bytes = TXN_BYTES + txn->id.len;
    for (size_t i = 0; i < state->partitions.count; i++)
        bytes += sizeof(struct txn_partition) + state->partitions.items[i].topic.len;
    return bytes;
}

static size_t count_all(const void *arg)
{
    const struct txns *txns = arg;
    size_t bytes = 0;
    MAP_EACH (shard, &txns->shards, struct txn_shard)
        MAP_EACH (txn, &shard->by_id, struct txn)
            bytes += state_bytes(txn, txn_is_changing(txn) ? &txn->next : &txn->state);
    return bytes;
}

void txns_init_capacity(struct txns *txns)
{
    txns->allotment = (struct allotment){
        .os = txns->os,
        .limit_bytes = budget_share(txns->config, SHARE_TRANSACTIONS),
        .count = count_all,
        .arg = txns,
    };
}

bool txn_has_room_for(const struct txn *txn, const struct txn_state *next)
{
    struct allotment *allotment = &txn->shard->owner->allotment;
    size_t before = state_bytes(txn, &txn->state), after = state_bytes(txn, next);
    if (after <= before || allotment_admit(allotment, after - before,
                                           before ? STANDING_ESTABLISHED : STANDING_NEWCOMER))
        return true;
    limit_refuse(allotment->os, LIMIT_TRANSACTIONAL_IDS,
                 "transactions have used up their %zu bytes; lower transactional.id.expiration.ms, "
                 "or raise odradek.memory.budget.bytes. Refusing %s %.*s",
                 allotment->limit_bytes, before ? "more partitions for" : "the new id",
                 SLICE_ARGS(txn->id));
    return false;
}
