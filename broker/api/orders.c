/* The controller's orders: LeaderAndIsr, StopReplica and UpdateMetadata. */
#include "replica/orders.h"

#include "api/handlers.h"
#include "api/table.h"
#include "cluster/membership.h"
#include "os/note.h"

enum {
    FIRST_VERSION_WITH_TOPIC_IDS = 5
};

struct order_request {
    struct order_batch batch;
    struct request *request;
};

/* Refuses an order that was meant for this broker's previous registration, or that comes from a
 * controller which has been replaced. */
static enum kafka_error check_epochs(struct request *request, int64_t broker_epoch,
                                     int32_t controller_id, int32_t controller_epoch)
{
    struct broker *broker = request->broker;
    const char *name = wire_api_find(request->api->key)->name;
    int64_t own_epoch = membership_epoch(broker->membership);
    if (broker_epoch != -1 && broker_epoch < own_epoch) {
        note_info(broker->os, "ignoring a %s for broker epoch %lld, as ours is %lld", name,
                  (long long)broker_epoch, (long long)own_epoch);
        return KAFKA_STALE_BROKER_EPOCH;
    }
    if (controller_epoch < broker->metadata.controller_epoch) {
        note_info(broker->os,
                  "ignoring a %s from broker %d at controller epoch %d, as epoch %d has begun",
                  name, controller_id, controller_epoch, broker->metadata.controller_epoch);
        return KAFKA_STALE_CONTROLLER_EPOCH;
    }
    broker->metadata.controller_epoch = controller_epoch;
    return KAFKA_NONE;
}

/* Its retry may have been obeyed already, with newer states under the same epochs. */
static bool drop_if_given_up(struct request *request)
{
    bool is_given_up = request_is_superseded(request);
    if (is_given_up)
        request_disconnect(request, "the controller has since given orders on a newer connection");
    return is_given_up;
}

void handle_update_metadata(struct broker *broker, struct request *request)
{
    if (drop_if_given_up(request))
        return;
    const struct update_metadata_request *in = request->body;
    struct update_metadata_response *out = request->response;
    out->error_code =
        check_epochs(request, in->broker_epoch, in->controller_id, in->controller_epoch);
    if (!out->error_code)
        metadata_update(&broker->metadata, in);
    request_reply(request);
}

static struct order_batch *new_batch(struct request *request, size_t capacity,
                                     void (*done)(struct order_batch *batch))
{
    struct order_request *holder = ARENA_NEW(&request->arena, struct order_request, 1);
    holder->request = request;
    holder->batch.orders = ARENA_NEW(&request->arena, struct order, capacity);
    holder->batch.done = done;
    return &holder->batch;
}

static void add_role_order(struct order_batch *batch, struct slice topic, struct uuid topic_id,
                           const struct leader_and_isr_request_partition *in)
{
    batch->orders[batch->count++] = (struct order){
        .kind = ORDER_TAKE_ROLE,
        .topic = topic,
        .key = {topic_id, in->partition_index},
        .state = {.leader_id = in->leader < 0 ? NO_BROKER : in->leader,
                  .leader_epoch = in->leader_epoch,
                  .partition_epoch = in->partition_epoch,
                  .replicas = ids_of(in->replicas, in->replicas_count),
                  .isr = ids_of(in->isr, in->isr_count),
                  .adding_count = in->adding_replicas_count},
        .is_new = in->is_new,
    };
}

static void reply_to_leader_and_isr(struct order_batch *batch)
{
    struct request *request = CONTAINER_OF(batch, struct order_request, batch)->request;
    const struct leader_and_isr_request *in = request->body;
    struct leader_and_isr_response *response = request->response;
    struct leader_and_isr_response_partition *out =
        WIRE_ARRAY(&request->arena, response, partition_errors, leader_and_isr_response_partition,
                   batch->count);
    for (size_t i = 0; i < batch->count; i++)
        out[i] = (struct leader_and_isr_response_partition){.topic_name = batch->orders[i].topic,
                                                            .partition_index =
                                                                batch->orders[i].key.index,
                                                            .error_code = batch->orders[i].error};

    if (request->version >= FIRST_VERSION_WITH_TOPIC_IDS) {
        struct leader_and_isr_response_topic *topic =
            WIRE_ARRAY(&request->arena, response, topics, leader_and_isr_response_topic,
                       in->topic_states_count);
        WIRE_EACH (ordered, in, topic_states) {
            topic->topic_id = ordered->topic_id;
            topic->partition_errors = out;
            topic->partition_errors_count = ordered->partition_states_count;
            out += ordered->partition_states_count;
            topic++;
        }
    }
    request_reply(request);
}

