#include "api/handlers.h"
#include "cluster/topic_creator.h"
#include "config/config.h"
#include "config/topic_name.h"
#include "group/placement.h"

enum {
    FIRST_VERSION_WITH_KEYS = 4,
    FIRST_VERSION_WITH_SHARES = 6,
};

enum key_type {
    KEY_OF_GROUP,
    KEY_OF_TRANSACTION,
    KEY_OF_SHARE,
};

static struct find_coordinator_response_coordinator refusal(enum kafka_error error,
                                                            struct slice message)
{
    return (struct find_coordinator_response_coordinator){
        .node_id = NO_BROKER, .port = -1, .error_code = error, .error_message = message};
}

static struct find_coordinator_response_coordinator create_topic(struct request *request,
                                                                 const char *topic)
{
    enum kafka_error error =
        topic_creator_auto_create(request->broker->topic_creator, slice_from(topic));
    const char *setting = strcmp(topic, OFFSETS_TOPIC) == 0
                              ? "offsets.topic.replication.factor"
                              : "transaction.state.log.replication.factor";
    return refusal(KAFKA_COORDINATOR_NOT_AVAILABLE,
                   error == KAFKA_INVALID_REPLICATION_FACTOR
                       ? arena_printf(&request->arena,
                                      "%s cannot be created yet. Start more brokers, or lower %s.",
                                      topic, setting)
                       : arena_printf(&request->arena, "%s is being created. Try again.", topic));
}

static struct find_coordinator_response_coordinator
find_in_topic(struct request *request, const char *topic_name, struct slice key)
{
    struct broker *broker = request->broker;
    struct placement place = placement_of(&broker->metadata, topic_name, key);
    if (place.index < 0)
        return create_topic(request, topic_name);

    const struct broker_address *address =
        metadata_address(&broker->metadata, place.leader, request->listener->name);
    if (!address)
        return refusal(KAFKA_COORDINATOR_NOT_AVAILABLE,
                       arena_printf(&request->arena,
                                    "%s-%d has no leader on this listener. Try again.", topic_name,
                                    place.index));
    return (struct find_coordinator_response_coordinator){
        .node_id = place.leader,
        .host = slice_from(address->host),
        .port = address->port,
        .error_message = request->version < FIRST_VERSION_WITH_KEYS ? SLICE("NONE") : SLICE(""),
    };
}

static struct find_coordinator_response_coordinator find(struct request *request, struct slice key)
{
    const struct find_coordinator_request *in = request->body;
    if (in->key_type == KEY_OF_GROUP)
        return asker_may(&request->asker, ACL_DESCRIBE, ACL_GROUP, key)
                   ? find_in_topic(request, OFFSETS_TOPIC, key)
                   : refusal(KAFKA_GROUP_AUTHORIZATION_FAILED, SLICE(ACL_DENIED_TEXT));
    if (in->key_type == KEY_OF_TRANSACTION)
        return asker_may(&request->asker, ACL_DESCRIBE, ACL_TRANSACTIONAL_ID, key)
                   ? find_in_topic(request, TRANSACTION_TOPIC, key)
                   : refusal(KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED, SLICE(ACL_DENIED_TEXT));
    if (in->key_type == KEY_OF_SHARE && request->version >= FIRST_VERSION_WITH_SHARES)
        return refusal(KAFKA_COORDINATOR_NOT_AVAILABLE,
                       SLICE("This broker has no share groups. Use a consumer group."));
    return refusal(KAFKA_INVALID_REQUEST,
                   SLICE("The key type is unknown. Use 0 for a group, or 1 for a transaction."));
}

void handle_find_coordinator(UNUSED struct broker *broker, struct request *request)
{
    const struct find_coordinator_request *in = request->body;
    struct find_coordinator_response *out = request->response;
    if (request->version < FIRST_VERSION_WITH_KEYS) {
        struct find_coordinator_response_coordinator found = find(request, in->key);
        out->error_code = found.error_code;
        out->error_message = found.error_message;
        out->node_id = found.node_id;
        out->host = found.host;
        out->port = found.port;
    } else {
        struct find_coordinator_response_coordinator *found =
            WIRE_ARRAY(&request->arena, out, coordinators, find_coordinator_response_coordinator,
                       in->coordinator_keys_count);
        WIRE_EACH (key, in, coordinator_keys) {
            *found = find(request, *key);
            found++->key = *key;
        }
    }
    request_reply(request);
}
