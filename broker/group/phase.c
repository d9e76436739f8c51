#include "group/phase.h"

#include <stdio.h>

void step_answer(struct step *step, struct group_call *call)
{
    list_append(&step->answered, &call->link);
}

void step_refuse_join(struct step *step, struct group_call *call, struct slice member_id,
                      enum kafka_error error)
{
    struct join_group_response *out = call->response;
    out->error_code = error;
    out->member_id = arena_copy(call->arena, member_id);
    out->protocol_name = SLICE_NULL;
    step_answer(step, call);
}

void step_accept_join(struct step *step, struct group_call *call, const struct member *member)
{
    const struct roster *roster = step->roster;
    struct join_group_response *out = call->response;
    out->generation_id = roster->generation;
    out->protocol_type = roster->protocol_type;
    out->protocol_name = roster->protocol_name;
    out->leader = roster->leader->id;
    out->member_id = member->id;
    if (member == roster->leader) {
        struct join_group_response_member *listed =
            WIRE_ARRAY(call->arena, out, members, join_group_response_member, roster_size(roster));
        ROSTER_EACH (each, roster) {
            listed->member_id = each->id;
            listed->group_instance_id = each->instance_id;
            listed->metadata = member_metadata(each, roster->protocol_name);
            listed++;
        }
    }
    step_answer(step, call);
}

void step_answer_sync(struct step *step, struct group_call *call, const struct member *member,
                      enum kafka_error error)
{
    struct sync_group_response *out = call->response;
    out->error_code = error;
    if (!error) {
        out->protocol_type = step->roster->protocol_type;
        out->protocol_name = step->roster->protocol_name;
        out->assignment = member->assignment;
    }
    step_answer(step, call);
}

void step_hold_join(struct step *step, struct member *member, struct group_call *call)
{
    if (member->join)
        step_refuse_join(step, step_take_join(step, member), member->id,
                         KAFKA_REBALANCE_IN_PROGRESS);
    member->join = call;
    step->roster->joins_waiting++;
}

struct group_call *step_take_join(struct step *step, struct member *member)
{
    struct group_call *call = member->join;
    member->join = NULL;
    member->takeover_store = 0;
    step->roster->joins_waiting--;
    return call;
}

void step_refuse_calls(struct step *step, struct member *member, enum kafka_error error)
{
    if (member->join)
        step_refuse_join(step, step_take_join(step, member),
                         error == KAFKA_UNKNOWN_MEMBER_ID ? SLICE("") : member->id, error);
    if (member->sync)
        step_answer_sync(step, member->sync, NULL, error);
    member->sync = NULL;
}

void step_set_deadline(struct step *step, int64_t *deadline_ms, int64_t delay_ms)
{
    *deadline_ms = step->now_ms + delay_ms;
    step->roster->wake_ms = min_i64(step->roster->wake_ms, *deadline_ms);
}

void step_renew_session(struct step *step, struct member *member)
{
    if (!member->is_new)
        step_set_deadline(step, &member->deadline_ms, member->session_timeout_ms);
}

void step_set_state(struct step *step, enum group_state state)
{
    step->roster->state = state;
    step->roster->state_since_wall_ms = step->wall_ms;
}

uint64_t step_ask_store(struct step *step)
{
    step->store = ++step->roster->stores;
    return step->store;
}

static void blame(struct step *step, const char *cause, const struct member *culprit)
{
    if (step->cause)
        return;
    struct slice id = culprit ? culprit->id : SLICE("");
    step->cause = cause;
    (void)snprintf(step->culprit, sizeof step->culprit, "%.*s", SLICE_ARGS(id));
}

void phase_release_syncs(struct step *step, enum kafka_error error)
{
    ROSTER_EACH (member, step->roster) {
        if (!member->sync)
            continue;
        step_answer_sync(step, member->sync, member, error);
        member->sync = NULL;
        step_renew_session(step, member);
    }
}