static void list_leaders(struct request *request, struct order_batch *batch)
{
    const struct leader_and_isr_request *in = request->body;
    struct leader_location *leaders =
        ARENA_NEW(&request->arena, struct leader_location, in->live_leaders_count);
    batch->leaders = leaders;
    WIRE_EACH (leader, in, live_leaders)
        leaders[batch->leader_count++] =
            (struct leader_location){.id = leader->broker_id,
                                     .host = arena_copy(&request->arena, leader->host_name).data,
                                     .port = leader->port};
}

void handle_leader_and_isr(struct broker *broker, struct request *request)
{
    if (drop_if_given_up(request))
        return;
    const struct leader_and_isr_request *in = request->body;
    struct leader_and_isr_response *out = request->response;
    out->error_code =
        check_epochs(request, in->broker_epoch, in->controller_id, in->controller_epoch);
    if (out->error_code) {
        request_reply(request);
        return;
    }

    size_t count = (size_t)in->ungrouped_partition_states_count;
    WIRE_EACH (topic, in, topic_states)
        count += (size_t)topic->partition_states_count;
    struct order_batch *batch = new_batch(request, count, reply_to_leader_and_isr);
    WIRE_EACH (partition, in, ungrouped_partition_states)
        add_role_order(batch, partition->topic_name, (struct uuid){0}, partition);
    WIRE_EACH (topic, in, topic_states)
        WIRE_EACH (partition, topic, partition_states)
            add_role_order(batch, topic->topic_name, topic->topic_id, partition);
    list_leaders(request, batch);
    orders_submit(broker->replicas, batch);
}

static void add_stop_order(struct order_batch *batch, struct slice topic, int32_t index,
                           int32_t leader_epoch, bool deletes)
{
    batch->orders[batch->count++] = (struct order){.kind = deletes ? ORDER_DELETE : ORDER_STOP,
                                                   .topic = topic,
                                                   .key.index = index,
                                                   .state.leader_epoch = leader_epoch};
}

static void reply_to_stop_replica(struct order_batch *batch)
{
    struct request *request = CONTAINER_OF(batch, struct order_request, batch)->request;
    struct stop_replica_response *response = request->response;
    struct stop_replica_response_partition *out = WIRE_ARRAY(
        &request->arena, response, partition_errors, stop_replica_response_partition, batch->count);
    for (size_t i = 0; i < batch->count; i++)
        out[i] =
            (struct stop_replica_response_partition){.topic_name = batch->orders[i].topic,
                                                     .partition_index = batch->orders[i].key.index,
                                                     .error_code = batch->orders[i].error};
    request_reply(request);
}

void handle_stop_replica(struct broker *broker, struct request *request)
{
    if (drop_if_given_up(request))
        return;
    const struct stop_replica_request *in = request->body;
    struct stop_replica_response *out = request->response;
    out->error_code =
        check_epochs(request, in->broker_epoch, in->controller_id, in->controller_epoch);
    if (out->error_code) {
        request_reply(request);
        return;
    }

    size_t count = (size_t)in->ungrouped_partitions_count;
    WIRE_EACH (topic, in, topics)
        count += (size_t)topic->partition_indexes_count;
    WIRE_EACH (topic, in, topic_states)
        count += (size_t)topic->partition_states_count;
    struct order_batch *batch = new_batch(request, count, reply_to_stop_replica);
    WIRE_EACH (partition, in, ungrouped_partitions)
        add_stop_order(batch, partition->topic_name, partition->partition_index, EPOCH_UNKNOWN,
                       in->delete_partitions);
    WIRE_EACH (topic, in, topics)
        WIRE_EACH (index, topic, partition_indexes)
            add_stop_order(batch, topic->name, *index, EPOCH_UNKNOWN, in->delete_partitions);
    WIRE_EACH (topic, in, topic_states)
        WIRE_EACH (state, topic, partition_states)
            add_stop_order(batch, topic->topic_name, state->partition_index, state->leader_epoch,
                           state->delete_partition);
    orders_submit(broker->replicas, batch);
}
