/* Reading a shard's log after this broker became its leader, without holding up other requests. */
#pragma once
#include "group/shard.h"

/* Sets shard->load. loaded runs once that is NULL again, never inside this call. */
void load_start(struct shard *shard, void (*loaded)(struct shard *shard));

/* Accepts a shard that is loaded. */
void load_cancel(struct shard *shard);
