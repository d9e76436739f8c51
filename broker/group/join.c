/* The JoinGroup step. */
#include "group/phase.h"

enum {
    FIRST_VERSION_TO_NEED_AN_ID = 4,
    /* A client that gave up on its first join cannot be told from one that still waits. */
    NEW_MEMBER_TIMEOUT_MS = 5 * 60 * 1000,
    /* Leaves room for the random part in a string of 16-bit length. */
    MEMBER_ID_PREFIX_MAX_LEN = 32000,
};

/* The client's own name, then a UUID as Java prints it. */
static struct slice new_member_id(const struct group_call *call, struct uuid random)
{
    const struct join_group_request *in = call->request;
    struct slice prefix = in->group_instance_id.data ? in->group_instance_id : call->client_id;
    struct buf text = {0};
    buf_append(&text, prefix.data, min_size(prefix.len, MEMBER_ID_PREFIX_MAX_LEN));
    for (size_t i = 0; i < sizeof random.bytes; i++) {
        bool starts_part = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        buf_printf(&text, "%s%02x", starts_part ? "-" : "", random.bytes[i]);
    }
    struct slice id = arena_copy(call->arena, buf_slice(&text));
    buf_free(&text);
    return id;
}

static void take_terms(struct step *step, struct member *member, struct group_call *call)
{
    const struct join_group_request *in = call->request;
    member->session_timeout_ms = in->session_timeout_ms;
    member->rebalance_timeout_ms =
        call->version == 0 ? in->session_timeout_ms : in->rebalance_timeout_ms;
    roster_set_offers(step->roster, member, in->protocols, in->protocols_count);
    step_hold_join(step, member, call);
}

static void take_address(struct member *member, const struct group_call *call)
{
    owned_slice_set(&member->client_id, call->client_id);
    owned_slice_set(&member->client_host, arena_printf(call->arena, "/%s", call->client_host));
}

static void add_member(struct step *step, struct group_call *call, struct slice id)
{
    struct roster *roster = step->roster;
    const struct join_group_request *in = call->request;
    if (!roster_size(roster))
        owned_slice_set(&roster->protocol_type, in->protocol_type);
    if (roster->generation == 0)
        roster->newcomer_arrived = true;

    struct member *member = roster_add(roster, id, in->group_instance_id);
    member->is_new = true;
    take_address(member, call);
    take_terms(step, member, call);
    step_set_deadline(step, &member->deadline_ms, NEW_MEMBER_TIMEOUT_MS);
    phase_begin_rebalance(step, "a member joined", member);
}

/* A static member came back without its id. It fences its predecessor, and keeps its partitions
 * without a rebalance if it can. */
static void take_over(struct step *step, struct group_call *call, struct member *member,
                      struct slice id)
{
    struct roster *roster = step->roster;
    owned_slice_set(&member->leader_before_takeover, roster->leader->id);
    step_refuse_calls(step, member, KAFKA_FENCED_INSTANCE_ID);
    roster_rename(roster, member, id);
    take_address(member, call);
    take_terms(step, member, call);
    step_renew_session(step, member);

    /* While completing, the leader may be assigning to the old id. */
    if (roster->state == GROUP_STABLE && slice_equal(roster_vote(roster), roster->protocol_name))
        member->takeover_store = step_ask_store(step);
    else
        phase_begin_rebalance(step, "a static member came back", member);
}

static void join_without_id(struct step *step, struct group_call *call, struct uuid random)
{
    const struct join_group_request *in = call->request;
    struct slice id = new_member_id(call, random);
    bool is_static = in->group_instance_id.data != NULL;
    struct member *predecessor =
        is_static ? map_get(&step->roster->members_by_instance, in->group_instance_id) : NULL;

    if (predecessor) {
        take_over(step, call, predecessor, id);
    } else if (is_static || call->version < FIRST_VERSION_TO_NEED_AN_ID) {
        add_member(step, call, id);
    } else {
        roster_add_pending_id(step->roster, id, step->now_ms + in->session_timeout_ms);
        step_refuse_join(step, call, id, KAFKA_MEMBER_ID_REQUIRED);
    }
}

static void join_with_id(struct step *step, struct group_call *call)
{
    struct roster *roster = step->roster;
    const struct join_group_request *in = call->request;
    if (!in->group_instance_id.data && roster_remove_pending_id(roster, in->member_id)) {
        add_member(step, call, in->member_id);
        return;
    }

    enum kafka_error error;
    struct member *member = roster_identify(roster, in->member_id, in->group_instance_id, &error);
    if (!member) {
        step_refuse_join(step, call, in->member_id, error);
        return;
    }

    bool changed = !member_has_same_offers(member, in);
    /* That is how the leader asks for a new assignment, as when a topic has grown. */
    bool leader_asks = roster->state == GROUP_STABLE && member == roster->leader;
    if (roster->state != GROUP_PREPARING_REBALANCE && !changed && !leader_asks) {
        step_accept_join(step, call, member); /* It missed the answer. */
        return;
    }
    take_terms(step, member, call);
    phase_begin_rebalance(
        step, changed ? "a member changed its metadata" : "the leader joined again", member);
}

/* While preparing, places go to the first to join, so that a lowered limit takes hold. */
static bool has_room(const struct step *step, const struct member *member)
{
    const struct roster *roster = step->roster;
    if (roster->state == GROUP_PREPARING_REBALANCE)
        return (member && member->join) || roster->joins_waiting < (uint32_t)step->max_size;
    return member || roster_size(roster) < (uint32_t)step->max_size;
}

void rebalance_join(struct step *step, struct group_call *call, struct uuid random)
{
    struct roster *roster = step->roster;
    const struct join_group_request *in = call->request;
    struct member *member = map_get(&roster->members_by_id, in->member_id);

    if (!has_room(step, member)) {
        roster_remove_pending_id(roster, in->member_id);
        if (member)
            phase_drop_member(step, member, "a member exceeded group.max.size");
        step->advice = "the group is full; raise group.max.size";
        step_refuse_join(step, call, SLICE(""), KAFKA_GROUP_MAX_SIZE_REACHED);
    } else if (!roster_accepts_protocols(roster, in)) {
        step->advice = "it has no protocol in common with the group; give every member the same "
                       "partition.assignment.strategy, or this one another group.id";
        step_refuse_join(step, call, in->member_id, KAFKA_INCONSISTENT_GROUP_PROTOCOL);
    } else if (in->member_id.len) {
        join_with_id(step, call);
    } else {
        join_without_id(step, call, random);
    }
    phase_try_next_generation(step);
}
