#include "group/members.h"

#include "group/capacity.h"
#include "group/journal.h"
#include "group/rebalance.h"
#include "os/note.h"

struct pending_store {
    struct group *group;
    uint64_t number;
};

static void finish_step(struct group *group, struct step *step);

static void begin_step(struct group *group, struct step *step)
{
    const struct groups *groups = group->shard->owner;
    *step = (struct step){
        .roster = &group->roster,
        .now_ms = groups->os->now_ms,
        .wall_ms = groups->os->wall_ms,
        .initial_delay_ms = groups->config->group_initial_rebalance_delay_ms,
        .max_size = groups->config->group_max_size,
    };
    list_init(&step->answered);
}

static void report_store(struct group *group, uint64_t number, enum kafka_error error)
{
    struct os *os = group->shard->owner->os;
    if (error == KAFKA_MESSAGE_TOO_LARGE) {
        note_error(os,
                   "group %.*s is too large to store; raise max.message.bytes of the topic "
                   "__consumer_offsets",
                   SLICE_ARGS(group->id));
        error = KAFKA_UNKNOWN_SERVER_ERROR;
    } else if (error == KAFKA_REQUEST_TIMED_OUT) {
        error = KAFKA_REBALANCE_IN_PROGRESS;
    }
    struct step step;
    begin_step(group, &step);
    rebalance_stored(&step, number, error);
    finish_step(group, &step);
}

static void on_stored(void *arg, enum kafka_error error)
{
    struct pending_store *store = arg;
    report_store(store->group, store->number, error);
    free(store);
}

static void store_roster(struct group *group, uint64_t number)
{
    struct pending_store *store = NEW(struct pending_store);
    *store = (struct pending_store){group, number};
    /* Even if this write fails: an earlier roster may be there, and expiry counts from now. */
    group->roster_is_stored = true;
    struct write *write = write_begin(group);
    write_roster(write);
    enum kafka_error error = write_submit(write, on_stored, store);
    if (error)
        on_stored(store, error);
}

static void note_step(const struct group *group, const struct step *step)
{
    struct os *os = group->shard->owner->os;
    const struct roster *roster = &group->roster;
    if (step->cause)
        note_info(os, "group %.*s rebalances after generation %d: %s%s%s", SLICE_ARGS(group->id),
                  roster->generation - step->new_generation, step->cause,
                  step->culprit[0] ? ": " : "", step->culprit);
    if (step->new_generation)
        note_info(os, "group %.*s is at generation %d; members: %u", SLICE_ARGS(group->id),
                  roster->generation, roster_size(roster));
}

static void on_timer(void *arg)
{
    struct group *group = arg;
    struct step step;
    begin_step(group, &step);
    rebalance_tick(&step);
    finish_step(group, &step);
    group_release(group);
}

static void set_timer(struct group *group)
{
    struct os *os = group->shard->owner->os;
    int64_t wake_ms = group->roster.wake_ms;
    if (timer_running(&group->timer) && group->timer.deadline_ms == wake_ms)
        return;
    timer_stop(&group->timer);
    if (wake_ms == INT64_MAX)
        return;
    timer_init(&group->timer, os, on_timer, group);
    timer_start(&group->timer, max_i64(wake_ms - os->now_ms, 0));
}

static void finish_step(struct group *group, struct step *step)
{
    note_step(group, step);
    struct group_call *call;
    while ((call = LIST_POP(&step->answered, struct group_call, link)))
        call->done(call);
    if (step->store)
        store_roster(group, step->store);
    set_timer(group);
}

/* A group that is not known reads as an empty one. Pair it with close_group(). */
static struct group *open_group(struct groups *groups, struct slice id, struct step *step,
                                enum kafka_error *error)
{
    *error = KAFKA_INVALID_GROUP_ID;
    struct shard *shard = id.len ? shard_for(groups, id, error) : NULL;
    if (!shard)
        return NULL;
    struct group *group = group_reserve(shard, id);
    begin_step(group, step);
    return group;
}

static void close_group(struct group *group, struct step *step)
{
    finish_step(group, step);
    group_release(group);
}

