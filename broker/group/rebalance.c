/* Every step but the join. */
#include "group/phase.h"

enum {
    FIRST_JOIN_VERSION_TO_SKIP_ASSIGNMENT = 9,
    FIRST_LEAVE_VERSION_WITH_MEMBERS = 3,
};

static struct member *identify_in_generation(const struct roster *roster, struct slice id,
                                             struct slice instance_id, int32_t generation,
                                             enum kafka_error *error)
{
    struct member *member = roster_identify(roster, id, instance_id, error);
    if (!member || generation == roster->generation)
        return member;
    *error = KAFKA_ILLEGAL_GENERATION;
    return NULL;
}

static enum kafka_error check_sync(const struct roster *roster, const struct group_call *call)
{
    const struct sync_group_request *in = call->request;
    if (call->version >= FIRST_SYNC_VERSION_WITH_PROTOCOL &&
        !(slice_equal(in->protocol_type, roster->protocol_type) &&
          slice_equal(in->protocol_name, roster->protocol_name)))
        return KAFKA_INCONSISTENT_GROUP_PROTOCOL;
    return roster->state == GROUP_PREPARING_REBALANCE ? KAFKA_REBALANCE_IN_PROGRESS : KAFKA_NONE;
}

/* No member hears of it before it is stored. */
static void take_assignments(struct step *step, const struct sync_group_request *sync)
{
    struct roster *roster = step->roster;
    ROSTER_EACH (member, roster)
        owned_slice_set(&member->assignment, SLICE_NULL);
    WIRE_EACH (given, sync, assignments) {
        struct member *member = map_get(&roster->members_by_id, given->member_id);
        if (member)
            owned_slice_set(&member->assignment, given->assignment);
    }
    roster->assignment_store = step_ask_store(step);
}

void rebalance_sync(struct step *step, struct group_call *call)
{
    struct roster *roster = step->roster;
    const struct sync_group_request *in = call->request;
    enum kafka_error error;
    struct member *member = identify_in_generation(roster, in->member_id, in->group_instance_id,
                                                   in->generation_id, &error);
    if (member)
        error = check_sync(roster, call);
    if (!member || error) {
        step_answer_sync(step, call, NULL, error);
        return;
    }

    member->owes_sync = false;
    if (roster->state == GROUP_STABLE) {
        step_renew_session(step, member);
        step_answer_sync(step, call, member, KAFKA_NONE);
        return;
    }
    if (member->sync)
        step_answer_sync(step, member->sync, NULL, KAFKA_REBALANCE_IN_PROGRESS);
    member->sync = call;
    if (member == roster->leader)
        take_assignments(step, in);
}

static enum kafka_error leave(struct step *step, struct slice id, struct slice instance_id)
{
    struct roster *roster = step->roster;
    if (roster_remove_pending_id(roster, id))
        return KAFKA_NONE;

    /* An operator names a static member by its instance alone. */
    enum kafka_error error = KAFKA_UNKNOWN_MEMBER_ID;
    struct member *member = !id.len && instance_id.data
                                ? map_get(&roster->members_by_instance, instance_id)
                                : roster_identify(roster, id, instance_id, &error);
    if (!member)
        return error;
    phase_drop_member(step, member, "a member left");
    return KAFKA_NONE;
}

void rebalance_leave(struct step *step, struct group_call *call)
{
    const struct leave_group_request *in = call->request;
    struct leave_group_response *out = call->response;
    if (call->version < FIRST_LEAVE_VERSION_WITH_MEMBERS) {
        out->error_code = leave(step, in->member_id, SLICE_NULL);
    } else {
        struct leave_group_response_member *result =
            WIRE_ARRAY(call->arena, out, members, leave_group_response_member, in->members_count);
        WIRE_EACH (leaver, in, members) {
            result->member_id = leaver->member_id;
            result->group_instance_id = leaver->group_instance_id;
            result->error_code = leave(step, leaver->member_id, leaver->group_instance_id);
            result++;
        }
    }
    step_answer(step, call);
    phase_try_next_generation(step);
}

enum kafka_error rebalance_heartbeat(struct step *step, const struct heartbeat_request *heartbeat)
{
    enum kafka_error error;
    struct member *member =
        identify_in_generation(step->roster, heartbeat->member_id, heartbeat->group_instance_id,
                               heartbeat->generation_id, &error);
    if (!member)
        return error;
    step_renew_session(step, member);
    return step->roster->state == GROUP_PREPARING_REBALANCE ? KAFKA_REBALANCE_IN_PROGRESS
                                                            : KAFKA_NONE;
}

