/* Keeps one partition's log equal to its leader's: what to ask for, and what to do with each
 * answer. replica/fetcher.h does the asking. State thread only. */
#pragma once
#include "replica/partition.h"
#include "wire/messages.h"

/* Does nothing for a partition without a leader. */
void following_start(struct partition *partition);
/* A truncation under way goes on. Accepts a partition that follows nobody. */
void following_stop(struct partition *partition);

void following_on_write(struct partition *partition);

void following_describe(const struct partition *partition, struct fetch_request_partition *out);
void following_on_fetched(struct partition *partition, const struct fetch_response_partition *in,
                          struct blob *frame);
void following_on_probed(struct partition *partition, enum probe probe, int16_t error,
                         int64_t leader_offset);
