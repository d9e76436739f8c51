/* What a broker's reply to an order says of its replicas. */
#include "controller/failed_replicas.h"
#include "controller/orders.h"
#include "controller/partitions.h"
#include "controller/topics.h"
#include "wire/messages.h"

static struct partition_view *among(const struct map *partitions, const struct topic_view *topic,
                                    int32_t index)
{
    const struct partition_view *partition = partition_of(topic, index);
    return partition ? map_get(partitions, SLICE_OF(partition->key)) : NULL;
}

static void take_roles_reply(struct term *term, const struct broker_view *broker,
                             const struct map *partitions,
                             const struct leader_and_isr_response *response)
{
    WIRE_EACH (topic, response, topics) {
        const struct topic_view *view = topic_find_by_id(term, topic->topic_id);
        WIRE_EACH (result, topic, partition_errors) {
            struct partition_view *partition = among(partitions, view, result->partition_index);
            int error = result->error_code;
            if (partition && (error == KAFKA_STORAGE_ERROR || error == KAFKA_INCONSISTENT_TOPIC_ID))
                replica_failed(partition, broker->id, error);
            else if (partition)
                replica_works(partition, broker->id);
        }
    }
}

static void take_delete_reply(struct term *term, const struct broker_view *broker,
                              const struct map *partitions,
                              const struct stop_replica_response *response)
{
    WIRE_EACH (result, response, partition_errors) {
        struct partition_view *partition =
            among(partitions, topic_find(term, result->topic_name), result->partition_index);
        if (partition && result->error_code)
            replica_failed(partition, broker->id, result->error_code);
        else if (partition)
            replica_works(partition, broker->id);
    }
    struct arena arena = {0};
    MAP_EACH (partition, partitions, struct partition_view) {
        if (ids_contain(partition->failed, broker->id))
            continue;
        partition->doomed = term_keep(term, ids_without(&arena, partition->doomed, broker->id));
        if (partition->topic->deleting)
            partition_mark(partition);
    }
    arena_free(&arena);
}

int order_take_reply(struct term *term, const struct broker_view *broker, enum order_kind kind,
                     const struct map *partitions, const void *reply)
{
    if (kind == ORDER_METADATA)
        return ((const struct update_metadata_response *)reply)->error_code;
    if (kind == ORDER_ROLES) {
        const struct leader_and_isr_response *response = reply;
        if (!response->error_code)
            take_roles_reply(term, broker, partitions, response);
        return response->error_code;
    }
    const struct stop_replica_response *response = reply;
    if (!response->error_code && kind == ORDER_DELETE)
        take_delete_reply(term, broker, partitions, response);
    return response->error_code;
}
