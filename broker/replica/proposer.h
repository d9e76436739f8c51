/* Sends leaders' ISR proposals to the controller, all that wait in one AlterPartition, and repeats
 * each until its outcome is certain. State thread only. */
#pragma once
#include "replica/partition.h"

struct proposer *proposer_new(struct replicas *replicas);
/* No partition may be left in it. Accepts NULL. */
void proposer_free(struct proposer *proposer);

void proposer_add(struct proposer *proposer, struct partition *partition);
/* Any reply about it is then ignored. Accepts one that has no proposal. */
void proposer_remove(struct partition *partition);
