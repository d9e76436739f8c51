/* Every request's guard: what decides whether its principal may have it served. api/table.c gives
 * each row one, and docs/acls.md lists the rights that they ask for. */
#pragma once
#include "api/request.h"

/* It tells nothing but how to talk to the cluster. */
request_guard guard_anyone;

/* Each topic, group or id that it names or lists succeeds or fails by itself, so its handler asks
 * request->asker about each. */
request_guard guard_each_item;

/* Between brokers. */
bool request_is_between_brokers(const struct request *request);
request_guard guard_leader_and_isr;
request_guard guard_stop_replica;
request_guard guard_update_metadata;
request_guard guard_controlled_shutdown;
request_guard guard_alter_partition;
request_guard guard_allocate_producer_ids;
request_guard guard_write_txn_markers;
request_guard guard_fetch; /* A consumer's topics are the handler's to check. */

/* Administering the cluster. */
request_guard guard_elect_leaders;
request_guard guard_alter_partition_reassignments;
request_guard guard_list_partition_reassignments;
request_guard guard_describe_log_dirs;
request_guard guard_alter_replica_log_dirs;
request_guard guard_describe_acls;
request_guard guard_create_acls;
request_guard guard_delete_acls;
request_guard guard_describe_user_scram_credentials;
request_guard guard_alter_user_scram_credentials;
request_guard guard_describe_client_quotas;
request_guard guard_alter_client_quotas;

/* About one group or transactional id. Any topics in them are the handler's to check. */
request_guard guard_join_group;
request_guard guard_sync_group;
request_guard guard_heartbeat;
request_guard guard_leave_group;
request_guard guard_offset_commit;
request_guard guard_offset_delete;
request_guard guard_init_producer_id;
request_guard guard_add_partitions_to_txn;
request_guard guard_add_offsets_to_txn;
request_guard guard_txn_offset_commit;
request_guard guard_end_txn;
