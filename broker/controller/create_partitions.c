/* CreatePartitions, with Kafka's checks in Kafka's order. */
#include "controller/brokers.h"
#include "controller/reassignment.h"
#include "controller/topic_admin.h"
#include "controller/topics.h"
#include "wire/messages.h"

static enum kafka_error grow_as_listed(const struct topic_view *topic,
                                       const struct create_partitions_request_topic *in,
                                       size_t added, struct arena *arena,
                                       struct assignment **growth, struct problem *problem)
{
    *growth = ARENA_NEW(arena, struct assignment, in->assignments_count);
    for (int32_t i = 0; i < in->assignments_count; i++) {
        struct ids replicas =
            ids_of(in->assignments[i].broker_ids, in->assignments[i].broker_ids_count);
        (*growth)[i].replicas = replicas;
        IDS_EACH (id, replicas) {
            if (!broker_live(topic->term, *id))
                return REFUSE(KAFKA_INVALID_REPLICA_ASSIGNMENT, problem,
                              "Unknown broker(s) in replica assignment: %d.", *id);
        }
    }
    if ((size_t)in->assignments_count != added)
        return REFUSE(KAFKA_INVALID_REPLICA_ASSIGNMENT, problem,
                      "Increasing the number of partitions by %zu but %d assignments provided.",
                      added, in->assignments_count);
    return check_listed_replicas(*growth, added,
                                 topic->partitions.items[0]->assignment.replicas.count,
                                 (size_t)in->count, problem);
}

/* Carries on the pattern that partition 0 began. */
static enum kafka_error grow_by_placement(const struct topic_view *topic, int32_t total,
                                          size_t added, struct arena *arena,
                                          struct assignment **growth, struct problem *problem)
{
    struct ids first = topic->partitions.items[0]->assignment.replicas;
    struct placement placement = placement_on_live_brokers(topic->term, arena);
    placement.partition_count = (int32_t)added;
    placement.first_partition = total - placement.partition_count;
    placement.replication_factor = (int32_t)first.count;
    while (placement.start < placement.broker_count &&
           placement.brokers[placement.start].id < ids_first(first))
        placement.start++;
    placement.shift = placement.start;
    return placement_assign(&placement, arena, growth, problem);
}

static enum kafka_error check_may_grow(const struct topic_view *topic,
                                       const struct create_partitions_request_topic *in,
                                       struct problem *problem)
{
    if (topic && (topic->deleting || topic->delete_wanted))
        return REFUSE(KAFKA_INVALID_TOPIC_EXCEPTION, problem, "The topic is queued for deletion.");
    if (!topic || !topic->partitions.count)
        return REFUSE(KAFKA_UNKNOWN_TOPIC_OR_PARTITION, problem, "The topic '%.*s' does not exist.",
                      SLICE_ARGS(in->name));
    VEC_EACH (partition, &topic->partitions) {
        if (assignment_moving(reassignment_latest(*partition)))
            return REFUSE(KAFKA_REASSIGNMENT_IN_PROGRESS, problem,
                          "A partition reassignment is in progress. Wait for it, or cancel it.");
    }
    int32_t count = (int32_t)(topic->partitions.count + topic->growth.count);
    if (in->count < count)
        return REFUSE(KAFKA_INVALID_PARTITIONS, problem,
                      "Topic currently has %d partitions, which is higher than the requested %d.",
                      count, in->count);
    if (in->count == count)
        return REFUSE(KAFKA_INVALID_PARTITIONS, problem, "Topic already has %d partitions.", count);
    return KAFKA_NONE;
}

static enum kafka_error grow(struct topic_view *topic,
                             const struct create_partitions_request_topic *in, bool validate_only,
                             int64_t *room, struct problem *problem)
{
    enum kafka_error error = check_may_grow(topic, in, problem);
    if (error)
        return error;
    size_t added = (size_t)in->count - topic->partitions.count - topic->growth.count;
    struct arena arena = {0};
    struct assignment *growth;
    error = in->assignments_count >= 0
                ? grow_as_listed(topic, in, added, &arena, &growth, problem)
                : grow_by_placement(topic, in->count, added, &arena, &growth, problem);
    if (!error)
        error = claim_partitions(topic->term, added, room, problem);
    if (!error && !validate_only) {
        for (size_t i = 0; i < added; i++)
            VEC_PUSH(&topic->growth, term_keep_assignment(topic->term, growth[i]));
        topic_edited(topic);
    }
    arena_free(&arena);
    return error;
}

static bool grown(struct term *term, struct pending_call *pending, struct goal *goal)
{
    const struct create_partitions_request_topic *in = goal->detail;
    const struct topic_view *topic = topic_find(term, goal->topic);
    if (topic && !topic->deleting)
        return topic->partitions.count >= (size_t)in->count && topic_at_rest(topic, goal);
    goal_refuse(pending, goal, KAFKA_INVALID_TOPIC_EXCEPTION, "The topic is queued for deletion.");
    return true;
}

void serve_create_partitions(struct term *term, struct pending_call *pending)
{
    const struct create_partitions_request *request = pending->call.request;
    struct create_partitions_response *response = pending->call.response;
    pending->reached = grown;
    pending->timeout_ms = request->timeout_ms;
    int64_t room = term ? partition_room(term) : 0;
    struct mentions mentions = {0};
    WIRE_EACH (in, request, topics)
        mentions_add(&mentions, in->name);
    struct create_partitions_response_topic *out =
        WIRE_ARRAY(pending->call.arena, response, results, create_partitions_response_topic,
                   mentions.all.count);
    WIRE_EACH (in, request, topics) {
        if (!mentions_take(&mentions, in->name))
            continue;
        struct goal goal = {in->name, 0, in, &out->error_code, &out->error_message};
        out++->name = in->name;
        struct problem problem;
        enum kafka_error error;
        if (!term)
            goal_refuse_not_controller(pending, &goal);
        else if (mentions_repeated(&mentions, in->name))
            goal_refuse(pending, &goal, KAFKA_INVALID_REQUEST, "Duplicate topic in request.");
        else if (!asker_may(pending->call.asker, ACL_ALTER, ACL_TOPIC, in->name))
            goal_refuse(pending, &goal, KAFKA_TOPIC_AUTHORIZATION_FAILED, ACL_DENIED_TEXT);
        else if ((error = grow(topic_find(term, in->name), in, request->validate_only, &room,
                               &problem)))
            goal_refuse(pending, &goal, error, "%s", problem.text);
        else if (!request->validate_only)
            VEC_PUSH(&pending->goals, goal);
    }
    mentions_free(&mentions);
}
