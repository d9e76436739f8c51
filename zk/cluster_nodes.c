#include "zk/cluster_nodes.h"

#include "zk/json.h"
#include "zk/paths.h"

struct slice zk_cluster_id_encode(struct arena *arena, const char *cluster_id)
{
    return zk_json_dump(arena, json_pack("{s:s, s:s}", "version", "1", "id", cluster_id));
}

/* It goes into a line of meta.properties, and into replies. */
static bool cluster_id_valid(const char *id)
{
    size_t len = 0;
    while (id[len] > ' ' && id[len] < '\x7f' && id[len] != '\\')
        len++;
    return len > 0 && len <= UINT8_MAX && !id[len];
}

const char *zk_cluster_id_decode(struct arena *arena, struct slice json, struct problem *problem)
{
    json_t *object = zk_json_parse(json, problem);
    const char *id, *copy = NULL;
    if (object && zk_json_get_string(object, "id", &id, problem)) {
        if (cluster_id_valid(id))
            copy = arena_copy(arena, slice_from(id)).data;
        else
            problem_set(problem, "\"id\" is not 1 to 255 printable characters");
    }
    json_decref(object);
    return copy;
}

const char *zk_registration_prefix(struct arena *arena, int32_t broker_id)
{
    return arena_printf(arena, ZK_REGISTRATIONS "/%d-", broker_id).data;
}

bool zk_registration_broker(const char *name, int32_t *broker_id)
{
    const char *dash = strchr(name, '-');
    return dash && slice_to_i32((struct slice){name, (size_t)(dash - name)}, broker_id);
}

const char *zk_unclean_start_path(struct arena *arena, int32_t broker_id)
{
    return arena_printf(arena, ZK_UNCLEAN_STARTS "/%d", broker_id).data;
}

struct slice zk_log_dir_event_encode(struct arena *arena, int32_t broker_id)
{
    return zk_json_dump(
        arena, json_pack("{s:i, s:i, s:i}", "version", 1, "broker", broker_id, "event", 1));
}
