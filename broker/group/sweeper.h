/* Removes offsets that have expired or whose topic was deleted, and then groups that have nothing
 * left. It goes through the shards a slice at a time. */
#pragma once
#include "group/shard.h"

struct sweeper *sweeper_start(struct groups *groups, struct metadata *metadata);
void sweeper_free(struct sweeper *sweeper);

/* A shard that was just loaded catches up on the topics deleted meanwhile. */
void sweeper_welcome(struct shard *shard);
/* The shard is lost. */
void sweeper_forget(struct shard *shard);
