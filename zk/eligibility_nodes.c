#include "zk/eligibility_nodes.h"

#include "zk/json.h"
#include "zk/paths.h"

const char *zk_eligible_path(struct arena *arena, struct slice topic, int32_t index)
{
    return arena_printf(arena, ZK_ELIGIBLE "/%.*s-%d", SLICE_ARGS(topic), index).data;
}

struct slice zk_eligible_node_encode(struct arena *arena, const struct zk_eligible_node *node)
{
    return zk_json_dump(arena, json_pack("{si so so}", "version", 1, "eligible",
                                         zk_json_ids(node->eligible), "doubted",
                                         zk_json_ids(node->doubted)));
}

bool zk_eligible_node_decode(struct arena *arena, struct slice json, struct zk_eligible_node *node,
                             struct problem *problem)
{
    json_t *object = zk_json_parse(json, problem);
    bool valid = object && zk_json_get_ids(object, "eligible", arena, &node->eligible, problem) &&
                 zk_json_get_ids(object, "doubted", arena, &node->doubted, problem);
    json_decref(object);
    return valid;
}

struct slice zk_log_ends_node_encode(struct arena *arena, const struct zk_log_ends_node *node)
{
    json_t *logs = json_array();
    for (const struct zk_log_end *log = node->logs; log < node->logs + node->count; log++)
        json_array_append_new(logs, json_pack("{ss si si si sI}", "topic_id",
                                              uuid_format(log->topic_id).text, "partition",
                                              log->index, "leader_epoch", log->leader_epoch,
                                              "last_epoch", log->last_epoch, "end_offset",
                                              (json_int_t)log->end_offset));
    return zk_json_dump(arena,
                        json_pack("{si si sI so}", "version", 1, "broker", node->broker_id,
                                  "broker_epoch", (json_int_t)node->broker_epoch, "logs", logs));
}

static bool read_log_end(const json_t *item, struct zk_log_end *log, struct problem *problem)
{
    const char *topic_id;
    return zk_json_get_string(item, "topic_id", &topic_id, problem) &&
           (uuid_parse(slice_from(topic_id), &log->topic_id) ||
            problem_set(problem, "\"topic_id\" is not a topic's id")) &&
           zk_json_get_int32(item, "partition", &log->index, problem) &&
           zk_json_get_int32(item, "leader_epoch", &log->leader_epoch, problem) &&
           zk_json_get_int32(item, "last_epoch", &log->last_epoch, problem) &&
           zk_json_get_int64(item, "end_offset", &log->end_offset, problem);
}

bool zk_log_ends_node_decode(struct arena *arena, struct slice json, struct zk_log_ends_node *node,
                             struct problem *problem)
{
    json_t *object = zk_json_parse(json, problem);
    bool valid = object && zk_json_get_int32(object, "broker", &node->broker_id, problem) &&
                 zk_json_get_int64(object, "broker_epoch", &node->broker_epoch, problem);
    const json_t *logs = json_object_get(object, "logs");
    node->count = json_array_size(logs);
    node->logs = ARENA_NEW(arena, struct zk_log_end, node->count);
    for (size_t i = 0; valid && i < node->count; i++)
        valid = read_log_end(json_array_get(logs, i), &node->logs[i], problem);
    json_decref(object);
    return valid;
}
