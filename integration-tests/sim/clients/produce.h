/* One batch of numbered records, as a Produce request and in its acknowledgement. */
#pragma once
#include "integration-tests/sim/clients/site.h"
#include "wire/batch.h"

struct parcel {
    uint64_t first_id;
    int count;
    int value_bytes;
    enum codec codec;
    int64_t timestamp_ms;
    int64_t producer_id; /* NO_PRODUCER_ID unless idempotent. */
    int16_t producer_epoch;
    int32_t sequence;
    struct slice transactional_id; /* Null outside a transaction. */
};

/* Of fresh records, uncompressed and without a producer. */
struct parcel parcel_new(struct cluster *cluster, int count);

struct produce_request *parcel_request(const struct parcel *parcel, struct arena *arena,
                                       struct slice topic, int32_t index, int16_t acks,
                                       int32_t timeout_ms);
/* The answer for the request's one partition. */
const struct produce_response_partition *parcel_answer(struct sim *sim,
                                                       const struct produce_response *response);
/* Enters an acknowledgement under acks=all in the ledger. */
void parcel_acknowledged(const struct parcel *parcel, struct ledger *ledger, const char *writer,
                         int64_t base_offset);
