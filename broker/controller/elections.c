#include "controller/elections.h"

#include "controller/brokers.h"
#include "controller/partitions.h"
#include "controller/topics.h"
#include "wire/messages.h"

enum {
    ELECTION_PREFERRED,
    ELECTION_UNCLEAN,
};

enum {
    FIRST_REBALANCE_MS = 5000
};

static bool led_by_preferred(const struct partition_view *partition)
{
    return partition->leadership.leader == ids_first(partition->assignment.replicas);
}

void prefer_leader(struct partition_view *partition)
{
    if (!partition || partition->parked || led_by_preferred(partition))
        return;
    partition->want_preferred = true;
    partition_mark(partition);
}

static bool election_needed(const struct partition_view *partition, int8_t type)
{
    return type == ELECTION_PREFERRED ? !led_by_preferred(partition)
                                      : !replica_online(partition, partition->leadership.leader);
}

static bool election_held(struct term *term, struct pending_call *pending, struct goal *goal)
{
    const struct elect_leaders_request *request = pending->call.request;
    const struct partition_view *partition = partition_find(term, goal->topic, goal->index);
    if (!partition) {
        goal_refuse(pending, goal, KAFKA_INVALID_TOPIC_EXCEPTION, "The topic is being deleted.");
        return true;
    }
    if (!partition_at_rest(partition) || partition->want_unclean)
        return false;
    if (!election_needed(partition, request->election_type))
        return true;
    if (request->election_type == ELECTION_PREFERRED)
        goal_refuse(pending, goal, KAFKA_PREFERRED_LEADER_NOT_AVAILABLE,
                    "Broker %d, the preferred leader, is offline or not in the ISR.",
                    ids_first(partition->assignment.replicas));
    else
        goal_refuse(pending, goal, KAFKA_ELIGIBLE_LEADERS_NOT_AVAILABLE,
                    "No replica is online. Start a broker that holds one.");
    return true;
}

static void elect(struct term *term, struct pending_call *pending, struct slice topic,
                  int32_t index, struct elect_leaders_response_partition *out)
{
    const struct elect_leaders_request *request = pending->call.request;
    struct goal goal = {topic, index, .error = &out->error_code, .message = &out->error_message};
    struct partition_view *partition = term ? partition_of(topic_find(term, topic), index) : NULL;
    out->partition_id = index;
    out->error_message = SLICE_NULL;
    if (!term) {
        goal_refuse_not_controller(pending, &goal);
    } else if (!partition) {
        goal_refuse(pending, &goal, KAFKA_UNKNOWN_TOPIC_OR_PARTITION,
                    "The partition does not exist.");
    } else if (!election_needed(partition, request->election_type) && !partition->topic->deleting) {
        goal_refuse(pending, &goal, KAFKA_ELECTION_NOT_NEEDED,
                    "Leader election not needed for topic partition.");
    } else {
        if (request->election_type == ELECTION_PREFERRED)
            prefer_leader(partition);
        else if (!partition->parked && !partition->topic->deleting)
            partition->want_unclean = true;
        partition_mark(partition);
        VEC_PUSH(&pending->goals, goal);
    }
}

/* With no list, every partition is meant, and those that need no election go unmentioned. */
static void elect_everywhere(struct term *term, struct pending_call *pending)
{
    const struct elect_leaders_request *request = pending->call.request;
    struct elect_leaders_response *response = pending->call.response;
    struct arena *arena = pending->call.arena;
    struct elect_leaders_response_topic *out =
        WIRE_ARRAY(arena, response, replica_election_results, elect_leaders_response_topic,
                   term->topics.count);
    MAP_EACH (topic, &term->topics, struct topic_view) {
        if (topic->deleting)
            continue;
        out->topic = arena_copy(arena, topic->name);
        WIRE_ARRAY(arena, out, partition_result, elect_leaders_response_partition,
                   topic->partitions.count);
        out->partition_result_count = 0;
        VEC_EACH (partition, &topic->partitions) {
            if (election_needed(*partition, request->election_type))
                elect(term, pending, out->topic, (*partition)->index,
                      &out->partition_result[out->partition_result_count++]);
        }
        out += out->partition_result_count > 0;
    }
    response->replica_election_results_count = (int32_t)(out - response->replica_election_results);
}

void serve_elect_leaders(struct term *term, struct pending_call *pending)
{
    const struct elect_leaders_request *request = pending->call.request;
    struct elect_leaders_response *response = pending->call.response;
    struct arena *arena = pending->call.arena;
    if (request->election_type != ELECTION_PREFERRED &&
        request->election_type != ELECTION_UNCLEAN) {
        response->error_code = KAFKA_INVALID_REQUEST;
        return;
    }
    pending->reached = election_held;
    pending->timeout_ms = request->timeout_ms;
    if (request->topic_partitions_count < 0) {
        if (term)
            elect_everywhere(term, pending);
        else
            response->error_code = KAFKA_NOT_CONTROLLER;
        return;
    }
    struct elect_leaders_response_topic *out =
        WIRE_ARRAY(arena, response, replica_election_results, elect_leaders_response_topic,
                   request->topic_partitions_count);
    WIRE_EACH (topic, request, topic_partitions) {
        out->topic = topic->topic;
        WIRE_ARRAY(arena, out, partition_result, elect_leaders_response_partition,
                   topic->partitions_count);
        for (int32_t i = 0; i < topic->partitions_count; i++)
            elect(term, pending, topic->topic, topic->partitions[i], &out->partition_result[i]);
        out++;
    }
}

static bool should_lead(const struct partition_view *partition, const struct broker_view *broker)
{
    return ids_first(partition->assignment.replicas) == broker->id && !partition->topic->deleting;
}

static void rebalance_broker(struct term *term, const struct broker_view *broker)
{
    int64_t preferred = 0, lost = 0;
    VIEWS_EACH (partition, term) {
        preferred += should_lead(partition, broker);
        lost += should_lead(partition, broker) && !led_by_preferred(partition);
    }
    if (lost * 100 <= preferred * term->config->leader_imbalance_per_broker_percentage)
        return;
    VIEWS_EACH (partition, term) {
        if (should_lead(partition, broker) && !assignment_moving(partition->assignment))
            prefer_leader(partition);
    }
}

static int64_t rebalance_interval_ms(const struct term *term)
{
    return min_i64(term->config->leader_imbalance_check_interval_seconds, INT32_MAX) * 1000;
}

static void rebalance(void *arg)
{
    struct term *term = arg;
    VEC_EACH (broker, &term->brokers) {
        if ((*broker)->channel)
            rebalance_broker(term, *broker);
    }
    timer_start(&term->rebalance, rebalance_interval_ms(term));
}

void rebalance_start(struct term *term)
{
    timer_init(&term->rebalance, term->os, rebalance, term);
    if (term->config->auto_leader_rebalance_enable)
        timer_start(&term->rebalance, min_i64(FIRST_REBALANCE_MS, rebalance_interval_ms(term)));
}
