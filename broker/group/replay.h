/* Rebuilds a shard's groups from its records, oldest first. Does no I/O. */
#pragma once
#include "group/shard.h"
#include "wire/record.h"

/* False if the record is unreadable, and was skipped. */
bool replay_record(struct shard *shard, const struct batch_header *batch,
                   const struct record *record);
