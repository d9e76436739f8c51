/* DescribeProducers: the idempotent producers that a replica, leader or not, remembers. */
#include "api/handlers.h"
#include "config/topic_name.h"
#include "replica/partition.h"

enum {
    /* A request can name one partition any number of times. */
    MAX_PRODUCERS_DESCRIBED = 1000000
};

static enum kafka_error describe(struct request *request, struct slice topic,
                                 struct describe_producers_response_partition *out, size_t *total)
{
    struct broker *broker = request->broker;
    if (!topic_name_check(topic, NULL)) {
        out->error_message = SLICE("No topic can have this name. Check its spelling.");
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    }
    if (!asker_may(&request->asker, ACL_READ, ACL_TOPIC, topic)) {
        out->error_message = SLICE(ACL_DENIED_TEXT);
        return KAFKA_TOPIC_AUTHORIZATION_FAILED;
    }
    if (!metadata_partition(&broker->metadata, topic, out->partition_index)) {
        out->error_message = SLICE("There is no such partition. Check the topic and the index.");
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    }
    const struct partition *partition =
        partition_get(broker->replicas, topic, out->partition_index);
    if (!partition)
        return KAFKA_NOT_LEADER_OR_FOLLOWER;
    if (!partition->log)
        return KAFKA_STORAGE_ERROR;
    if (*total > MAX_PRODUCERS_DESCRIBED) {
        out->error_message = SLICE("The answer is too long. Ask about fewer partitions at once.");
        return KAFKA_INVALID_REQUEST;
    }

    struct log_producer producer;
    size_t count = 0;
    for (size_t cursor = 0; log_next_producer(partition->log, &cursor, &producer);)
        count++;
    *total += count;
    struct describe_producers_response_active_producer *next = WIRE_ARRAY(
        &request->arena, out, active_producers, describe_producers_response_active_producer, count);
    for (size_t cursor = 0; log_next_producer(partition->log, &cursor, &producer);)
        *next++ = (struct describe_producers_response_active_producer){
            .producer_id = producer.id,
            .producer_epoch = producer.epoch,
            .last_sequence = producer.last_sequence,
            .last_timestamp = producer.last_timestamp,
            .coordinator_epoch = producer.coordinator_epoch,
            .current_txn_start_offset = producer.transaction_start,
        };
    return KAFKA_NONE;
}

void handle_describe_producers(UNUSED struct broker *broker, struct request *request)
{
    const struct describe_producers_request *in = request->body;
    struct describe_producers_response *response = request->response;
    struct describe_producers_response_topic *out_topic = WIRE_ARRAY(
        &request->arena, response, topics, describe_producers_response_topic, in->topics_count);
    size_t total = 0;
    WIRE_EACH (topic, in, topics) {
        out_topic->name = topic->name;
        struct describe_producers_response_partition *out =
            WIRE_ARRAY(&request->arena, out_topic, partitions,
                       describe_producers_response_partition, topic->partition_indexes_count);
        WIRE_EACH (index, topic, partition_indexes) {
            out->partition_index = *index;
            out->error_code = describe(request, topic->name, out, &total);
            out++;
        }
        out_topic++;
    }
    request_reply(request);
}
