/* Every request handler. api/table.c says which key and versions each one serves. */
#pragma once
#include "api/request.h"

/* Finding the cluster. */
request_handler handle_api_versions;
request_handler handle_metadata;
request_handler handle_describe_cluster;

/* Records. */
request_handler handle_produce;
request_handler handle_fetch;
request_handler handle_list_offsets;
request_handler handle_offset_for_leader_epoch;
request_handler handle_delete_records;

/* Orders from the controller. */
request_handler handle_leader_and_isr;
request_handler handle_stop_replica;
request_handler handle_update_metadata;

/* Requests to the controller. */
request_handler handle_controller_request;

/* Groups and producers. */
request_handler handle_find_coordinator;
request_handler handle_join_group;
request_handler handle_sync_group;
request_handler handle_heartbeat;
request_handler handle_leave_group;
request_handler handle_offset_commit;
request_handler handle_offset_fetch;
request_handler handle_offset_delete;
request_handler handle_describe_groups;
request_handler handle_list_groups;
request_handler handle_delete_groups;
request_handler handle_init_producer_id;

/* Transactions. */
request_handler handle_add_partitions_to_txn;
request_handler handle_add_offsets_to_txn;
request_handler handle_txn_offset_commit;
request_handler handle_end_txn;
request_handler handle_write_txn_markers;
request_handler handle_describe_transactions;
request_handler handle_list_transactions;

/* Settings and access. */
request_handler handle_describe_configs;
request_handler handle_alter_configs;
request_handler handle_incremental_alter_configs;
request_handler handle_describe_acls;
request_handler handle_create_acls;
request_handler handle_delete_acls;
request_handler handle_describe_client_quotas;
request_handler handle_alter_client_quotas;

/* Logins and their users. */
request_handler handle_sasl_handshake;
request_handler handle_sasl_authenticate;
request_handler handle_describe_user_scram_credentials;
request_handler handle_alter_user_scram_credentials;

/* Log directories. */
request_handler handle_describe_log_dirs;
request_handler handle_alter_replica_log_dirs;
request_handler handle_describe_producers;
