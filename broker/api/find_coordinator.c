#include "api/handlers.h"
#include "cluster/topic_creator.h"
#include "config/config.h"
#include "config/topic_name.h"
#include "group/java_text.h"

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

static struct find_coordinator_response_coordinator create_offsets_topic(struct broker *broker)
{
    enum kafka_error error = topic_creator_auto_create(broker->topic_creator, SLICE(OFFSETS_TOPIC));
    return refusal(KAFKA_COORDINATOR_NOT_AVAILABLE,
                   error == KAFKA_INVALID_REPLICATION_FACTOR
                       ? SLICE(OFFSETS_TOPIC " cannot be created yet. Start more brokers, or "
                                             "lower offsets.topic.replication.factor.")
                       : SLICE(OFFSETS_TOPIC " is being created. Try again."));
}

static struct find_coordinator_response_coordinator
find_for_group(struct broker *broker, const struct request *request, struct slice group_id)
{
    const struct topic_metadata *topic = metadata_topic(&broker->metadata, SLICE(OFFSETS_TOPIC));
    if (!topic || !topic->partitions.count)
        return create_offsets_topic(broker);

    int32_t index = java_partition_for(group_id, (int32_t)topic->partitions.count);
    const struct partition_metadata *partition = topic->partitions.items[index];
    const struct broker_address *address =
        partition ? metadata_address(&broker->metadata, partition->leader, request->listener->name)
                  : NULL;
    if (!address)
        return refusal(KAFKA_COORDINATOR_NOT_AVAILABLE,
                       SLICE("The group's partition of " OFFSETS_TOPIC
                             " has no leader on this listener. Try again."));
    return (struct find_coordinator_response_coordinator){
        .node_id = partition->leader,
        .host = slice_from(address->host),
        .port = address->port,
        .error_message = request->version < FIRST_VERSION_WITH_KEYS ? SLICE("NONE") : SLICE(""),
    };
}

static struct find_coordinator_response_coordinator
find(struct broker *broker, const struct request *request, struct slice key)
{
    const struct find_coordinator_request *in = request->body;
    if (in->key_type == KEY_OF_GROUP)
        return find_for_group(broker, request, key);
    if (in->key_type == KEY_OF_TRANSACTION)
        return refusal(KAFKA_UNSUPPORTED_VERSION,
                       SLICE("This broker has no transactions. Unset transactional.id."));
    if (in->key_type == KEY_OF_SHARE && request->version >= FIRST_VERSION_WITH_SHARES)
        return refusal(KAFKA_COORDINATOR_NOT_AVAILABLE,
                       SLICE("This broker has no share groups. Use a consumer group."));
    return refusal(KAFKA_INVALID_REQUEST, SLICE("The key type is unknown. Use 0 for a group."));
}

void handle_find_coordinator(struct broker *broker, struct request *request)
{
    const struct find_coordinator_request *in = request->body;
    struct find_coordinator_response *out = request->response;
    if (request->version < FIRST_VERSION_WITH_KEYS) {
        struct find_coordinator_response_coordinator found = find(broker, request, in->key);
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
            *found = find(broker, request, *key);
            found++->key = *key;
        }
    }
    request_reply(request);
}
