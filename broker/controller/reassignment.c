#include "controller/reassignment.h"

#include "controller/brokers.h"
#include "controller/partitions.h"
#include "controller/topics.h"
#include "wire/messages.h"

struct assignment reassignment_latest(const struct partition_view *partition)
{
    return partition->wanted.replicas.count ? partition->wanted : partition->assignment;
}

static void head_for(struct partition_view *partition, struct ids target)
{
    struct arena arena = {0};
    struct assignment latest = reassignment_latest(partition);
    if (!ids_equal(assignment_target(latest, &arena), target)) {
        partition->wanted = term_keep_assignment(partition->topic->term,
                                                 assignment_towards(latest, target, &arena));
        topic_edited(partition->topic);
    }
    arena_free(&arena);
}

static bool check_target(const struct partition_view *partition, struct ids target,
                         struct problem *problem)
{
    if (!target.count)
        return problem_set(problem, "Empty replica list specified in partition reassignment.");
    if (!ids_valid(target))
        return problem_set(problem, "The replica list names a broker twice, or a negative id.");
    /* A replica that stays may be down, as long as the ones to be filled are not. */
    IDS_EACH (id, target) {
        if (!broker_live(partition->topic->term, *id) &&
            !ids_contain(partition->assignment.replicas, *id))
            return problem_set(
                problem,
                "Replica assignment has brokers that are not alive: broker %d is not "
                "registered. Start it, or choose another.",
                *id);
    }
    return true;
}

static struct partition_view *find(const struct term *term, struct slice topic, int32_t index,
                                   struct problem *problem)
{
    struct partition_view *partition = partition_find(term, topic, index);
    if (!partition && partition_of(topic_find(term, topic), index))
        problem_set(problem, "The topic is being deleted.");
    else if (!partition)
        problem_set(problem, "The partition does not exist.");
    return partition;
}

enum kafka_error reassignment_start(struct term *term, struct slice topic, int32_t index,
                                    struct ids target, struct problem *problem)
{
    struct partition_view *partition = find(term, topic, index, problem);
    if (!partition)
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    if (!check_target(partition, target, problem))
        return KAFKA_INVALID_REPLICA_ASSIGNMENT;
    head_for(partition, target);
    return KAFKA_NONE;
}

static enum kafka_error cancel(struct term *term, struct slice topic, int32_t index,
                               struct arena *arena, struct problem *problem)
{
    struct partition_view *partition = partition_find(term, topic, index);
    if (!partition || !assignment_moving(reassignment_latest(partition))) {
        problem_set(problem, "No partition reassignment is in progress.");
        return KAFKA_NO_REASSIGNMENT_IN_PROGRESS;
    }
    head_for(partition, assignment_origin(reassignment_latest(partition), arena));
    return KAFKA_NONE;
}

static bool under_way(struct term *term, UNUSED struct pending_call *pending, struct goal *goal)
{
    const struct partition_view *partition = partition_find(term, goal->topic, goal->index);
    return !partition || (!partition->wanted.replicas.count && partition_at_rest(partition));
}

static void alter(struct term *term, struct pending_call *pending, struct slice topic,
                  const struct alter_partition_reassignments_request_partition *in,
                  struct alter_partition_reassignments_response_partition *out)
{
    struct goal goal = {topic, in->partition_index, .error = &out->error_code,
                        .message = &out->error_message};
    out->partition_index = goal.index;
    out->error_message = SLICE_NULL;
    struct problem problem;
    enum kafka_error error =
        in->replicas_count < 0
            ? cancel(term, topic, goal.index, pending->call.arena, &problem)
            : reassignment_start(term, topic, goal.index, ids_of(in->replicas, in->replicas_count),
                                 &problem);
    if (error)
        goal_refuse(pending, &goal, error, "%s", problem.text);
    else
        VEC_PUSH(&pending->goals, goal);
}

static bool in_office(const struct term *term, struct pending_call *pending, int16_t *error,
                      struct slice *message)
{
    *message = SLICE_NULL;
    if (!term)
        goal_refuse_not_controller(pending, &(struct goal){.error = error, .message = message});
    return term != NULL;
}

void serve_alter_reassignments(struct term *term, struct pending_call *pending)
{
    const struct alter_partition_reassignments_request *request = pending->call.request;
    struct alter_partition_reassignments_response *response = pending->call.response;
    struct arena *arena = pending->call.arena;
    if (!in_office(term, pending, &response->error_code, &response->error_message))
        return;
    pending->reached = under_way;
    /* Kafka answers when the move is stored, whatever the timeout. */
    pending->timeout_ms = max_i64(request->timeout_ms, term->config->request_timeout_ms);
    struct alter_partition_reassignments_response_topic *out =
        WIRE_ARRAY(arena, response, responses, alter_partition_reassignments_response_topic,
                   request->topics_count);
    WIRE_EACH (topic, request, topics) {
        out->name = topic->name;
        WIRE_ARRAY(arena, out, partitions, alter_partition_reassignments_response_partition,
                   topic->partitions_count);
        for (int32_t i = 0; i < topic->partitions_count; i++)
            alter(term, pending, topic->name, &topic->partitions[i], &out->partitions[i]);
        out++;
    }
}

static void list_if_moving(const struct partition_view *partition,
                           struct list_partition_reassignments_response_topic *topic)
{
    if (!partition || partition->topic->deleting || !assignment_moving(partition->assignment))
        return;
    struct list_partition_reassignments_response_partition *out =
        &topic->partitions[topic->partitions_count++];
    topic->name = partition->topic->name;
    out->partition_index = partition->index;
    LEND_IDS(out, replicas, partition->assignment.replicas);
    LEND_IDS(out, adding_replicas, partition->assignment.adding);
    LEND_IDS(out, removing_replicas, partition->assignment.removing);
}

static void make_room(struct list_partition_reassignments_response_topic *topic, size_t count,
                      struct arena *arena)
{
    WIRE_ARRAY(arena, topic, partitions, list_partition_reassignments_response_partition, count);
    topic->partitions_count = 0;
}

void serve_list_reassignments(struct term *term, struct pending_call *pending)
{
    const struct list_partition_reassignments_request *request = pending->call.request;
    struct list_partition_reassignments_response *response = pending->call.response;
    struct arena *arena = pending->call.arena;
    if (!in_office(term, pending, &response->error_code, &response->error_message))
        return;
    bool all = request->topics_count < 0;
    struct list_partition_reassignments_response_topic *out =
        WIRE_ARRAY(arena, response, topics, list_partition_reassignments_response_topic,
                   all ? term->topics.count : (size_t)request->topics_count);
    if (all) {
        MAP_EACH (topic, &term->topics, struct topic_view) {
            make_room(out, topic->partitions.count, arena);
            VEC_EACH (partition, &topic->partitions)
                list_if_moving(*partition, out);
            out += out->partitions_count > 0;
        }
    }
    WIRE_EACH (topic, request, topics) {
        make_room(out, (size_t)topic->partition_indexes_count, arena);
        WIRE_EACH (index, topic, partition_indexes)
            list_if_moving(partition_find(term, topic->name, *index), out);
        out += out->partitions_count > 0;
    }
    response->topics_count = (int32_t)(out - response->topics);
}
