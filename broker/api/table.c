#include "api/table.h"

#include "api/handlers.h"

#define API(name, newest, handler) \
    [API_##name] = {.key = API_##name, .max_version = (newest), .handle = (handler)}

static const struct api apis[API_KEY_LIMIT] = {
    /* Finding the cluster. */

    /* Records. */

    /* Orders from the controller. */

    /* Requests to the controller. */

    /* Groups and producers. */
    API(FIND_COORDINATOR, 6, handle_find_coordinator), API(JOIN_GROUP, 9, handle_join_group),
    API(SYNC_GROUP, 5, handle_sync_group), API(HEARTBEAT, 4, handle_heartbeat),
    API(LEAVE_GROUP, 5, handle_leave_group), API(OFFSET_COMMIT, 9, handle_offset_commit),
    API(OFFSET_FETCH, 9, handle_offset_fetch), API(OFFSET_DELETE, 0, handle_offset_delete),
    API(DESCRIBE_GROUPS, 5, handle_describe_groups), API(LIST_GROUPS, 5, handle_list_groups),
    API(DELETE_GROUPS, 2, handle_delete_groups), API(INIT_PRODUCER_ID, 5, handle_init_producer_id),

    /* Settings and access. */
    API(DESCRIBE_CONFIGS, 4, handle_describe_configs), API(ALTER_CONFIGS, 2, handle_alter_configs),
    API(INCREMENTAL_ALTER_CONFIGS, 1, handle_incremental_alter_configs),
    API(DESCRIBE_ACLS, 3, handle_describe_acls), API(CREATE_ACLS, 3, handle_create_acls),
    API(DELETE_ACLS, 3, handle_delete_acls),

    /* Log directories. */
};

const struct api *api_find(int16_t key)
{
    return key >= 0 && key < API_KEY_LIMIT && apis[key].handle ? &apis[key] : NULL;
}
