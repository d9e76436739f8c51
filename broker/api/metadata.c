/* Metadata and DescribeCluster: where the brokers are, and who leads what. */
#include "api/handlers.h"
#include "cluster/topic_creator.h"
#include "config/config.h"
#include "config/topic_name.h"

enum {
    ENDPOINT_TYPE_BROKERS = 1,
    ENDPOINT_TYPE_CONTROLLERS = 2,

    FIRST_UPDATE_PATIENCE_MS = 5000,
};

static const struct broker_address *address_for(const struct request *request, int32_t broker_id)
{
    return metadata_address(&request->broker->metadata, broker_id, request->listener->name);
}

static int32_t live_controller_id(const struct metadata *metadata)
{
    return metadata_broker(metadata, metadata->controller_id) ? metadata->controller_id : NO_BROKER;
}

/* Version 0 lists only the brokers that can be reached. Returns whether that left any out. */
static bool drop_unreachable(struct request *request, int32_t **ids, int32_t *count)
{
    int32_t *kept = ARENA_NEW(&request->arena, int32_t, *count);
    int32_t kept_count = 0;
    for (int32_t i = 0; i < *count; i++)
        if (address_for(request, (*ids)[i]))
            kept[kept_count++] = (*ids)[i];
    bool dropped = kept_count < *count;
    *ids = kept;
    *count = kept_count;
    return dropped;
}

static void describe_partition(struct request *request, const struct partition_metadata *partition,
                               struct metadata_response_partition *out)
{
    out->leader_id = partition->leader;
    out->leader_epoch = partition->leader_epoch;
    out->replica_nodes = partition->replicas;
    out->replica_nodes_count = partition->replicas_count;
    out->isr_nodes = partition->isr;
    out->isr_nodes_count = partition->isr_count;
    out->offline_replicas = partition->offline;
    out->offline_replicas_count = partition->offline_count;

    if (request->version == 0) {
        if (drop_unreachable(request, &out->replica_nodes, &out->replica_nodes_count))
            out->error_code = KAFKA_REPLICA_NOT_AVAILABLE;
        drop_unreachable(request, &out->isr_nodes, &out->isr_nodes_count);
    }
    if (!address_for(request, partition->leader)) {
        bool is_alive = metadata_broker(&request->broker->metadata, partition->leader) != NULL;
        out->leader_id = NO_BROKER;
        out->error_code = is_alive && request->version >= 6 ? KAFKA_LISTENER_NOT_FOUND
                                                            : KAFKA_LEADER_NOT_AVAILABLE;
    }
}

static int32_t cluster_operations(const struct request *request)
{
    return asker_could_on_cluster(&request->asker, ACL_DESCRIBE)
               ? asker_operations(&request->asker, ACL_CLUSTER, SLICE(ACL_CLUSTER_NAME))
               : 0;
}

static void add_denied_topic(struct request *request, struct slice name, struct uuid id)
{
    struct metadata_response *response = request->response;
    struct metadata_response_topic *out = &response->topics[response->topics_count++];
    out->error_code = KAFKA_TOPIC_AUTHORIZATION_FAILED;
    out->name = name;
    out->topic_id = id;
}

static struct metadata_response_topic *add_topic(struct request *request, struct slice name)
{
    const struct metadata_request *in = request->body;
    struct metadata_response *response = request->response;
    struct metadata_response_topic *out = &response->topics[response->topics_count++];
    out->name = name;
    out->is_internal = topic_name_is_internal(name);
    if (in->include_topic_authorized_operations && name.data)
        out->topic_authorized_operations = asker_operations(&request->asker, ACL_TOPIC, name);
    return out;
}

static void add_known_topic(struct request *request, const struct topic_metadata *topic)
{
    struct metadata_response_topic *out = add_topic(request, slice_from(topic->name));
    out->topic_id = topic->id;
    struct metadata_response_partition *next = WIRE_ARRAY(
        &request->arena, out, partitions, metadata_response_partition, topic->known_partitions);
    for (size_t index = 0; index < topic->partitions.count; index++) {
        if (!topic->partitions.items[index])
            continue;
        next->partition_index = (int32_t)index;
        describe_partition(request, topic->partitions.items[index], next++);
    }
}

