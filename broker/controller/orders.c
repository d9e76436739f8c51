#include "controller/orders.h"

#include "cluster/metadata.h"
#include "controller/brokers.h"
#include "controller/failed_replicas.h"
#include "controller/partitions.h"
#include "controller/topics.h"
#include "wire/messages.h"

enum {
    EPOCH_OF_DELETION = -2, /* A broker obeys it whatever its own epoch. */
};

/* Every order names its sender and both ends' epochs, so that a broker can refuse a stale one. */
#define FENCE(request, term, broker)                          \
    do {                                                      \
        (request)->controller_id = (term)->config->broker_id; \
        (request)->controller_epoch = (term)->options.epoch;  \
        (request)->broker_epoch = (broker)->epoch;            \
    } while (0)

/* The partitions of one topic. */
struct run {
    struct topic_view *topic;
    struct partition_view **partitions;
    size_t count;
};

struct runs {
    struct run *items;
    size_t count;
};

static bool applies(const struct partition_view *partition, const struct broker_view *broker,
                    enum order_kind kind)
{
    if (kind == ORDER_METADATA)
        return true;
    if (kind == ORDER_DELETE)
        return ids_contain(partition->doomed, broker->id);
    if (partition->topic->deleting || !partition->has_state ||
        !ids_contain(partition->assignment.replicas, broker->id))
        return false;
    return kind == ORDER_ROLES || partition->leadership.leader != broker->id;
}

static struct runs group_by_topic(const struct map *partitions, struct arena *arena)
{
    struct runs runs = {ARENA_NEW(arena, struct run, partitions->count), 0};
    struct map by_topic = {0};
    MAP_EACH (partition, partitions, struct partition_view) {
        struct run *run = map_get(&by_topic, SLICE_OF(partition->topic->id));
        if (!run) {
            run = &runs.items[runs.count++];
            run->topic = partition->topic;
            map_add(&by_topic, SLICE_OF(run->topic->id), run);
        }
        run->count++;
    }
    for (struct run *run = runs.items; run < runs.items + runs.count; run++) {
        run->partitions = ARENA_NEW(arena, struct partition_view *, run->count);
        run->count = 0;
    }
    MAP_EACH (partition, partitions, struct partition_view) {
        struct run *run = map_get(&by_topic, SLICE_OF(partition->topic->id));
        run->partitions[run->count++] = partition;
    }
    map_free(&by_topic);
    return runs;
}

static size_t count_live(const struct term *term)
{
    size_t count = 0;
    VEC_EACH (broker, &term->brokers)
        count += (*broker)->channel != NULL;
    return count;
}

/* A broker with a failed directory may start a replica afresh only if it never had it. */
static bool is_new_to(const struct partition_view *partition, const struct broker_view *broker)
{
    const struct leadership *now = &partition->leadership;
    bool is_keeper = ids_contain(now->isr, broker->id) || ids_contain(now->eligible, broker->id) ||
                     ids_contain(now->doubted, broker->id);
    return (partition->created >= broker->orders_lost && partition->partition_epoch == 0) ||
           (ids_contain(partition->assignment.adding, broker->id) && !is_keeper);
}

static void fill_role(struct leader_and_isr_request_partition *out,
                      const struct partition_view *partition, const struct broker_view *broker)
{
    out->partition_index = partition->index;
    out->controller_epoch = partition->controller_epoch;
    out->leader = partition->leadership.leader;
    out->leader_epoch = partition->leadership.leader_epoch;
    out->partition_epoch = partition->partition_epoch;
    out->leader_recovery_state = partition->leadership.recovering;
    out->is_new = is_new_to(partition, broker);
    LEND_IDS(out, isr, partition->leadership.isr);
    LEND_IDS(out, replicas, partition->assignment.replicas);
    LEND_IDS(out, adding_replicas, partition->assignment.adding);
    LEND_IDS(out, removing_replicas, partition->assignment.removing);
}

static struct order_request build_roles(struct term *term, const struct broker_view *broker,
                                        struct runs runs, struct arena *arena)
{
    struct leader_and_isr_request *request = wire_new(&leader_and_isr_request_type, arena, 1);
    FENCE(request, term, broker);
    WIRE_ARRAY(arena, request, topic_states, leader_and_isr_request_topic, runs.count);
    const struct run *run = runs.items;
    WIRE_EACH (topic, request, topic_states) {
        topic->topic_name = run->topic->name;
        topic->topic_id = run->topic->id;
        WIRE_ARRAY(arena, topic, partition_states, leader_and_isr_request_partition, run->count);
        for (size_t i = 0; i < run->count; i++)
            fill_role(&topic->partition_states[i], run->partitions[i], broker);
        run++;
    }

