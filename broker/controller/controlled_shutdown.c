#include "controller/controlled_shutdown.h"

#include "controller/brokers.h"
#include "controller/partitions.h"
#include "controller/topics.h"
#include "os/note.h"
#include "wire/messages.h"

/* A goal stands for a topic, and its index for the first partition not yet found at rest. */
static bool handed_over(struct term *term, struct pending_call *pending, struct goal *goal)
{
    const struct controlled_shutdown_request *request = pending->call.request;
    const struct topic_view *topic = topic_find(term, goal->topic);
    for (struct partition_view *partition; (partition = partition_of(topic, goal->index));
         goal->index++) {
        if (ids_contain(partition->assignment.replicas, request->broker_id) &&
            !partition_at_rest(partition))
            return false;
    }
    return true;
}

/* A partition with one replica has nowhere to go, and Kafka does not count it. */
static bool still_leads(const struct partition_view *partition, int32_t broker_id)
{
    return partition->leadership.leader == broker_id && !partition->topic->deleting &&
           partition->assignment.replicas.count > 1;
}

static void list_remaining(struct term *term, struct pending_call *pending)
{
    const struct controlled_shutdown_request *request = pending->call.request;
    struct controlled_shutdown_response *response = pending->call.response;
    size_t count = 0;
    VIEWS_EACH (partition, term)
        count += still_leads(partition, request->broker_id);
    struct controlled_shutdown_response_remaining_partition *out =
        WIRE_ARRAY(pending->call.arena, response, remaining_partitions,
                   controlled_shutdown_response_remaining_partition, count);
    VIEWS_EACH (partition, term) {
        if (still_leads(partition, request->broker_id)) {
            out->topic_name = partition->topic->name;
            out++->partition_index = partition->index;
        }
    }
}

void serve_controlled_shutdown(struct term *term, struct pending_call *pending)
{
    const struct controlled_shutdown_request *request = pending->call.request;
    struct controlled_shutdown_response *response = pending->call.response;
    struct broker_view *broker = term ? broker_live(term, request->broker_id) : NULL;
    if (!broker || (request->broker_epoch != -1 && request->broker_epoch < broker->epoch)) {
        response->error_code = !term    ? KAFKA_NOT_CONTROLLER
                               : broker ? KAFKA_STALE_BROKER_EPOCH
                                        : KAFKA_BROKER_NOT_AVAILABLE;
        return;
    }
    if (!broker_stopping(broker)) {
        note_info(term->os, "broker %d is shutting down; moving its leaderships", broker->id);
        broker->orders_lost = ++term->now;
        broker->stopping_epoch = max_i64(request->broker_epoch, broker->epoch);
        broker_mark_partitions(term, broker);
    }
    pending->reached = handed_over;
    pending->conclude = list_remaining;
    MAP_EACH (topic, &term->topics, struct topic_view)
        VEC_PUSH(&pending->goals, (struct goal){arena_copy(pending->call.arena, topic->name),
                                                .error = &response->error_code});
}
