/* The records of __consumer_offsets and __transaction_state. The parts are keys and values by
 * turns. */
#include "group/replay.h"
#include "group/staged.h"
#include "integration-tests/fuzz/fuzz.h"
#include "integration-tests/fuzz/parts.h"
#include "txn/records.h"

static void read_transaction(struct slice key, struct slice value)
{
    struct txn_record record = txn_record_read(key, value);
    if (record.kind != TXN_RECORD_STATE)
        return;
    struct batch_builder builder;
    batch_builder_begin(&builder, NULL);
    txn_records_add(&builder, 0, record.transactional_id, &record.state);
    batch_builder_discard(&builder);
    free(record.state.partitions.items);
}

static void run(struct slice input)
{
    struct os os = {0};
    struct groups groups = {.os = &os};
    struct shard shard = {.owner = &groups};
    list_init(&shard.groups);

    for (struct record record = {0};
         parts_next(&input, &record.key) && parts_next(&input, &record.value); record.offset++) {
        struct batch_header batch = {.producer_id = (int64_t)record.value.len % 2,
                                     .transactional = record.offset % 2,
                                     .control = record.key.len == sizeof(int32_t)};
        if (record.value.len == 0)
            record.value = SLICE_NULL;
        replay_record(&shard, &batch, &record);
        read_transaction(record.key, record.value);
    }

    staged_forget(&shard);
    LIST_EACH (group, &shard.groups, struct group, link)
        group_free(group);
    map_free(&shard.groups_by_id);
}

static void mutate(struct buf *input)
{
    if (fuzz_one_in(4))
        fuzz_mutate_bytes(input);
    else
        parts_mutate(input, fuzz_mutate_bytes);
}

FUZZ_TARGET("coordinator_records", run, .mutate = mutate)
