/* Compares the batches of two replicas that end at the same offset. */
#pragma once
#include "wire/batch.h"

/* The first offset at which they differ, or -1. Replicas are compacted at different times, so under
 * compaction only the records that both still have count. */
int64_t batches_first_difference(struct slice a, struct slice b, bool compacted);
