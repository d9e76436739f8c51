/* Runs the steps of group/rebalance.h on a group, and carries out their effects. */
#pragma once
#include "group/shard.h"

/* Whether the sender may commit offsets now. */
enum kafka_error members_admit_commit(struct group *group,
                                      const struct offset_commit_request *commit);

/* The group's shard was just loaded. */
void members_resume(struct group *group);

/* Its shard is lost. Answers the calls that wait. */
void members_resign(struct group *group);
