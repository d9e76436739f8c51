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

    /* Log directories. */
};

const struct api *api_find(int16_t key)
{
    return key >= 0 && key < API_KEY_LIMIT && apis[key].handle ? &apis[key] : NULL;
}