    struct leader_and_isr_request_live_leader *leader = WIRE_ARRAY(
        arena, request, live_leaders, leader_and_isr_request_live_leader, count_live(term));
    VEC_EACH (live, &term->brokers) {
        if (!(*live)->channel)
            continue;
        const struct zk_endpoint *endpoint =
            zk_broker_node_endpoint(&(*live)->node, term->config->inter_broker_listener_name);
        leader->broker_id = (*live)->id;
        leader->host_name = slice_from(endpoint->host);
        leader++->port = endpoint->port;
    }
    return (struct order_request){API_LEADER_AND_ISR, term->config->protocol->leader_and_isr,
                                  request};
}

static void fill_metadata(struct update_metadata_request_partition *out,
                          const struct partition_view *partition, struct arena *arena)
{
    out->partition_index = partition->index;
    out->controller_epoch = partition->controller_epoch;
    out->leader = partition->topic->deleting ? LEADER_BEING_DELETED : partition->leadership.leader;
    out->leader_epoch = partition->leadership.leader_epoch;
    out->zk_version = partition->partition_epoch;
    LEND_IDS(out, isr, partition->leadership.isr);
    LEND_IDS(out, replicas, partition->assignment.replicas);
    struct ids offline = {0};
    IDS_EACH (id, partition->assignment.replicas) {
        if (!replica_online(partition, *id))
            offline = ids_with(arena, offline, *id);
    }
    LEND_IDS(out, offline_replicas, offline);
}

static void fill_broker(struct update_metadata_request_live_broker *out,
                        const struct broker_view *broker, struct arena *arena)
{
    out->id = broker->id;
    out->rack = slice_from(broker->node.rack);
    WIRE_ARRAY(arena, out, endpoints, update_metadata_request_endpoint,
               broker->node.endpoint_count);
    const struct zk_endpoint *known = broker->node.endpoints;
    WIRE_EACH (endpoint, out, endpoints) {
        endpoint->host = slice_from(known->host);
        endpoint->port = known->port;
        endpoint->listener = slice_from(known->listener);
        endpoint->security_protocol = zk_endpoint_security_protocol_id(known++);
    }
}

static struct order_request build_metadata(struct term *term, const struct broker_view *broker,
                                           struct runs runs, struct arena *arena)
{
    struct update_metadata_request *request = wire_new(&update_metadata_request_type, arena, 1);
    FENCE(request, term, broker);
    WIRE_ARRAY(arena, request, topic_states, update_metadata_request_topic, runs.count);
    const struct run *run = runs.items;
    WIRE_EACH (topic, request, topic_states) {
        topic->topic_name = run->topic->name;
        topic->topic_id = run->topic->id;
        WIRE_ARRAY(arena, topic, partition_states, update_metadata_request_partition, run->count);
        for (size_t i = 0; i < run->count; i++)
            fill_metadata(&topic->partition_states[i], run->partitions[i], arena);
        run++;
    }

    struct update_metadata_request_live_broker *out = WIRE_ARRAY(
        arena, request, live_brokers, update_metadata_request_live_broker, count_live(term));
    VEC_EACH (live, &term->brokers) {
        if ((*live)->channel)
            fill_broker(out++, *live, arena);
    }
    return (struct order_request){API_UPDATE_METADATA, term->config->protocol->update_metadata,
                                  request};
}

static struct order_request build_stop(struct term *term, const struct broker_view *broker,
                                       bool deletes, struct runs runs, struct arena *arena)
{
    struct stop_replica_request *request = wire_new(&stop_replica_request_type, arena, 1);
    FENCE(request, term, broker);
    WIRE_ARRAY(arena, request, topic_states, stop_replica_request_topic_state, runs.count);
    const struct run *run = runs.items;
    WIRE_EACH (topic, request, topic_states) {
        topic->topic_name = run->topic->name;
        WIRE_ARRAY(arena, topic, partition_states, stop_replica_request_partition_state,
                   run->count);
        for (size_t i = 0; i < run->count; i++) {
            struct stop_replica_request_partition_state *out = &topic->partition_states[i];
            out->partition_index = run->partitions[i]->index;
            out->leader_epoch = run->topic->deleting ? EPOCH_OF_DELETION
                                                     : run->partitions[i]->leadership.leader_epoch;
            out->delete_partition = deletes;
        }
        run++;
    }
    return (struct order_request){API_STOP_REPLICA, term->config->protocol->stop_replica, request};
}

struct order_request order_build(struct term *term, const struct broker_view *broker,
                                 enum order_kind kind, struct map *partitions, struct arena *arena)
{
    MAP_EACH (partition, partitions, struct partition_view) {
        if (!applies(partition, broker, kind))
            map_remove(partitions, SLICE_OF(partition->key));
    }
    struct runs runs = group_by_topic(partitions, arena);
    if (kind == ORDER_ROLES)
        return build_roles(term, broker, runs, arena);
    if (kind == ORDER_METADATA)
        return build_metadata(term, broker, runs, arena);
    return build_stop(term, broker, kind == ORDER_DELETE, runs, arena);
}
