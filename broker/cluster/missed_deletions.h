/* A topic's deletion is announced once, to the brokers that are registered then. One that was not
 * would list the topic for ever, so after registering again it compares its metadata with
 * ZooKeeper. No log and no offset is deleted on that ground. State thread only. */
#pragma once
#include "zk/client.h"

struct metadata;
struct missed_deletions;

struct missed_deletions *missed_deletions_new(struct zk_client *zk, struct metadata *metadata);
void missed_deletions_catch_up(struct missed_deletions *missed);
/* Accepts NULL. */
void missed_deletions_free(struct missed_deletions *missed);