static void add_topic_by_name(struct request *request, struct slice name)
{
    const struct metadata_request *in = request->body;
    struct broker *broker = request->broker;
    const struct topic_metadata *topic = metadata_topic(&broker->metadata, name);
    bool wants_creation =
        !topic && in->allow_auto_topic_creation && broker->config->auto_create_topics_enable;
    if (!asker_may(&request->asker, ACL_DESCRIBE, ACL_TOPIC, name) ||
        (wants_creation && !asker_may_create_topic(&request->asker, name))) {
        add_denied_topic(request, name, (struct uuid){0});
        return;
    }
    if (topic) {
        add_known_topic(request, topic);
        return;
    }
    enum kafka_error error = KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    if (!topic_name_check(name, NULL))
        error = KAFKA_INVALID_TOPIC_EXCEPTION;
    else if (wants_creation && request->client)
        error = topic_creator_auto_create(broker->topic_creator, name);
    add_topic(request, name)->error_code = error;
}

static void add_topic_by_id(struct request *request, struct uuid id)
{
    const struct topic_metadata *topic = metadata_topic_by_id(&request->broker->metadata, id);
    if (topic) {
        if (asker_may(&request->asker, ACL_DESCRIBE, ACL_TOPIC, slice_from(topic->name)))
            add_known_topic(request, topic);
        else
            add_denied_topic(request, SLICE_NULL, id);
        return;
    }
    struct metadata_response_topic *out = add_topic(request, SLICE_NULL);
    out->topic_id = id;
    out->error_code = KAFKA_UNKNOWN_TOPIC_ID;
}

/* Each topic is described once, however often it is named. One id makes Kafka ignore all names. */
static void add_requested_topics(struct request *request, bool by_id)
{
    const struct metadata_request *in = request->body;
    struct map seen = {0};
    WIRE_EACH (topic, in, topics) {
        struct slice key = by_id ? SLICE_OF(topic->topic_id) : topic->name;
        if ((by_id && uuid_is_zero(topic->topic_id)) || map_get(&seen, key))
            continue;
        map_add(&seen, key, topic);
        if (by_id)
            add_topic_by_id(request, topic->topic_id);
        else
            add_topic_by_name(request, topic->name);
    }
    map_free(&seen);
}

static void list_brokers(struct request *request)
{
    const struct metadata *metadata = &request->broker->metadata;
    struct metadata_response *out = request->response;
    out->brokers =
        ARENA_NEW(&request->arena, struct metadata_response_broker, metadata->brokers.count);
    VEC_EACH (live, &metadata->brokers) {
        const struct broker_address *address = address_for(request, live->id);
        if (address)
            out->brokers[out->brokers_count++] =
                (struct metadata_response_broker){.node_id = live->id,
                                                  .host = slice_from(address->host),
                                                  .port = address->port,
                                                  .rack = slice_from(live->rack)};
    }
    out->cluster_id = slice_from(request->broker->cluster_id);
    out->controller_id = live_controller_id(metadata);
}

static void refuse_topics(struct request *request)
{
    const struct metadata_request *in = request->body;
    struct metadata_response *response = request->response;
    WIRE_EACH (topic, in, topics) {
        struct metadata_response_topic *out = &response->topics[response->topics_count++];
        out->error_code = KAFKA_INVALID_REQUEST;
        out->name = topic->name.data ? topic->name : SLICE("");
        out->topic_id = topic->topic_id;
    }
}