void phase_begin_rebalance(struct step *step, const char *cause, const struct member *culprit)
{
    struct roster *roster = step->roster;
    if (roster->state == GROUP_PREPARING_REBALANCE)
        return;
    blame(step, cause, culprit);
    phase_release_syncs(step, KAFKA_REBALANCE_IN_PROGRESS);
    roster->assignment_store = 0;
    ROSTER_EACH (member, roster) {
        member->owes_sync = false;
        member->takeover_store = 0; /* Its join now counts for the next generation. */
    }

    int64_t timeout_ms = roster_rebalance_timeout_ms(roster);
    roster->gathering = roster->state == GROUP_EMPTY;
    roster->gathering_left_ms = max_i64(timeout_ms - step->initial_delay_ms, 0);
    roster->newcomer_arrived = false;
    step_set_deadline(step, &roster->phase_deadline_ms,
                      roster->gathering ? step->initial_delay_ms : timeout_ms);
    step_set_state(step, GROUP_PREPARING_REBALANCE);
}

void phase_drop_member(struct step *step, struct member *member, const char *cause)
{
    blame(step, cause, member);
    step_refuse_calls(step, member, KAFKA_UNKNOWN_MEMBER_ID);
    roster_remove(step->roster, member);
    phase_begin_rebalance(step, cause, NULL);
}

/* A group that is starting up waits on while members keep arriving. */
static bool extend_gathering(struct step *step)
{
    struct roster *roster = step->roster;
    int64_t delay_ms = min_i64(step->initial_delay_ms, roster->gathering_left_ms);
    roster->gathering = roster->gathering && roster->newcomer_arrived && delay_ms > 0;
    if (!roster->gathering)
        return false;
    roster->newcomer_arrived = false;
    roster->gathering_left_ms -= delay_ms;
    step_set_deadline(step, &roster->phase_deadline_ms, delay_ms);
    return true;
}

static bool joining_is_over(struct step *step)
{
    const struct roster *roster = step->roster;
    if (step->now_ms >= roster->phase_deadline_ms)
        return !extend_gathering(step);
    return !roster->gathering && roster->joins_waiting == roster_size(roster) &&
           !roster->pending_ids.count;
}

static void begin_empty_generation(struct step *step)
{
    owned_slice_set(&step->roster->protocol_name, SLICE_NULL);
    step->roster->phase_deadline_ms = INT64_MAX;
    step_set_state(step, GROUP_EMPTY);
    step_ask_store(step);
}

static void begin_generation(struct step *step)
{
    struct roster *roster = step->roster;
    ROSTER_EACH (member, roster)
        if (!roster->leader->join && member->join)
            roster->leader = member;
    owned_slice_set(&roster->protocol_name, roster_vote(roster));
    step_set_state(step, GROUP_COMPLETING_REBALANCE);
    step_set_deadline(step, &roster->phase_deadline_ms, roster_rebalance_timeout_ms(roster));

    ROSTER_EACH (member, roster) {
        if (member->join)
            step_accept_join(step, step_take_join(step, member), member);
        member->is_new = false;
        member->owes_sync = true;
        step_renew_session(step, member);
    }
}

void phase_try_next_generation(struct step *step)
{
    struct roster *roster = step->roster;
    if (roster->state != GROUP_PREPARING_REBALANCE || !joining_is_over(step))
        return;

    ROSTER_EACH (member, roster)
        if (!member->join && !member->instance_id.data)
            phase_drop_member(step, member, "a member did not join in time");
    if (roster_size(roster) && !roster->joins_waiting) {
        /* Only absent static members are left, and none can lead. Their sessions end this. */
        const int64_t least_wait_ms = 1000;
        step_set_deadline(step, &roster->phase_deadline_ms,
                          max_i64(roster_rebalance_timeout_ms(roster), least_wait_ms));
        return;
    }

    roster->generation = roster->generation == INT32_MAX ? 1 : roster->generation + 1;
    step->new_generation = true;
    if (roster_size(roster))
        begin_generation(step);
    else
        begin_empty_generation(step);
}
