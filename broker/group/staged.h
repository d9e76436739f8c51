/* Offsets that were committed inside a transaction, and wait for its marker. Until then each counts
 * as a write in flight, of its slot and of its group. */
#pragma once
#include "group/shard.h"

/* value is copied; NULL deletes. record is its offset in the log. */
void staged_add(struct group *group, struct offset_slot *slot, int64_t producer_id,
                const struct offset_commit_value *value, int64_t record);

/* Applies or drops what the producer has staged. May free groups. */
void staged_end(struct shard *shard, int64_t producer_id, bool committed);

size_t staged_bytes(const struct shard *shard);

/* The shard is lost. Does not touch its groups. */
void staged_forget(struct shard *shard);