static void answer_metadata(struct request *request)
{
    const struct metadata *metadata = &request->broker->metadata;
    const struct metadata_request *in = request->body;
    struct metadata_response *out = request->response;
    bool wants_all = in->topics_count < 0 || (in->topics_count == 0 && request->version == 0);
    out->topics = wire_new(&metadata_response_topic_type, &request->arena,
                           wants_all ? metadata->topics.count : (size_t)in->topics_count);

    bool by_id = false;
    bool lacks_name = false;
    WIRE_EACH (topic, in, topics) {
        by_id |= !uuid_is_zero(topic->topic_id);
        lacks_name |= !topic->name.data;
    }
    if (request->version < 12 ? by_id || lacks_name : lacks_name && !by_id) {
        refuse_topics(request);
        request_reply(request);
        return;
    }

    list_brokers(request);
    if (in->include_cluster_authorized_operations)
        out->cluster_authorized_operations = cluster_operations(request);
    if (wants_all) {
        MAP_EACH (topic, &metadata->topics, struct topic_metadata)
            if (asker_could(&request->asker, ACL_DESCRIBE, ACL_TOPIC, slice_from(topic->name)))
                add_known_topic(request, topic);
    } else {
        add_requested_topics(request, by_id);
    }
    request_reply(request);
}

static void answer_describe_cluster(struct request *request)
{
    const struct metadata *metadata = &request->broker->metadata;
    const struct describe_cluster_request *in = request->body;
    struct describe_cluster_response *out = request->response;
    if (in->endpoint_type != ENDPOINT_TYPE_BROKERS) {
        out->error_code = in->endpoint_type == ENDPOINT_TYPE_CONTROLLERS
                              ? KAFKA_MISMATCHED_ENDPOINT_TYPE
                              : KAFKA_UNSUPPORTED_ENDPOINT_TYPE;
        out->error_message = SLICE("This is a broker of a ZooKeeper cluster, which has no other "
                                   "kind of endpoint. Use bootstrap.servers.");
        request_reply(request);
        return;
    }

    out->brokers = ARENA_NEW(&request->arena, struct describe_cluster_response_broker,
                             metadata->brokers.count);
    VEC_EACH (live, &metadata->brokers) {
        const struct broker_address *address = address_for(request, live->id);
        if (address)
            out->brokers[out->brokers_count++] =
                (struct describe_cluster_response_broker){.broker_id = live->id,
                                                          .host = slice_from(address->host),
                                                          .port = address->port,
                                                          .rack = slice_from(live->rack)};
    }
    out->cluster_id = slice_from(request->broker->cluster_id);
    out->controller_id = live_controller_id(metadata);
    if (in->include_cluster_authorized_operations)
        out->cluster_authorized_operations = cluster_operations(request);
    request_reply(request);
}

struct first_update_wait {
    struct request *request;
    void (*answer)(struct request *request);
    struct metadata_observer observer;
    struct timer patience;
};

static void end_wait(void *arg)
{
    struct first_update_wait *wait = arg;
    list_remove(&wait->observer.link);
    timer_stop(&wait->patience);
    wait->answer(wait->request);
}

/* A broker that has just started knows of no topic, and a client would believe it. */
static void answer_once_informed(struct request *request, void (*answer)(struct request *request))
{
    struct broker *broker = request->broker;
    if (broker->metadata.brokers.count) {
        answer(request);
        return;
    }
    struct first_update_wait *wait = ARENA_NEW(&request->arena, struct first_update_wait, 1);
    *wait = (struct first_update_wait){
        .request = request, .answer = answer, .observer = {.on_update = end_wait, .arg = wait}};
    metadata_observe(&broker->metadata, &wait->observer);
    timer_init(&wait->patience, broker->os, end_wait, wait);
    timer_start(&wait->patience, FIRST_UPDATE_PATIENCE_MS);
    request->hurry = end_wait;
    request->hurry_arg = wait;
}

void handle_metadata(UNUSED struct broker *broker, struct request *request)
{
    answer_once_informed(request, answer_metadata);
}

void handle_describe_cluster(UNUSED struct broker *broker, struct request *request)
{
    answer_once_informed(request, answer_describe_cluster);
}
