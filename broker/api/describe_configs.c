/* DescribeConfigs reads the znodes afresh, so it shows a change that another broker has just made.
 * While ZooKeeper is out of reach it shows what this broker is using. */
#include "api/config_resource.h"
#include "api/handlers.h"
#include "cluster/live_config.h"
#include "config/describe.h"

enum {
    /* A few bytes ask for a long answer, so naming a resource again and again has a limit. */
    MOST_REPEATS = 100,
};

struct inquiry {
    struct request *request;
    struct config_resource *resources;
    struct config_descriptions topic_defaults; /* Made for the first topic. */
};

/* A script can store a longer value than the protocol can carry. */
static struct slice wire_text(const char *text)
{
    struct slice slice = slice_from(text);
    return slice.len > INT16_MAX ? SLICE_NULL : slice;
}

static void write_entry(struct request *request, const struct config_description *described,
                        struct describe_configs_response_config *entry)
{
    const struct describe_configs_request *in = request->body;
    *entry = (struct describe_configs_response_config){
        .name = slice_from(described->name),
        .value = wire_text(described->value),
        .read_only = described->read_only,
        .is_default = described->source == CONFIG_FROM_DEFAULT,
        .config_source = (int8_t)described->source,
        .is_sensitive = described->sensitive,
        .config_type = described->type,
        .documentation = in->include_documentation ? slice_from(described->doc) : SLICE_NULL,
    };
    if (!in->include_synonyms)
        return;
    WIRE_ARRAY(&request->arena, entry, synonyms, describe_configs_response_synonym,
               described->synonym_count);
    for (size_t i = 0; i < described->synonym_count; i++) {
        const struct config_synonym *synonym = &described->synonyms[i];
        entry->synonyms[i] = (struct describe_configs_response_synonym){
            slice_from(synonym->name), wire_text(synonym->value), (int8_t)synonym->source};
    }
}

static void write_entries(struct request *request, struct config_descriptions list,
                          const struct describe_configs_request_resource *asked,
                          struct describe_configs_response_result *result)
{
    struct map wanted = {0};
    WIRE_EACH (key, asked, configuration_keys) {
        if (!map_get(&wanted, *key))
            map_add(&wanted, *key, key);
    }
    result->configs = ARENA_NEW(&request->arena, struct describe_configs_response_config,
                                wanted.count ? min_size(wanted.count, list.count) : list.count);
    for (size_t i = 0; i < list.count; i++) {
        if (wanted.count == 0 || map_get(&wanted, slice_from(list.items[i].name)))
            write_entry(request, &list.items[i], &result->configs[result->configs_count++]);
    }
    map_free(&wanted);
}

static struct config_descriptions describe_logger(struct request *request)
{
    struct config_description *root = ARENA_NEW(&request->arena, struct config_description, 1);
    *root = (struct config_description){.name = ROOT_LOGGER,
                                        .value = logger_level(request->broker->os),
                                        .source = CONFIG_FROM_LOGGER};
    return (struct config_descriptions){root, 1};
}

static struct config_descriptions describe(struct inquiry *inquiry,
                                           const struct config_resource *resource)
{
    struct request *request = inquiry->request;
    const struct broker_config *config = request->broker->config;
    if (resource->type == RESOURCE_BROKER_LOGGER)
        return describe_logger(request);
    if (resource->type == RESOURCE_BROKER)
        return resource->layer == LAYER_CLUSTER ? config_describe_cluster(config, &request->arena)
                                                : config_describe_broker(config, &request->arena);
    if (!inquiry->topic_defaults.items)
        inquiry->topic_defaults = config_describe_topic_defaults(config, &request->arena);
    const struct overrides *own = live_config_own(request->broker->live_config, resource->name);
    return own ? config_describe_over(inquiry->topic_defaults, own, &request->arena)
               : inquiry->topic_defaults;
}

static bool is_unknown(const struct broker *broker, const struct config_resource *resource)
{
    return resource->type == RESOURCE_TOPIC && !live_config_connected(broker->live_config) &&
           !live_config_own(broker->live_config, resource->name);
}

static void reply(void *arg)
{
    struct inquiry *inquiry = arg;
    struct request *request = inquiry->request;
    const struct describe_configs_request *in = request->body;
    struct describe_configs_response *out = request->response;
    for (int32_t i = 0; i < in->resources_count && !arena_is_full(&request->arena); i++) {
        struct describe_configs_response_result *result = &out->results[i];
        if (result->error_code)
            continue;
        if (is_unknown(request->broker, &inquiry->resources[i])) {
            result->error_code = KAFKA_REQUEST_TIMED_OUT;
            result->error_message = SLICE("The broker cannot read ZooKeeper now; try again.");
            continue;
        }
        write_entries(request, describe(inquiry, &inquiry->resources[i]), &in->resources[i],
                      result);
    }
    request_reply(request);
}

static enum kafka_error admit(struct request *request, struct config_resource *resource,
                              struct map *seen, size_t *repeats, struct problem *problem)
{
    enum kafka_error error =
        config_resource_authorize(request, resource, ACL_DESCRIBE_CONFIGS, problem);
    if (!error)
        error = config_resource_find(request, resource, problem);
    if (error)
        return error;
    struct slice key = slice_from(resource->path ? resource->path : ROOT_LOGGER);
    if (!map_get(seen, key)) {
        map_add(seen, key, resource);
    } else if (++*repeats > MOST_REPEATS) {
        problem_set(problem, "Too many resources are repeated. Name each once.");
        return KAFKA_INVALID_REQUEST;
    }
    return KAFKA_NONE;
}

void handle_describe_configs(struct broker *broker, struct request *request)
{
    const struct describe_configs_request *in = request->body;
    struct describe_configs_response *out = request->response;
    struct arena *arena = &request->arena;
    struct inquiry *inquiry = ARENA_NEW(arena, struct inquiry, 1);
    inquiry->request = request;
    inquiry->resources = ARENA_NEW(arena, struct config_resource, in->resources_count);
    WIRE_ARRAY(arena, out, results, describe_configs_response_result, in->resources_count);

    const char **paths = ARENA_NEW(arena, const char *, in->resources_count);
    size_t path_count = 0;
    size_t repeats = 0;
    struct map seen = {0};
    for (int32_t i = 0; i < in->resources_count; i++) {
        struct config_resource *resource = &inquiry->resources[i];
        struct describe_configs_response_result *result = &out->results[i];
        resource->type = result->resource_type = in->resources[i].resource_type;
        resource->name = result->resource_name = in->resources[i].resource_name;
        struct problem problem;
        result->error_code = (int16_t)admit(request, resource, &seen, &repeats, &problem);
        if (result->error_code)
            result->error_message = arena_copy(arena, slice_from(problem.text));
        else if (resource->path)
            paths[path_count++] = resource->path;
    }
    map_free(&seen);

    if (path_count > 0 && live_config_connected(broker->live_config))
        live_config_reread(broker->live_config, paths, path_count, reply, inquiry);
    else
        reply(inquiry);
}
