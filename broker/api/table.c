#include "api/table.h"

#include "api/handlers.h"

#define API(name, newest, handler) \
    [API_##name] = {.key = API_##name, .max_version = (newest), .handle = (handler)}

static const struct api apis[API_KEY_LIMIT] = {
    /* Finding the cluster. */
    API(API_VERSIONS, 4, handle_api_versions),
    API(METADATA, 12, handle_metadata),
    API(DESCRIBE_CLUSTER, 1, handle_describe_cluster),

    /* Records. */
    API(PRODUCE, 11, handle_produce),
    API(FETCH, 17, handle_fetch),
    API(LIST_OFFSETS, 9, handle_list_offsets),
    API(OFFSET_FOR_LEADER_EPOCH, 4, handle_offset_for_leader_epoch),
    API(DELETE_RECORDS, 2, handle_delete_records),

    /* Orders from the controller. */
    API(LEADER_AND_ISR, 7, handle_leader_and_isr),
    API(STOP_REPLICA, 4, handle_stop_replica),
    API(UPDATE_METADATA, 8, handle_update_metadata),

    /* Requests to the controller. */
    API(CONTROLLED_SHUTDOWN, 3, handle_controller_request),
    API(CREATE_TOPICS, 7, handle_controller_request),
    API(DELETE_TOPICS, 6, handle_controller_request),
    API(CREATE_PARTITIONS, 3, handle_controller_request),
    API(ELECT_LEADERS, 2, handle_controller_request),
    API(ALTER_PARTITION_REASSIGNMENTS, 0, handle_controller_request),
    API(LIST_PARTITION_REASSIGNMENTS, 0, handle_controller_request),
    API(ALTER_PARTITION, 3, handle_controller_request),
    API(ALLOCATE_PRODUCER_IDS, 0, handle_controller_request),

    /* Groups and producers. */
    API(FIND_COORDINATOR, 6, handle_find_coordinator),
    API(JOIN_GROUP, 9, handle_join_group),
    API(SYNC_GROUP, 5, handle_sync_group),
    API(HEARTBEAT, 4, handle_heartbeat),
    API(LEAVE_GROUP, 5, handle_leave_group),
    API(OFFSET_COMMIT, 9, handle_offset_commit),
    API(OFFSET_FETCH, 9, handle_offset_fetch),
    API(OFFSET_DELETE, 0, handle_offset_delete),
    API(DESCRIBE_GROUPS, 5, handle_describe_groups),
    API(LIST_GROUPS, 5, handle_list_groups),
    API(DELETE_GROUPS, 2, handle_delete_groups),
    API(INIT_PRODUCER_ID, 5, handle_init_producer_id),

    /* Transactions. */
    API(ADD_PARTITIONS_TO_TXN, 5, handle_add_partitions_to_txn),
    API(ADD_OFFSETS_TO_TXN, 4, handle_add_offsets_to_txn),
    API(TXN_OFFSET_COMMIT, 4, handle_txn_offset_commit),
    API(END_TXN, 4, handle_end_txn),
    API(WRITE_TXN_MARKERS, 1, handle_write_txn_markers),
    API(DESCRIBE_TRANSACTIONS, 0, handle_describe_transactions),
    API(LIST_TRANSACTIONS, 1, handle_list_transactions),

    /* Settings and access. */
    API(DESCRIBE_CONFIGS, 4, handle_describe_configs),
    API(ALTER_CONFIGS, 2, handle_alter_configs),
    API(INCREMENTAL_ALTER_CONFIGS, 1, handle_incremental_alter_configs),
    API(DESCRIBE_ACLS, 3, handle_describe_acls),
    API(CREATE_ACLS, 3, handle_create_acls),
    API(DELETE_ACLS, 3, handle_delete_acls),

    /* Log directories. */
    API(DESCRIBE_LOG_DIRS, 4, handle_describe_log_dirs),
    API(ALTER_REPLICA_LOG_DIRS, 2, handle_alter_replica_log_dirs),
    API(DESCRIBE_PRODUCERS, 0, handle_describe_producers),
};

const struct api *api_find(int16_t key)
{
    return key >= 0 && key < API_KEY_LIMIT && apis[key].handle ? &apis[key] : NULL;
}
