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

    /* Settings and access. */
    API(DESCRIBE_CONFIGS, 4, handle_describe_configs),
    API(ALTER_CONFIGS, 2, handle_alter_configs),
    API(INCREMENTAL_ALTER_CONFIGS, 1, handle_incremental_alter_configs),
    API(DESCRIBE_ACLS, 3, handle_describe_acls),
    API(CREATE_ACLS, 3, handle_create_acls),
    API(DELETE_ACLS, 3, handle_delete_acls),

    /* Log directories. */
};

const struct api *api_find(int16_t key)
{
    return key >= 0 && key < API_KEY_LIMIT && apis[key].handle ? &apis[key] : NULL;
}
