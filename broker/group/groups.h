/* The group coordinator. It serves the groups whose partition of __consumer_offsets this broker
 * leads, and keeps their members and offsets in that partition. State thread only. */
#pragma once
#include "group/call.h"
#include "os/os.h"
#include "wire/errors.h"

struct broker_config;
struct groups;
struct live_config;
struct metadata;
struct replicas;
struct zk_client;

/* Call before any replica is given a role. */
struct groups *groups_start(struct os *os, const struct broker_config *config,
                            struct metadata *metadata, struct replicas *replicas,
                            struct live_config *live_config, struct zk_client *zk);

/* Answers every waiting call. The parts that it was given must still be there. Accepts NULL. */
void groups_free(struct groups *groups);

/* Each serves every version of one API, and ends the call now or later. */
typedef void group_service(struct groups *groups, struct group_call *call);
group_service groups_join;
group_service groups_sync;
group_service groups_heartbeat;
group_service groups_leave;
group_service groups_commit_offsets;
group_service groups_fetch_offsets;
group_service groups_delete_offsets;
group_service groups_describe;
group_service groups_list;
group_service groups_delete;

/* Transactions. */

/* The group's partition of __consumer_offsets, unless the group cannot be served here now. */
enum kafka_error groups_locate(struct groups *groups, struct slice group_id, int32_t *index);

/* Serves TxnOffsetCommit, in the step in which that partition was verified to be part of the
 * transaction. If it was not, refusal says why. */
void groups_commit_in_transaction(struct groups *groups, struct group_call *call,
                                  enum kafka_error refusal);

/* Call in the step that appends a marker to __consumer_offsets. It takes effect once committed. */
void groups_on_marker(struct groups *groups, int32_t partition_index, int64_t producer_id,
                      bool committed, int64_t end_offset);
