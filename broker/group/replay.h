/* Rebuilds a shard's groups from its records, oldest first. Does no I/O. */
#pragma once
#include "group/shard.h"
#include "wire/record.h"

/* All zeroes but for shard is a fresh one. */
struct replay {
    struct shard *shard;
    /* Offsets that wait for their transaction's marker, by producer id. */
    struct map open_transactions;
    int64_t unreadable; /* Records that were skipped. */
};

void replay_record(struct replay *replay, const struct batch_header *batch,
                   const struct record *record);

/* Transactions that are still open count as aborted. */
void replay_end(struct replay *replay);
