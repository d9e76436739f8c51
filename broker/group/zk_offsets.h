/* Version 0 of OffsetCommit and OffsetFetch, which any broker serves from ZooKeeper:
 * /consumers/GROUP/offsets/TOPIC/PARTITION holds the offset in decimal. */
#pragma once
#include "group/call.h"
#include "zk/client.h"

/* The response must mirror the request. These serve its partitions that have no error yet, and
 * end the call. */
void zk_offsets_commit(struct zk_scope *zk, struct group_call *call);
void zk_offsets_fetch(struct zk_scope *zk, struct group_call *call);
