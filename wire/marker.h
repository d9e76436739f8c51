/* The control batch that ends a producer's transaction in one partition. Any thread. */
#pragma once
#include "wire/batch.h"

struct marker {
    int64_t producer_id;
    int16_t producer_epoch;
    int32_t coordinator_epoch;
    bool commits;
};

/* The caller holds the one reference to the batch's owner. */
struct batch marker_build(const struct marker *marker, int64_t timestamp);

/* batch starts with a whole batch. False unless it is a marker, and compaction has left it its
 * record. */
bool marker_read(struct slice batch, struct marker *marker);
/* Takes the key of a control record. False unless that is a marker. */
bool marker_read_key(struct slice key, bool *commits);
