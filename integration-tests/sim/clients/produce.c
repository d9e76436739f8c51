#include "integration-tests/sim/clients/produce.h"

#include <inttypes.h>

#include "wire/batch_builder.h"

enum {
    TOMBSTONE_EVERY = 5 /* Records. */
};

struct parcel parcel_new(struct cluster *cluster, int count)
{
    return (struct parcel){.first_id = record_ids_take(cluster, count),
                           .count = count,
                           .value_bytes = sizeof(uint64_t),
                           .timestamp_ms = sim_wall_ms(cluster->sim),
                           .producer_id = NO_PRODUCER_ID};
}

static void append_tombstone(struct batch_builder *builder, int64_t timestamp_ms, char key,
                             uint64_t id)
{
    /* The zigzag lengths of an empty name and of its value. */
    char header[2 + sizeof id] = {0, 2 * sizeof id};
    store_i64(header + 2, (int64_t)id);
    batch_builder_add(builder, &(struct record){.offset = builder->header.record_count,
                                                .timestamp = timestamp_ms,
                                                .key = SLICE_OF(key),
                                                .header_count = 1,
                                                .headers = {header, sizeof header}});
}

static struct slice encode(const struct parcel *parcel, struct arena *arena)
{
    struct batch_header header = batch_header_defaults;
    header.codec = parcel->codec;
    if (parcel->producer_id != NO_PRODUCER_ID) {
        header.producer_id = parcel->producer_id;
        header.producer_epoch = parcel->producer_epoch;
        header.transactional = parcel->transactional_id.data != NULL;
        header.base_sequence = parcel->sequence;
    }
    struct batch_builder builder;
    batch_builder_begin(&builder, &header);
    char *value = ARENA_NEW(arena, char, parcel->value_bytes);
    for (uint64_t id = parcel->first_id; id < parcel->first_id + (uint64_t)parcel->count; id++) {
        char key = (char)('a' + id % RECORD_KEYS);
        memset(value, key, (size_t)parcel->value_bytes);
        store_i64(value, (int64_t)id);
        if (id % TOMBSTONE_EVERY == 0)
            append_tombstone(&builder, parcel->timestamp_ms, key, id);
        else
            batch_builder_append(&builder, parcel->timestamp_ms, SLICE_OF(key),
                                 (struct slice){value, (size_t)parcel->value_bytes});
    }
    struct batch batch = batch_builder_finish(&builder);
    struct slice bytes = arena_copy(arena, batch_bytes(batch));
    blob_unref(batch.owner);
    return bytes;
}

struct produce_request *parcel_request(const struct parcel *parcel, struct arena *arena,
                                       struct slice topic, int32_t index, int16_t acks,
                                       int32_t timeout_ms)
{
    struct produce_request *request = wire_new(&produce_request_type, arena, 1);
    request->transactional_id = parcel->transactional_id;
    request->acks = acks;
    request->timeout_ms = timeout_ms;
    WIRE_ARRAY(arena, request, topic_data, produce_request_topic, 1)->name = topic;
    struct produce_request_partition *partition =
        WIRE_ARRAY(arena, request->topic_data, partition_data, produce_request_partition, 1);
    partition->index = index;
    partition->records.bytes = encode(parcel, arena);
    return request;
}

const struct produce_response_partition *parcel_answer(struct sim *sim,
                                                       const struct produce_response *response)
{
    if (response->responses_count != 1 || response->responses->partition_responses_count != 1)
        sim_fail(sim, "a reply to Produce does not name its one partition");
    return response->responses->partition_responses;
}

void parcel_acknowledged(const struct parcel *parcel, struct ledger *ledger, const char *writer,
                         int64_t base_offset)
{
    ledger->cluster->tallies[TALLY_ACKNOWLEDGED]++;
    sim_trace(ledger->cluster->sim, writer,
              "%d records from %" PRIu64 " on are acknowledged in %s at offset %" PRId64,
              parcel->count, parcel->first_id, ledger->name, base_offset);
    for (int i = 0; i < parcel->count && !ledger->topic->transient; i++)
        ledger_witness(ledger, writer, base_offset + i,
                       (struct committed){parcel->first_id + (uint64_t)i, .leader_epoch = -1});
}
