#include "zk/topic_nodes.h"

#include <stdio.h>

#include "zk/json.h"
#include "zk/paths.h"
#include "zk/types.h"

const char *zk_topic_path(struct arena *arena, struct slice topic)
{
    return arena_printf(arena, ZK_TOPICS "/%.*s", SLICE_ARGS(topic)).data;
}

const char *zk_partitions_path(struct arena *arena, struct slice topic)
{
    return arena_printf(arena, ZK_TOPICS "/%.*s/partitions", SLICE_ARGS(topic)).data;
}

const char *zk_partition_path(struct arena *arena, struct slice topic, int32_t index)
{
    return arena_printf(arena, ZK_TOPICS "/%.*s/partitions/%d", SLICE_ARGS(topic), index).data;
}

const char *zk_state_path(struct arena *arena, struct slice topic, int32_t index)
{
    return arena_printf(arena, ZK_TOPICS "/%.*s/partitions/%d/state", SLICE_ARGS(topic), index)
        .data;
}

static int64_t digits(int64_t number)
{
    int64_t count = 1;
    for (; number >= 10; number /= 10)
        count++;
    return count;
}

bool zk_topic_node_fits(int64_t partitions, int64_t replicas_each, int32_t max_broker_id)
{
    enum {
        PUNCTUATION_BYTES = 5,
        OTHER_BYTES = 64 * 1024 /* Paths, the topic's settings, and some room for moves. */
    };
    int64_t each =
        digits(partitions) + PUNCTUATION_BYTES + replicas_each * (digits(max_broker_id) + 1);
    return partitions <= (ZK_REQUEST_MAX_BYTES - OTHER_BYTES) / each;
}

struct index_text {
    char text[24];
};

static struct index_text index_text(size_t index)
{
    struct index_text key;
    snprintf(key.text, sizeof key.text, "%zu", index);
    return key;
}

struct slice zk_topic_node_encode(struct arena *arena, const struct zk_topic_node *node)
{
    json_t *replicas = json_object(), *adding = json_object(), *removing = json_object();
    for (size_t i = 0; i < node->partition_count; i++) {
        const struct assignment *assignment = &node->partitions[i];
        struct index_text key = index_text(i);
        json_object_set_new(replicas, key.text, zk_json_ids(assignment->replicas));
        if (assignment->adding.count)
            json_object_set_new(adding, key.text, zk_json_ids(assignment->adding));
        if (assignment->removing.count)
            json_object_set_new(removing, key.text, zk_json_ids(assignment->removing));
    }
    return zk_json_dump(arena, json_pack("{so ss so so si}", "partitions", replicas, "topic_id",
                                         uuid_format(node->id).text, "adding_replicas", adding,
                                         "removing_replicas", removing, "version", 3));
}

static bool read_move(const json_t *topic, const char *field, const char *key, struct arena *arena,
                      struct ids *ids, struct problem *problem)
{
    const json_t *moves = json_object_get(topic, field);
    return !json_object_get(moves, key) || zk_json_get_ids(moves, key, arena, ids, problem);
}

static bool read_assignment(const json_t *topic, const char *key, struct arena *arena,
                            struct assignment *assignment, struct problem *problem)
{
    const json_t *partitions = json_object_get(topic, "partitions");
    if (!zk_json_get_ids(partitions, key, arena, &assignment->replicas, problem) ||
        !read_move(topic, "adding_replicas", key, arena, &assignment->adding, problem) ||
        !read_move(topic, "removing_replicas", key, arena, &assignment->removing, problem))
        return false;
    if (!ids_cover(assignment->replicas, assignment->adding) ||
        !ids_cover(assignment->replicas, assignment->removing))
        return problem_set(problem, "partition %s moves a broker that is not a replica", key);
    if (assignment->replicas.count == assignment->removing.count ||
        assignment->replicas.count == assignment->adding.count)
        return problem_set(problem, "partition %s has no replicas", key);
    return true;
}

static bool read_topic(const json_t *topic, struct arena *arena, struct zk_topic_node *node,
                       struct problem *problem)
{
    const json_t *id = json_object_get(topic, "topic_id");
    if (id && !uuid_parse(slice_from(json_string_value(id)), &node->id))
        return problem_set(problem, "\"topic_id\" is not 22 characters of base64url");
    node->partition_count = json_object_size(json_object_get(topic, "partitions"));
    if (!node->partition_count)
        return problem_set(problem, "\"partitions\" is missing, empty or not an object");
    node->partitions = ARENA_NEW(arena, struct assignment, node->partition_count);
    for (size_t i = 0; i < node->partition_count; i++) {
        if (!read_assignment(topic, index_text(i).text, arena, &node->partitions[i], problem))
            return false;
    }
    return true;
}

bool zk_topic_node_decode(struct arena *arena, struct slice json, struct zk_topic_node *node,
                          struct problem *problem)
{
    *node = (struct zk_topic_node){0};
    json_t *topic = zk_json_parse(json, problem);
    bool valid = topic && read_topic(topic, arena, node, problem);
    json_decref(topic);
    return valid;
}

struct slice zk_state_node_encode(struct arena *arena, const struct zk_state_node *node)
{
    return zk_json_dump(arena, json_pack("{si si si so* si so}", "controller_epoch",
                                         node->controller_epoch, "leader", node->leader, "version",
                                         1, "leader_recovery_state",
                                         node->recovering ? json_integer(1) : NULL, "leader_epoch",
                                         node->leader_epoch, "isr", zk_json_ids(node->isr)));
}

bool zk_state_node_decode(struct arena *arena, struct slice json, struct zk_state_node *node,
                          struct problem *problem)
{
    json_t *state = zk_json_parse(json, problem);
    bool valid = state && zk_json_get_int32(state, "leader", &node->leader, problem) &&
                 zk_json_get_int32(state, "leader_epoch", &node->leader_epoch, problem) &&
                 zk_json_get_int32(state, "controller_epoch", &node->controller_epoch, problem) &&
                 zk_json_get_ids(state, "isr", arena, &node->isr, problem);
    node->recovering = json_integer_value(json_object_get(state, "leader_recovery_state")) == 1;
    json_decref(state);
    if (valid && (node->leader < -1 || node->leader_epoch < 0 || node->leader_epoch == INT32_MAX))
        return problem_set(problem, "\"leader\" or \"leader_epoch\" is out of range");
    return valid;
}
