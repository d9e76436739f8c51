#include "controller/alter_partition.h"

#include "controller/brokers.h"
#include "controller/partitions.h"
#include "controller/topics.h"
#include "wire/messages.h"

/* Lives in its call's arena. The call has no timeout, so it outlasts the proposal's queueing. */
struct proposal {
    const struct alter_partition_request *request;
    const struct alter_partition_request_partition *in;
    struct alter_partition_response_partition *out;
    struct ids isr;
    struct list link;
};

static bool broker_current(const struct term *term, const struct alter_partition_request *request)
{
    const struct broker_view *broker = broker_live(term, request->broker_id);
    return broker && broker->epoch == request->broker_epoch;
}

/* The leader saw a follower catch up. That says nothing about a later life of the same broker,
 * whose disk may be empty. Kafka's leaders send -1. */
static bool may_join(const struct partition_view *partition, const struct proposal *proposal,
                     int32_t id)
{
    const struct broker_view *broker = broker_live(partition->topic->term, id);
    if (!replica_online(partition, id) || broker_stopping(broker) ||
        !ids_contain(partition->assignment.replicas, id))
        return false;
    WIRE_EACH (member, proposal->in, new_isr_with_epochs) {
        if (member->broker_id == id)
            return member->broker_epoch == -1 || member->broker_epoch == broker->epoch;
    }
    return true;
}

static bool in_force(const struct leadership *current, const struct proposal *proposal)
{
    return ids_same_members(current->isr, proposal->isr) &&
           current->recovering == proposal->in->leader_recovery_state;
}

static enum kafka_error judge(const struct partition_view *partition,
                              const struct proposal *proposal)
{
    const struct leadership *current = &partition->leadership;
    const struct alter_partition_request_partition *in = proposal->in;
    if (!partition->has_state)
        return KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    if (in->leader_epoch > current->leader_epoch ||
        in->partition_epoch > partition->partition_epoch)
        return KAFKA_NOT_CONTROLLER;
    if (in->leader_epoch < current->leader_epoch)
        return KAFKA_FENCED_LEADER_EPOCH;
    if (in_force(current, proposal))
        return KAFKA_NONE;
    if (in->partition_epoch < partition->partition_epoch)
        return KAFKA_INVALID_UPDATE_VERSION;
    if (proposal->request->broker_id != current->leader || !ids_valid(proposal->isr) ||
        !ids_contain(proposal->isr, current->leader) ||
        (in->leader_recovery_state && (proposal->isr.count > 1 || !current->recovering)))
        return KAFKA_INVALID_REQUEST;
    IDS_EACH (id, proposal->isr) {
        if (!ids_contain(current->isr, *id) && !may_join(partition, proposal, *id))
            return KAFKA_INELIGIBLE_REPLICA;
    }
    return KAFKA_NONE;
}

static void confirm(const struct partition_view *partition, struct proposal *proposal)
{
    struct alter_partition_response_partition *out = proposal->out;
    out->leader_id = partition->leadership.leader;
    out->leader_epoch = partition->leadership.leader_epoch;
    out->partition_epoch = partition->partition_epoch;
    out->leader_recovery_state = partition->leadership.recovering;
    LEND_IDS(out, isr, proposal->isr);
}

bool proposals_next(struct partition_view *partition, const struct facts *facts,
                    struct leadership *next, struct arena *arena)
{
    LIST_EACH (proposal, &partition->proposals, struct proposal, link) {
        enum kafka_error error = judge(partition, proposal);
        if (!error && !in_force(&partition->leadership, proposal)) {
            *next = decide_on_proposal(facts, proposal->isr, proposal->in->leader_recovery_state,
                                       arena);
            return true;
        }
        list_remove(&proposal->link);
        proposal->out->error_code = error;
        if (!error)
            confirm(partition, proposal);
    }
    return false;
}

void proposals_refuse(struct partition_view *partition, enum kafka_error error)
{
    for (struct proposal *proposal;
         (proposal = LIST_POP(&partition->proposals, struct proposal, link));)
        proposal->out->error_code = error;
}

static bool answered(UNUSED struct term *term, UNUSED struct pending_call *pending,
                     struct goal *goal)
{
    const struct proposal *proposal = goal->detail;
    return !list_linked(&proposal->link);
}

/* The first versions have no word for an ineligible replica. */
static void conclude(UNUSED struct term *term, struct pending_call *pending)
{
    VEC_EACH (goal, &pending->goals) {
        if (*goal->error == KAFKA_INELIGIBLE_REPLICA && pending->call.version < 2)
            *goal->error = KAFKA_OPERATION_NOT_ATTEMPTED;
    }
}

static struct ids proposed_isr(const struct controller_call *call,
                               const struct alter_partition_request_partition *in)
{
    if (call->version < 3)
        return ids_of(in->new_isr, in->new_isr_count);
    int32_t *ids = ARENA_NEW(call->arena, int32_t, in->new_isr_with_epochs_count);
    for (int32_t i = 0; i < in->new_isr_with_epochs_count; i++)
        ids[i] = in->new_isr_with_epochs[i].broker_id;
    return ids_of(ids, in->new_isr_with_epochs_count);
}

static void propose(struct pending_call *pending, struct partition_view *partition,
                    const struct alter_partition_request_partition *in,
                    struct alter_partition_response_partition *out)
{
    if (!partition || partition->parked) {
        out->error_code = partition ? KAFKA_UNKNOWN_SERVER_ERROR : KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
        return;
    }
    struct proposal *proposal = ARENA_NEW(pending->call.arena, struct proposal, 1);
    *proposal =
        (struct proposal){pending->call.request, in, out, .isr = proposed_isr(&pending->call, in)};
    list_append(&partition->proposals, &proposal->link);
    partition_mark(partition);
    VEC_PUSH(&pending->goals, (struct goal){.detail = proposal, .error = &out->error_code});
}

void serve_alter_partition(struct term *term, struct pending_call *pending)
{
    const struct alter_partition_request *request = pending->call.request;
    struct alter_partition_response *response = pending->call.response;
    struct arena *arena = pending->call.arena;
    if (!term || !broker_current(term, request)) {
        response->error_code = term ? KAFKA_STALE_BROKER_EPOCH : KAFKA_NOT_CONTROLLER;
        return;
    }
    broker_answered(term, broker_live(term, request->broker_id));
    pending->reached = answered;
    pending->conclude = conclude;

    bool by_id = pending->call.version >= 2;
    struct alter_partition_response_topic *out_topic =
        WIRE_ARRAY(arena, response, topics, alter_partition_response_topic, request->topics_count);
    WIRE_EACH (in_topic, request, topics) {
        const struct topic_view *topic = by_id ? topic_find_by_id(term, in_topic->topic_id)
                                               : topic_find(term, in_topic->topic_name);
        out_topic->topic_name = in_topic->topic_name;
        out_topic->topic_id = in_topic->topic_id;
        struct alter_partition_response_partition *out =
            WIRE_ARRAY(arena, out_topic, partitions, alter_partition_response_partition,
                       in_topic->partitions_count);
        WIRE_EACH (in, in_topic, partitions) {
            out->partition_index = in->partition_index;
            if (!topic && by_id)
                out->error_code = KAFKA_UNKNOWN_TOPIC_ID;
            else
                propose(pending, partition_of(topic, in->partition_index), in, out);
            out++;
        }
        out_topic++;
    }
}