enum kafka_error rebalance_admit_commit(struct step *step,
                                        const struct offset_commit_request *commit)
{
    const struct roster *roster = step->roster;
    int32_t generation = commit->generation_id_or_member_epoch;
    if (generation < 0 && roster->state == GROUP_EMPTY)
        return KAFKA_NONE; /* A tool, or a consumer that picks its own partitions. */

    enum kafka_error error;
    struct member *member = identify_in_generation(roster, commit->member_id,
                                                   commit->group_instance_id, generation, &error);
    if (!member)
        return error;
    if (roster->state == GROUP_COMPLETING_REBALANCE)
        return KAFKA_REBALANCE_IN_PROGRESS;
    step_renew_session(step, member);
    return KAFKA_NONE;
}

enum kafka_error rebalance_admit_transaction(const struct roster *roster,
                                             const struct offset_commit_request *commit)
{
    int32_t generation = commit->generation_id_or_member_epoch;
    bool names_member = commit->member_id.len || commit->group_instance_id.data;
    enum kafka_error error = KAFKA_NONE;
    if (generation >= 0 || (names_member && roster->state != GROUP_EMPTY))
        identify_in_generation(roster, commit->member_id, commit->group_instance_id, generation,
                               &error);
    return error;
}

static void finish_takeover(struct step *step, struct member *member, enum kafka_error error)
{
    struct group_call *call = step_take_join(step, member);
    step_renew_session(step, member);
    if (error) {
        step_refuse_join(step, call, SLICE(""), error);
        return;
    }

    /* A stable group would ignore a new assignment, so the leader must not make one. An old client
     * can only be stopped by letting it think that another leads. */
    struct join_group_response *out = call->response;
    step_accept_join(step, call, member);
    if (call->version >= FIRST_JOIN_VERSION_TO_SKIP_ASSIGNMENT) {
        out->skip_assignment = member == step->roster->leader;
    } else {
        out->leader = member->leader_before_takeover;
        out->members_count = 0;
    }
}

void rebalance_stored(struct step *step, uint64_t store, enum kafka_error error)
{
    struct roster *roster = step->roster;
    ROSTER_EACH (member, roster)
        if (member->takeover_store == store)
            finish_takeover(step, member, error);
    if (roster->assignment_store != store)
        return;

    roster->assignment_store = 0;
    phase_release_syncs(step, error);
    if (error)
        phase_begin_rebalance(step, "the assignment could not be stored", NULL);
    else
        step_set_state(step, GROUP_STABLE);
}

/* A member that waits for the coordinator cannot send heartbeats. */
static int64_t session_deadline_ms(const struct member *member)
{
    return (member->join || member->sync) && !member->is_new ? INT64_MAX : member->deadline_ms;
}

static void drop_members_owing_sync(struct step *step)
{
    struct roster *roster = step->roster;
    roster->phase_deadline_ms = INT64_MAX;

    /* Dropping the first would forgive the others. */
    VEC(struct member *) late = {0};
    ROSTER_EACH (member, roster)
        if (member->owes_sync)
            VEC_PUSH(&late, member);
    VEC_EACH (member, &late)
        phase_drop_member(step, *member, "a member did not sync in time");
    VEC_FREE(&late);
}

void rebalance_tick(struct step *step)
{
    struct roster *roster = step->roster;
    if (roster->state != GROUP_PREPARING_REBALANCE && step->now_ms >= roster->phase_deadline_ms)
        drop_members_owing_sync(step);
    ROSTER_EACH (member, roster)
        if (step->now_ms >= session_deadline_ms(member))
            phase_drop_member(step, member, "a member's session timed out");
    MAP_EACH (pending, &roster->pending_ids, struct pending_id)
        if (step->now_ms >= pending->deadline_ms)
            roster_remove_pending_id(roster, pending->id);
    phase_try_next_generation(step);

    roster->wake_ms = roster->phase_deadline_ms;
    ROSTER_EACH (member, roster)
        roster->wake_ms = min_i64(roster->wake_ms, session_deadline_ms(member));
    MAP_EACH (pending, &roster->pending_ids, struct pending_id)
        roster->wake_ms = min_i64(roster->wake_ms, pending->deadline_ms);
}

void rebalance_resume(struct step *step)
{
    ROSTER_EACH (member, step->roster)
        step_renew_session(step, member);
    if (roster_size(step->roster) > (uint32_t)step->max_size)
        phase_begin_rebalance(step, "it exceeds group.max.size", NULL);
}

void rebalance_resign(struct step *step)
{
    ROSTER_EACH (member, step->roster)
        step_refuse_calls(step, member, KAFKA_NOT_COORDINATOR);
    step->roster->wake_ms = INT64_MAX;
}
