/* What OffsetCommit and TxnOffsetCommit share. */
#pragma once
#include "group/shard.h"

/* call is an OffsetCommit. transaction is NULL for a plain one. */
void commit_offsets(struct groups *groups, struct group_call *call,
                    const struct txn_offset_commit_request *transaction, enum kafka_error refusal);
