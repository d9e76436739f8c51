/* AlterClientQuotas sets and removes quotas. Each entity succeeds or fails by itself, and they take
 * turns, so that a later entry for the same one wins. */
#include "api/handlers.h"
#include "api/quota_entity.h"
#include "cluster/config_writer.h"
#include "config/quota_keys.h"
#include "zk/client_nodes.h"

enum {
    LONGEST_NAME_BYTES = 4096 /* Encoded, a longer one could outgrow a request to ZooKeeper. */
};

struct alteration {
    struct request *request;
    int32_t next; /* The entry under way. */
    struct config_write write;
    bool is_starting; /* So that a write that ends at once does not recurse. */
};

static bool read_entity(const struct alter_client_quotas_request_entry *entry,
                        struct client_entity *entity, struct problem *problem)
{
    *entity = (struct client_entity){0};
    WIRE_EACH (part, entry, entity) {
        enum entity_type type = entity_type_of(part->entity_type);
        struct slice name = part->entity_name;
        if (type == ENTITY_IP)
            return problem_set(problem, "This broker has no quotas by address. Use "
                                        "max.connection.creation.rate and max.connections.per.ip.");
        if (type == ENTITY_TYPES)
            return problem_set(problem, "There is no entity type \"%.*s\". Use user or client-id.",
                               SLICE_ARGS(part->entity_type));
        if (name.data && (name.len == 0 || name.len > LONGEST_NAME_BYTES))
            return problem_set(problem, "A %s must have 1 to %d bytes, or be null for the default.",
                               entity_type_name(type), LONGEST_NAME_BYTES);
        *(type == ENTITY_USER ? &entity->user : &entity->client_id) = name.data ? name : SLICE("");
    }
    return entry->entity_count > 0 || problem_set(problem, "Name a user, a client-id, or both.");
}

static enum kafka_error edit(void *arg, struct overrides *settings, struct problem *problem)
{
    const struct alteration *alteration = arg;
    const struct alter_client_quotas_request *in = alteration->request->body;
    WIRE_EACH (op, &in->entries[alteration->next], ops) {
        if (!op->remove && !quota_set(settings, op->key, op->value, problem))
            return KAFKA_INVALID_REQUEST;
        /* The same znode holds credentials, which are not for this request to remove. */
        if (op->remove && quota_key_is_kafkas(op->key))
            overrides_remove(settings, op->key);
    }
    return KAFKA_NONE;
}

static void go_on(struct alteration *alteration);

static void answer(void *arg, enum kafka_error error, const char *message)
{
    struct alteration *alteration = arg;
    struct alter_client_quotas_response *out = alteration->request->response;
    struct alter_client_quotas_response_entry *result = &out->entries[alteration->next++];
    result->error_code = (int16_t)error;
    result->error_message = arena_copy(&alteration->request->arena, slice_from(message));
    if (!alteration->is_starting)
        go_on(alteration);
}

static void start_entry(struct alteration *alteration)
{
    struct request *request = alteration->request;
    const struct alter_client_quotas_request *in = request->body;
    struct client_entity entity;
    struct problem problem;
    if (!read_entity(&in->entries[alteration->next], &entity, &problem)) {
        answer(alteration, KAFKA_INVALID_REQUEST, problem.text);
        return;
    }
    alteration->write = (struct config_write){
        .live = request->broker->live_config,
        .path = zk_client_config_path(&request->arena, entity),
        .edit = edit,
        .validate_only = in->validate_only,
        .done = answer,
        .arg = alteration,
    };
    config_write_start(&alteration->write);
}

static void go_on(struct alteration *alteration)
{
    const struct alter_client_quotas_request *in = alteration->request->body;
    while (alteration->next < in->entries_count) {
        int32_t started = alteration->next;
        alteration->is_starting = true;
        start_entry(alteration);
        alteration->is_starting = false;
        if (alteration->next == started)
            return;
    }
    request_reply(alteration->request);
}

static void echo_entities(struct request *request)
{
    const struct alter_client_quotas_request *in = request->body;
    struct alter_client_quotas_response *out = request->response;
    WIRE_ARRAY(&request->arena, out, entries, alter_client_quotas_response_entry,
               in->entries_count);
    WIRE_EACH (entry, in, entries) {
        struct alter_client_quotas_response_entity *echo =
            WIRE_ARRAY(&request->arena, &out->entries[entry - in->entries], entity,
                       alter_client_quotas_response_entity, entry->entity_count);
        WIRE_EACH (part, entry, entity)
            *echo++ =
                (struct alter_client_quotas_response_entity){part->entity_type, part->entity_name};
    }
}

void handle_alter_client_quotas(UNUSED struct broker *broker, struct request *request)
{
    struct alteration *alteration = ARENA_NEW(&request->arena, struct alteration, 1);
    alteration->request = request;
    echo_entities(request);
    go_on(alteration);
}
