#include "zk/controller_nodes.h"

#include "zk/json.h"

static bool decode_int32(struct slice json, const char *key, int32_t *value,
                         struct problem *problem)
{
    json_t *node = zk_json_parse(json, problem);
    bool valid = node && zk_json_get_int32(node, key, value, problem);
    json_decref(node);
    return valid;
}

struct slice zk_features_encode(struct arena *arena, int version)
{
    return zk_json_dump(arena,
                        json_pack("{s{} si si}", "features", "version", version, "status", 1));
}

struct slice zk_controller_encode(struct arena *arena, int32_t broker_id, int64_t timestamp_ms)
{
    return zk_json_dump(arena,
                        json_pack("{si si so si}", "version", 2, "brokerid", broker_id, "timestamp",
                                  zk_json_decimal(timestamp_ms), "kraftControllerEpoch", -1));
}

bool zk_controller_decode(struct slice json, int32_t *broker_id, struct problem *problem)
{
    return decode_int32(json, "brokerid", broker_id, problem);
}

bool zk_controller_is_kraft(struct slice json)
{
    struct problem problem;
    int32_t epoch;
    return decode_int32(json, "kraftControllerEpoch", &epoch, &problem) && epoch >= 0;
}

const char *zk_required_feature(struct arena *arena, struct slice json)
{
    struct problem problem;
    json_t *node = zk_json_parse(json, &problem);
    bool enabled = json_integer_value(json_object_get(node, "status")) == 1;
    void *first = enabled ? json_object_iter(json_object_get(node, "features")) : NULL;
    const char *name = arena_copy(arena, slice_from(json_object_iter_key(first))).data;
    json_decref(node);
    return name;
}

bool zk_log_dir_event_decode(struct slice json, int32_t *broker_id, struct problem *problem)
{
    return decode_int32(json, "broker", broker_id, problem);
}

struct slice zk_producer_block_encode(struct arena *arena, int32_t broker_id, int64_t first_id,
                                      int64_t last_id)
{
    return zk_json_dump(arena, json_pack("{si si so so}", "version", 1, "broker", broker_id,
                                         "block_start", zk_json_decimal(first_id), "block_end",
                                         zk_json_decimal(last_id)));
}

bool zk_producer_block_decode(struct slice json, int64_t *last_id, struct problem *problem)
{
    *last_id = -1;
    if (!json.len)
        return true;
    json_t *node = zk_json_parse(json, problem);
    bool valid = node && zk_json_get_decimal(node, "block_end", last_id, problem) &&
                 (*last_id >= 0 || problem_set(problem, "\"block_end\" is negative"));
    json_decref(node);
    return valid;
}

struct slice zk_reassignments_encode(struct arena *arena, struct zk_admin_list list)
{
    json_t *partitions = json_array();
    for (size_t i = 0; i < list.count; i++) {
        const struct zk_admin_entry *entry = &list.entries[i];
        json_array_append_new(
            partitions, json_pack("{so si so}", "topic", zk_json_text(entry->topic), "partition",
                                  entry->index, "replicas", zk_json_ids(entry->replicas)));
    }
    return zk_json_dump(arena, json_pack("{si so}", "version", 1, "partitions", partitions));
}

static bool read_admin_entry(const json_t *item, bool with_replicas, struct arena *arena,
                             struct zk_admin_entry *entry, struct problem *problem)
{
    const char *topic;
    if (!zk_json_get_string(item, "topic", &topic, problem) ||
        !zk_json_get_int32(item, "partition", &entry->index, problem))
        return false;
    entry->topic = arena_copy(arena, slice_from(topic));
    int32_t *replicas = NULL;
    bool valid = !with_replicas || zk_json_get_int32_array(item, "replicas", arena, &replicas,
                                                           &entry->replicas.count, problem);
    entry->replicas.items = replicas;
    return valid;
}

bool zk_admin_list_decode(struct arena *arena, struct slice json, bool with_replicas,
                          struct zk_admin_list *list, struct problem *problem)
{
    json_t *node = zk_json_parse(json, problem);
    const json_t *items = json_object_get(node, "partitions");
    bool valid = node && (json_is_array(items) ||
                          problem_set(problem, "\"partitions\" is missing or not a list"));
    list->count = json_array_size(items);
    list->entries = ARENA_NEW(arena, struct zk_admin_entry, list->count);
    for (size_t i = 0; valid && i < list->count; i++)
        valid = read_admin_entry(json_array_get(items, i), with_replicas, arena, &list->entries[i],
                                 problem);
    json_decref(node);
    if (!valid)
        list->count = 0;
    return valid;
}
