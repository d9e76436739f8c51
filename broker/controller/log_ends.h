/* Where the logs of a partition without a leader end, as its replicas publish it. */
#pragma once
#include "controller/term.h"

void log_ends_list(struct term *term);

/* Adds those that hold for the partition's present state and for each broker's present life. */
void log_ends_gather(const struct partition_view *partition, struct facts *facts,
                     struct arena *arena);
/* Starts the short wait for more, or ends all waiting once there is a leader. */
void log_ends_settle(struct partition_view *partition, bool awaits_more);
/* The callback of the term's log_ends_wait. */
void log_ends_stop_waiting(void *arg);