void groups_join(struct groups *groups, struct group_call *call)
{
    const struct join_group_request *in = call->request;
    struct join_group_response *out = call->response;
    struct step step;
    enum kafka_error error;
    struct group *group = open_group(groups, in->group_id, &step, &error);
    if (group) {
        if (in->session_timeout_ms < groups->config->group_min_session_timeout_ms ||
            in->session_timeout_ms > groups->config->group_max_session_timeout_ms) {
            error = KAFKA_INVALID_SESSION_TIMEOUT;
            step.advice = "its session.timeout.ms must lie between the broker's "
                          "group.min.session.timeout.ms and group.max.session.timeout.ms";
        } else if (!capacity_admits_member(group, call, in->member_id)) {
            error = KAFKA_GROUP_MAX_SIZE_REACHED;
        } else {
            rebalance_join(&step, call, os_random_uuid(groups->os));
        }
        if (step.advice)
            note_sparingly(groups->os, NOTE_INFO, "group %.*s refuses client %.*s at %s: %s",
                           SLICE_ARGS(group->id), SLICE_ARGS(call->client_id), call->client_host,
                           step.advice);
        close_group(group, &step);
    }
    if (error) {
        out->error_code = error;
        out->member_id = in->member_id;
        out->protocol_name = SLICE_NULL;
        call->done(call);
    }
}

void groups_sync(struct groups *groups, struct group_call *call)
{
    const struct sync_group_request *in = call->request;
    struct sync_group_response *out = call->response;
    struct step step;
    enum kafka_error error = KAFKA_INCONSISTENT_GROUP_PROTOCOL;
    bool lacks_protocol = call->version >= FIRST_SYNC_VERSION_WITH_PROTOCOL &&
                          (!in->protocol_type.data || !in->protocol_name.data);
    struct group *group = lacks_protocol ? NULL : open_group(groups, in->group_id, &step, &error);
    if (group) {
        bool fits = capacity_admits_member(group, call, in->member_id);
        if (fits)
            rebalance_sync(&step, call);
        close_group(group, &step);
        if (fits)
            return;
        error = KAFKA_POLICY_VIOLATION;
    }
    /* The rebalance that it belongs to died with the last coordinator. */
    out->error_code =
        error == KAFKA_COORDINATOR_LOAD_IN_PROGRESS ? KAFKA_REBALANCE_IN_PROGRESS : error;
    call->done(call);
}

void groups_heartbeat(struct groups *groups, struct group_call *call)
{
    const struct heartbeat_request *in = call->request;
    struct heartbeat_response *out = call->response;
    struct step step;
    enum kafka_error error;
    struct group *group = open_group(groups, in->group_id, &step, &error);
    if (group) {
        error = rebalance_heartbeat(&step, in);
        close_group(group, &step);
    }
    /* Sessions start afresh after the load, so the member has nothing to fear. */
    out->error_code = error == KAFKA_COORDINATOR_LOAD_IN_PROGRESS ? KAFKA_NONE : error;
    call->done(call);
}

void groups_leave(struct groups *groups, struct group_call *call)
{
    const struct leave_group_request *in = call->request;
    struct leave_group_response *out = call->response;
    struct step step;
    enum kafka_error error;
    struct group *group = open_group(groups, in->group_id, &step, &error);
    if (group) {
        rebalance_leave(&step, call);
        close_group(group, &step);
        return;
    }
    out->error_code = error;
    call->done(call);
}

enum kafka_error members_admit_commit(struct group *group,
                                      const struct offset_commit_request *commit)
{
    struct step step;
    begin_step(group, &step);
    enum kafka_error error = rebalance_admit_commit(&step, commit);
    finish_step(group, &step);
    return error;
}

void members_resume(struct group *group)
{
    struct step step;
    begin_step(group, &step);
    rebalance_resume(&step);
    finish_step(group, &step);
}

void members_resign(struct group *group)
{
    struct step step;
    begin_step(group, &step);
    rebalance_resign(&step);
    finish_step(group, &step);
}
