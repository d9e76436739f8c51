/* DescribeClientQuotas lists the users and client ids that match a filter. */
#include "api/handlers.h"
#include "api/quota_entity.h"
#include "cluster/client_configs.h"
#include "cluster/live_config.h"
#include "config/quota_keys.h"
#include "config/setting.h"

enum match_type {
    MATCH_NAME,
    MATCH_DEFAULT,
    MATCH_ANY,
};

typedef struct describe_client_quotas_request_component component;

struct filter {
    struct request *request;
    const component *by_type[ENTITY_TYPES]; /* NULL for a type that it does not mention. */
    bool strict;
};

static enum kafka_error refuse(struct problem *problem, const component *asked, const char *why)
{
    problem_set(problem, "The filter on \"%.*s\" %s.", SLICE_ARGS(asked->entity_type), why);
    return KAFKA_INVALID_REQUEST;
}

static enum kafka_error read_filter(struct filter *filter, struct problem *problem)
{
    const struct describe_client_quotas_request *in = filter->request->body;
    WIRE_EACH (asked, in, components) {
        enum entity_type type = entity_type_of(asked->entity_type);
        if (type == ENTITY_TYPES) {
            refuse(problem, asked, "has an unknown type; use user or client-id");
            return asked->entity_type.len ? KAFKA_UNSUPPORTED_VERSION : KAFKA_INVALID_REQUEST;
        }
        if (filter->by_type[type])
            return refuse(problem, asked, "is given twice");
        if (asked->match_type < MATCH_NAME || asked->match_type > MATCH_ANY ||
            (asked->match_type == MATCH_NAME && !asked->match.data))
            return refuse(problem, asked, "must match a name, the default, or any");
        filter->by_type[type] = asked;
    }
    if (filter->by_type[ENTITY_IP] && in->components_count > 1)
        return refuse(problem, filter->by_type[ENTITY_IP], "cannot be combined with another");
    filter->strict = in->strict;
    return KAFKA_NONE;
}

static bool matches(const struct filter *filter, enum entity_type type, struct slice name)
{
    const component *asked = filter->by_type[type];
    if (!asked)
        return !name.data || !filter->strict;
    if (asked->match_type == MATCH_NAME)
        return name.len && slice_equal(name, asked->match);
    return name.data && (asked->match_type == MATCH_ANY || name.len == 0);
}

static void add_name(struct describe_client_quotas_response_entry *entry, enum entity_type type,
                     struct slice name)
{
    if (name.data)
        entry->entity[entry->entity_count++] = (struct describe_client_quotas_response_entity){
            slice_from(entity_type_name(type)), name.len ? name : SLICE_NULL};
}

/* False if it has no quota. Its other settings are credentials. */
static bool describe(struct arena *arena, const struct client_config *config,
                     struct describe_client_quotas_response_entry *entry)
{
    *entry = (struct describe_client_quotas_response_entry){
        .entity = ARENA_NEW(arena, struct describe_client_quotas_response_entity, ENTITY_TYPES),
        .values = ARENA_NEW(arena, struct describe_client_quotas_response_value,
                            config->settings.entries.count)};
    add_name(entry, ENTITY_USER, config->entity.user);
    add_name(entry, ENTITY_CLIENT_ID, config->entity.client_id);
    VEC_EACH (setting, &config->settings.entries) {
        struct describe_client_quotas_response_value *next = &entry->values[entry->values_count];
        next->key = slice_from(setting->name);
        if (quota_key_is_kafkas(next->key) &&
            setting_parse_double(slice_from(setting->value), &next->value))
            entry->values_count++;
    }
    return entry->values_count > 0;
}

static void reply(void *arg)
{
    const struct filter *filter = arg;
    struct request *request = filter->request;
    struct describe_client_quotas_response *out = request->response;
    const struct map *all = &live_config_clients(request->broker->live_config)->by_path;
    out->entries =
        ARENA_NEW(&request->arena, struct describe_client_quotas_response_entry, all->count);
    MAP_EACH (config, all, struct client_config)
        if (matches(filter, ENTITY_USER, config->entity.user) &&
            matches(filter, ENTITY_CLIENT_ID, config->entity.client_id) &&
            matches(filter, ENTITY_IP, SLICE_NULL) &&
            describe(&request->arena, config, &out->entries[out->entries_count]))
            out->entries_count++;
    request_reply(request);
}

void handle_describe_client_quotas(struct broker *broker, struct request *request)
{
    struct describe_client_quotas_response *out = request->response;
    struct filter *filter = ARENA_NEW(&request->arena, struct filter, 1);
    filter->request = request;
    struct problem problem;
    out->error_code = (int16_t)read_filter(filter, &problem);
    if (out->error_code) {
        out->error_message = arena_copy(&request->arena, slice_from(problem.text));
        out->entries_count = -1;
        request_reply(request);
    } else if (live_config_connected(broker->live_config)) {
        live_config_reread_clients(broker->live_config, reply, filter);
    } else {
        reply(filter);
    }
}
