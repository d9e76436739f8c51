/* Replicas whose broker runs but cannot store them. They count as offline, and their orders are
 * repeated now and then, since a full disk can get room again. */
#pragma once
#include "controller/term.h"

void replica_failed(struct partition_view *partition, int32_t broker_id, int error);
/* No effect on one that had not failed. */
void replica_works(struct partition_view *partition, int32_t broker_id);

/* The callback of the term's failed_retry. */
void failed_replicas_retry(void *arg);
