/* Keeps groups, their members and their offsets within their share of the memory budget. A refusal
 * is counted and noted. */
#pragma once
#include "group/shard.h"

void capacity_init(struct groups *groups);

/* For a JoinGroup or SyncGroup that names member_id. */
bool capacity_admits_member(struct group *group, const struct group_call *call,
                            struct slice member_id);

/* For an OffsetCommit whose response marks the partitions that will not be stored. */
bool capacity_admits_commit(struct group *group, const struct group_call *call, bool is_staged);
