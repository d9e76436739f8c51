/* Feeds a led partition's events to replica/leader.h, and carries out what that decides.
 * State thread only. */
#pragma once
#include "replica/partition.h"

/* Also for a new epoch of a partition that was led already. */
void leading_start(struct partition *partition, const struct partition_state *state);
void leading_stop(struct partition *partition);

void leading_on_write(struct partition *partition);
void leading_on_fetch(struct partition *partition, struct follower *follower,
                      struct follower_report report);
void leading_on_isr(struct partition *partition, struct ids isr, int32_t partition_epoch);
void leading_on_refusal(struct partition *partition);
void leading_on_settings(struct partition *partition);

void review_queue_init(struct review_queue *queue, struct os *os);

/* Takes the struct replicas. */
void leading_on_eligibility_revoked(void *arg, struct slice topic, int32_t index,
                                    int32_t partition_epoch);

/* The lowest start offset among the live replicas; -1 while one of them has not said. */
int64_t leading_low_watermark(const struct partition *partition);
