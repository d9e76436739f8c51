/* AlterConfigs replaces all of a resource's settings, and IncrementalAlterConfigs edits them. Each
 * resource succeeds or fails by itself. */
#include "api/config_resource.h"
#include "api/handlers.h"
#include "cluster/config_writer.h"

struct alteration {
    struct request *request;
    bool validate_only;
    size_t pending;
};

/* One resource of either API, and where its answer goes. */
struct change {
    struct alteration *alteration;
    struct config_resource resource;
    struct config_edits edits;
    bool repeated;
    struct config_write write;
    int16_t *error_code;
    struct slice *error_message;
};

static void release(struct alteration *alteration)
{
    if (--alteration->pending == 0)
        request_reply(alteration->request);
}

static void answer(void *arg, enum kafka_error error, const char *message)
{
    struct change *change = arg;
    *change->error_code = (int16_t)error;
    *change->error_message = arena_copy(&change->alteration->request->arena, slice_from(message));
    release(change->alteration);
}

static enum kafka_error check(struct request *request, struct change *change,
                              struct problem *problem)
{
    enum kafka_error error =
        config_resource_authorize(request, &change->resource, ACL_ALTER_CONFIGS, problem);
    if (error)
        return error;
    if (change->repeated) {
        problem_set(problem, "Each resource must appear at most once.");
        return KAFKA_INVALID_REQUEST;
    }
    error = config_edits_check(change->edits, problem);
    if (!error)
        error = config_resource_find(request, &change->resource, problem);
    /* Kafka calls a name invalid only when asked to describe it. */
    if (error == KAFKA_INVALID_TOPIC_EXCEPTION)
        return change->resource.name.len ? KAFKA_UNKNOWN_TOPIC_OR_PARTITION : KAFKA_INVALID_REQUEST;
    return error;
}

static void start(struct change *change)
{
    const struct alteration *alteration = change->alteration;
    struct broker *broker = alteration->request->broker;
    const struct config_resource *resource = &change->resource;
    struct problem problem;
    enum kafka_error error = check(alteration->request, change, &problem);
    if (!error && resource->type == RESOURCE_BROKER_LOGGER)
        error = logger_edit(broker, change->edits, alteration->validate_only, &problem);
    if (error || !resource->path) {
        answer(change, error, error ? problem.text : NULL);
        return;
    }
    change->write = (struct config_write){
        .live = broker->live_config,
        .config = broker->config,
        .path = resource->path,
        .topic = resource->type == RESOURCE_TOPIC ? resource->name : SLICE_NULL,
        .layer = resource->layer,
        .keyring = broker->net.keyring,
        .edits = change->edits,
        .validate_only = alteration->validate_only,
        .done = answer,
        .arg = change,
    };
    config_write_start(&change->write);
}

static void mark_repeats(struct request *request, struct change *changes, size_t count)
{
    struct map seen = {0};
    for (size_t i = 0; i < count; i++) {
        struct slice key = config_resource_key(request, &changes[i].resource);
        struct change *earlier = map_get(&seen, key);
        if (earlier)
            earlier->repeated = changes[i].repeated = true;
        else
            map_add(&seen, key, &changes[i]);
    }
    map_free(&seen);
}

static void alter(struct request *request, struct change *changes, size_t count, bool validate_only)
{
    struct alteration *alteration = ARENA_NEW(&request->arena, struct alteration, 1);
    *alteration = (struct alteration){request, validate_only, count + 1};
    mark_repeats(request, changes, count);
    for (size_t i = 0; i < count; i++) {
        changes[i].alteration = alteration;
        start(&changes[i]);
    }
    release(alteration);
}

/* The two APIs' answers have the same fields, in structs of different types. */
#define CHANGE_OF(asked, result, items, replace)                                           \
    ((result)->resource_type = (asked)->resource_type,                                     \
     (result)->resource_name = (asked)->resource_name,                                     \
     (struct change){.resource = {(asked)->resource_type, .name = (asked)->resource_name}, \
                     .edits = {items, (size_t)(asked)->configs_count, replace},            \
                     .error_code = &(result)->error_code,                                  \
                     .error_message = &(result)->error_message})

void handle_alter_configs(UNUSED struct broker *broker, struct request *request)
{
    const struct alter_configs_request *in = request->body;
    struct alter_configs_response *out = request->response;
    struct arena *arena = &request->arena;
    struct change *changes = ARENA_NEW(arena, struct change, in->resources_count);
    WIRE_ARRAY(arena, out, responses, alter_configs_response_resource, in->resources_count);
    WIRE_EACH (asked, in, resources) {
        struct config_edit *edits = ARENA_NEW(arena, struct config_edit, asked->configs_count);
        WIRE_EACH (edit, asked, configs)
            edits[edit - asked->configs] = (struct config_edit){edit->name, edit->value, EDIT_SET};
        ptrdiff_t at = asked - in->resources;
        changes[at] = CHANGE_OF(asked, &out->responses[at], edits, true);
    }
    alter(request, changes, (size_t)in->resources_count, in->validate_only);
}

void handle_incremental_alter_configs(UNUSED struct broker *broker, struct request *request)
{
    const struct incremental_alter_configs_request *in = request->body;
    struct incremental_alter_configs_response *out = request->response;
    struct arena *arena = &request->arena;
    struct change *changes = ARENA_NEW(arena, struct change, in->resources_count);
    WIRE_ARRAY(arena, out, responses, incremental_alter_configs_response_resource,
               in->resources_count);
    WIRE_EACH (asked, in, resources) {
        struct config_edit *edits = ARENA_NEW(arena, struct config_edit, asked->configs_count);
        WIRE_EACH (edit, asked, configs)
            edits[edit - asked->configs] =
                (struct config_edit){edit->name, edit->value, edit->config_operation};
        ptrdiff_t at = asked - in->resources;
        changes[at] = CHANGE_OF(asked, &out->responses[at], edits, false);
    }
    alter(request, changes, (size_t)in->resources_count, in->validate_only);
}
