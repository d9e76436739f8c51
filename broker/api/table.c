#include "api/table.h"

#include "api/guards.h"
#include "api/handlers.h"

/* A row without a guard does not compile, nor does one with NULL in its place. */
#define API(name, newest, handler, guard) \
    [API_##name] = {API_##name, newest, handler, _Generic(&(guard), request_guard * : (guard))}

static const struct api apis[API_KEY_LIMIT] = {
    /* Finding the cluster. */
    API(API_VERSIONS, 4, handle_api_versions, guard_anyone),
    API(METADATA, 12, handle_metadata, guard_each_item),
    API(DESCRIBE_CLUSTER, 1, handle_describe_cluster, guard_anyone),

    /* Records. */
    API(PRODUCE, 11, handle_produce, guard_each_item),
    API(FETCH, 17, handle_fetch, guard_fetch),
    API(LIST_OFFSETS, 9, handle_list_offsets, guard_each_item),
    API(OFFSET_FOR_LEADER_EPOCH, 4, handle_offset_for_leader_epoch, guard_each_item),
    API(DELETE_RECORDS, 2, handle_delete_records, guard_each_item),

    /* Orders from the controller. */
    API(LEADER_AND_ISR, 7, handle_leader_and_isr, guard_leader_and_isr),
    API(STOP_REPLICA, 4, handle_stop_replica, guard_stop_replica),
    API(UPDATE_METADATA, 8, handle_update_metadata, guard_update_metadata),

    /* Requests to the controller. */
    API(CONTROLLED_SHUTDOWN, 3, handle_controller_request, guard_controlled_shutdown),
    API(CREATE_TOPICS, 7, handle_controller_request, guard_each_item),
    API(DELETE_TOPICS, 6, handle_controller_request, guard_each_item),
    API(CREATE_PARTITIONS, 3, handle_controller_request, guard_each_item),
    API(ELECT_LEADERS, 2, handle_controller_request, guard_elect_leaders),
    API(ALTER_PARTITION_REASSIGNMENTS, 0, handle_controller_request,
        guard_alter_partition_reassignments),
    API(LIST_PARTITION_REASSIGNMENTS, 0, handle_controller_request,
        guard_list_partition_reassignments),
    API(ALTER_PARTITION, 3, handle_controller_request, guard_alter_partition),
    API(ALLOCATE_PRODUCER_IDS, 0, handle_controller_request, guard_allocate_producer_ids),

    /* Groups and producers. */
    API(FIND_COORDINATOR, 6, handle_find_coordinator, guard_each_item),
    API(JOIN_GROUP, 9, handle_join_group, guard_join_group),
    API(SYNC_GROUP, 5, handle_sync_group, guard_sync_group),
    API(HEARTBEAT, 4, handle_heartbeat, guard_heartbeat),
    API(LEAVE_GROUP, 5, handle_leave_group, guard_leave_group),
    API(OFFSET_COMMIT, 9, handle_offset_commit, guard_offset_commit),
    API(OFFSET_FETCH, 9, handle_offset_fetch, guard_each_item),
    API(OFFSET_DELETE, 0, handle_offset_delete, guard_offset_delete),
    API(DESCRIBE_GROUPS, 5, handle_describe_groups, guard_each_item),
    API(LIST_GROUPS, 5, handle_list_groups, guard_each_item),
    API(DELETE_GROUPS, 2, handle_delete_groups, guard_each_item),
    API(INIT_PRODUCER_ID, 5, handle_init_producer_id, guard_init_producer_id),

    /* Transactions. */
    API(ADD_PARTITIONS_TO_TXN, 5, handle_add_partitions_to_txn, guard_add_partitions_to_txn),
    API(ADD_OFFSETS_TO_TXN, 4, handle_add_offsets_to_txn, guard_add_offsets_to_txn),
    API(TXN_OFFSET_COMMIT, 4, handle_txn_offset_commit, guard_txn_offset_commit),
    API(END_TXN, 4, handle_end_txn, guard_end_txn),
    API(WRITE_TXN_MARKERS, 1, handle_write_txn_markers, guard_write_txn_markers),
    API(DESCRIBE_TRANSACTIONS, 0, handle_describe_transactions, guard_each_item),
    API(LIST_TRANSACTIONS, 1, handle_list_transactions, guard_each_item),

    /* Settings and access. */
    API(DESCRIBE_CONFIGS, 4, handle_describe_configs, guard_each_item),
    API(ALTER_CONFIGS, 2, handle_alter_configs, guard_each_item),
    API(INCREMENTAL_ALTER_CONFIGS, 1, handle_incremental_alter_configs, guard_each_item),
    API(DESCRIBE_ACLS, 3, handle_describe_acls, guard_describe_acls),
    API(CREATE_ACLS, 3, handle_create_acls, guard_create_acls),
    API(DELETE_ACLS, 3, handle_delete_acls, guard_delete_acls),
    API(DESCRIBE_CLIENT_QUOTAS, 1, handle_describe_client_quotas, guard_describe_client_quotas),
    API(ALTER_CLIENT_QUOTAS, 1, handle_alter_client_quotas, guard_alter_client_quotas),

    /* Logins and their users. */
    API(SASL_HANDSHAKE, 1, handle_sasl_handshake, guard_anyone),
    API(SASL_AUTHENTICATE, 2, handle_sasl_authenticate, guard_anyone),
    API(DESCRIBE_USER_SCRAM_CREDENTIALS, 0, handle_describe_user_scram_credentials,
        guard_describe_user_scram_credentials),
    API(ALTER_USER_SCRAM_CREDENTIALS, 0, handle_alter_user_scram_credentials,
        guard_alter_user_scram_credentials),

    /* Log directories. */
    API(DESCRIBE_LOG_DIRS, 4, handle_describe_log_dirs, guard_describe_log_dirs),
    API(ALTER_REPLICA_LOG_DIRS, 2, handle_alter_replica_log_dirs, guard_alter_replica_log_dirs),
    API(DESCRIBE_PRODUCERS, 0, handle_describe_producers, guard_each_item),
};

const struct api *api_find(int16_t key)
{
    return key >= 0 && key < API_KEY_LIMIT && apis[key].handle ? &apis[key] : NULL;
}
