/* Keeps what the logs know of producers within its share of the memory budget. Forgetting one early
 * could store its retry twice, so it is newcomers that are refused. */
#include "config/budget.h"
#include "log/internal.h"
#include "os/note.h"

enum {
    /* With its place in a map, and the allocator's header. */
    PRODUCER_BYTES = sizeof(struct producer) + 80,
    /* A log with more producers than this has no claim on the last of the share. */
    MODEST_PRODUCERS = 256,
};

static size_t count_all(const void *arg)
{
    const struct store *store = arg;
    size_t count = 0;
    MAP_EACH (log, &store->logs, struct log)
        count += log->state.producers.by_id.count;
    return count * PRODUCER_BYTES;
}

void store_init_capacity(struct store *store)
{
    store->producer_allotment = (struct allotment){
        .os = store->os,
        .limit_bytes = budget_share(store->config, SHARE_PRODUCERS),
        .count = count_all,
        .arg = store,
    };
}

size_t store_producer_bytes(struct store *store)
{
    return allotment_used_bytes(&store->producer_allotment);
}

bool log_has_room_for_producer(struct log *log, int64_t producer_id)
{
    const struct map *known = &log->state.producers.by_id;
    struct allotment *allotment = &log->store->producer_allotment;
    if (map_get(known, SLICE_OF(producer_id)) ||
        allotment_admit(allotment, PRODUCER_BYTES,
                        known->count < MODEST_PRODUCERS ? STANDING_ESTABLISHED : STANDING_NEWCOMER))
        return true;
    limit_refuse(allotment->os, LIMIT_PRODUCER_IDS,
                 "producer ids have used up their %zu bytes; make clients keep their producers, "
                 "lower producer.id.expiration.ms, or raise odradek.memory.budget.bytes. Refusing "
                 "a new one on %s-%d, which has %u",
                 allotment->limit_bytes, log->topic, log->partition, known->count);
    return false;
}
