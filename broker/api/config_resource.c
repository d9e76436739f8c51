#include "api/config_resource.h"

#include "config/topic_name.h"
#include "zk/configs.h"

static enum kafka_error find_topic(struct request *request, struct config_resource *resource,
                                   struct problem *problem)
{
    if (!topic_name_check(resource->name, problem))
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    if (!metadata_topic(&request->broker->metadata, resource->name)) {
        problem_set(problem, "Topic '%.*s' does not exist.", SLICE_ARGS(resource->name));
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    }
    resource->path = zk_topic_config_path(&request->arena, resource->name);
    return KAFKA_NONE;
}

static bool names_this_broker(const struct broker *broker, struct slice name,
                              struct problem *problem)
{
    int32_t id;
    if (!slice_to_i32(name, &id))
        return problem_set(problem, "A broker is named by its id, not '%.*s'.", SLICE_ARGS(name));
    return id == broker->config->broker_id ||
           problem_set(problem, "This is broker %d. Send the request to broker %d itself.",
                       broker->config->broker_id, id);
}

enum kafka_error config_resource_authorize(const struct request *request,
                                           const struct config_resource *resource,
                                           enum acl_operation operation, struct problem *problem)
{
    enum kafka_error error =
        resource->type == RESOURCE_TOPIC
            ? asker_need(&request->asker, operation, ACL_TOPIC, resource->name)
            : asker_need(&request->asker, operation, ACL_CLUSTER, SLICE(ACL_CLUSTER_NAME));
    if (error)
        problem_set(problem, ACL_DENIED_TEXT);
    return error;
}

enum kafka_error config_resource_find(struct request *request, struct config_resource *resource,
                                      struct problem *problem)
{
    const struct broker *broker = request->broker;
    if (resource->type == RESOURCE_TOPIC)
        return find_topic(request, resource, problem);
    if (resource->type != RESOURCE_BROKER && resource->type != RESOURCE_BROKER_LOGGER) {
        problem_set(problem, "Resource type %d has no settings. Name a topic or a broker.",
                    resource->type);
        return KAFKA_INVALID_REQUEST;
    }
    if (resource->type == RESOURCE_BROKER && resource->name.len == 0) {
        resource->layer = LAYER_CLUSTER;
        resource->path = ZK_CLUSTER_CONFIG;
        return KAFKA_NONE;
    }
    if (!names_this_broker(broker, resource->name, problem))
        return KAFKA_INVALID_REQUEST;
    resource->layer = LAYER_BROKER;
    if (resource->type == RESOURCE_BROKER)
        resource->path = zk_broker_config_path(&request->arena, broker->config->broker_id);
    return KAFKA_NONE;
}

struct slice config_resource_key(struct request *request, const struct config_resource *resource)
{
    return arena_printf(&request->arena, "%d %.*s", resource->type, SLICE_ARGS(resource->name));
}

static const struct {
    const char *name;
    enum note_level level;
} levels[] = {
    [NOTE_DEBUG] = {"DEBUG", NOTE_DEBUG},
    [NOTE_INFO] = {"INFO", NOTE_INFO},
    [NOTE_WARN] = {"WARN", NOTE_WARN},
    [NOTE_ERROR] = {"ERROR", NOTE_ERROR},
    {"TRACE", NOTE_DEBUG},
    {"FATAL", NOTE_ERROR},
};

const char *logger_level(const struct os *os)
{
    return levels[os->note_level].name;
}

enum kafka_error logger_edit(struct broker *broker, struct config_edits edits, bool validate_only,
                             struct problem *problem)
{
    if (edits.count == 0 && !edits.replace_all)
        return KAFKA_NONE;
    const struct config_edit *edit = edits.items;
    if (edits.replace_all || edit->operation != EDIT_SET) {
        problem_set(problem, "A log level can only be set, and only by IncrementalAlterConfigs.");
        return KAFKA_INVALID_REQUEST;
    }
    if (edits.count > 1 || !slice_is(edit->name, ROOT_LOGGER)) {
        problem_set(problem, "The only logger is " ROOT_LOGGER ".");
        return KAFKA_INVALID_CONFIG;
    }
    for (size_t i = 0; i < COUNT_OF(levels); i++) {
        if (!slice_is(edit->value, levels[i].name))
            continue;
        if (!validate_only)
            broker->os->note_level = levels[i].level;
        return KAFKA_NONE;
    }
    problem_set(problem, "A log level is DEBUG, INFO, WARN or ERROR, not '%.*s'.",
                SLICE_ARGS(edit->value));
    return KAFKA_INVALID_CONFIG;
}
