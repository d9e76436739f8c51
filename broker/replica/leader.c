#include "replica/leader.h"

#include "wire/base/alloc.h"

enum {
    /* Under steady writes an outsider is always one fetch behind the high watermark, unless that
     * waits for it. It waits only for one that is this close, so a slow one delays nobody. */
    NEARLY_CAUGHT_UP_MS = 50,
    /* Two long polls at the default wait. */
    FETCH_FRESH_MS = 1000,
    PAUSE_AFTER_REFUSAL_MS = 200,
};

static const int64_t never_ms = INT64_MIN / 2;

#define FOLLOWERS_EACH(follower, leader)                  \
    for (struct follower *follower = (leader)->followers; \
         follower && follower < (leader)->followers + (leader)->follower_count; follower++)

struct follower *leader_follower(const struct leader *leader, int32_t id)
{
    FOLLOWERS_EACH (follower, leader)
        if (follower->id == id)
            return follower;
    return NULL;
}

int32_t leader_isr_size(const struct leader *leader)
{
    int32_t size = 1;
    FOLLOWERS_EACH (follower, leader)
        size += follower_in_isr(follower);
    return size;
}

int32_t leader_min_isr(const struct leader *leader)
{
    return (int32_t)min_i64(leader->min_insync_replicas, leader->follower_count + 1);
}

bool follower_is_fetching(const struct follower *follower, int64_t now_ms)
{
    return now_ms - follower->fetched_ms <= FETCH_FRESH_MS;
}

static bool is_nearly_caught_up(const struct leader *leader, const struct follower *outsider,
                                int64_t now_ms)
{
    return outsider->alive && now_ms >= leader->next_proposal_ms &&
           now_ms - outsider->caught_up_ms <= NEARLY_CAUGHT_UP_MS;
}

/* The high watermark alone is not enough: a new leader's may trail what its predecessor committed.
 */
static bool holds_all_commits(const struct leader *leader, const struct follower *follower)
{
    return follower->end_offset >= max_i64(leader->high_watermark, leader->epoch_start_offset);
}

static void ask_for_review(struct leader_effects *effects, enum review review)
{
    if (review > effects->review)
        effects->review = review;
}

static bool may_propose(const struct leader *leader, int64_t now_ms)
{
    return !leader->proposal_pending && now_ms >= leader->next_proposal_ms;
}

static void judge_member(const struct leader *leader, struct follower *member, int64_t now_ms,
                         struct leader_effects *effects)
{
    if (member->end_offset >= leader->end_offset)
        return;
    ask_for_review(effects, REVIEW_FOR_LAG);
    if (may_propose(leader, now_ms) && now_ms - member->caught_up_ms > leader->lag_limit_ms) {
        member->state = FOLLOWER_LEAVING;
        effects->propose_isr = true;
    }
}

static void judge_outsider(const struct leader *leader, struct follower *outsider, int64_t now_ms,
                           struct leader_effects *effects)
{
    bool keeps_up = outsider->end_offset >= leader->end_offset ||
                    now_ms - outsider->caught_up_ms <= leader->lag_limit_ms;
    bool is_fit =
        follower_is_fetching(outsider, now_ms) && keeps_up && holds_all_commits(leader, outsider);
    if (is_fit && outsider->alive && may_propose(leader, now_ms)) {
        outsider->state = FOLLOWER_JOINING;
        outsider->joining_broker_epoch = outsider->broker_epoch;
        effects->propose_isr = true;
    } else if ((is_fit && !leader->proposal_pending) ||
               is_nearly_caught_up(leader, outsider, now_ms)) {
        ask_for_review(effects, REVIEW_SOON);
    }
}

static bool may_commit(struct leader *leader, struct leader_effects *effects)
{
    int32_t isr_size = leader_isr_size(leader);
    if (isr_size < leader_min_isr(leader))
        return false;
    if (isr_size > 1 || leader->follower_count == 0)
        return true;
    if (leader->others == OTHERS_ELIGIBLE) {
        leader->others = OTHERS_BEING_REVOKED;
        effects->revoke_eligibility = true;
    }
    return leader->others == OTHERS_REVOKED;
}

static int64_t offset_held_by_all(const struct leader *leader, int64_t now_ms)
{
    int64_t offset = leader->end_offset;
    FOLLOWERS_EACH (follower, leader)
        if (follower->state != FOLLOWER_OUTSIDE || is_nearly_caught_up(leader, follower, now_ms))
            offset = min_i64(offset, follower->end_offset);
    return offset;
}

/* Every event ends here. */
struct leader_effects leader_on_tick(struct leader *leader, int64_t now_ms)
{
    struct leader_effects effects = {0};
    FOLLOWERS_EACH (follower, leader) {
        if (follower->state == FOLLOWER_IN_SYNC)
            judge_member(leader, follower, now_ms, &effects);
        else if (follower->state == FOLLOWER_OUTSIDE)
            judge_outsider(leader, follower, now_ms, &effects);
    }
    leader->proposal_pending |= effects.propose_isr;

    int64_t held = offset_held_by_all(leader, now_ms);
    if (may_commit(leader, &effects) && held > leader->high_watermark) {
        leader->high_watermark = held;
        effects.committed = true;
    }
    return effects;
}

struct leader_effects leader_on_epoch(struct leader *leader, int32_t own_id, struct ids replicas,
                                      struct ids isr, int64_t now_ms)
{
    /* Positions are forgotten even if we led before: another may have led in between. */
    struct leader before = *leader;
    leader->followers = xcalloc(replicas.count, sizeof *leader->followers);
    leader->follower_count = 0;
    for (size_t i = 0; i < replicas.count; i++) {
        int32_t id = replicas.items[i];
        if (id == own_id || leader_follower(leader, id))
            continue;
        const struct follower *known = leader_follower(&before, id);
        leader->followers[leader->follower_count++] = (struct follower){
            .id = id,
            .end_offset = -1,
            .start_offset = -1,
            .broker_epoch = known ? known->broker_epoch : -1,
            .caught_up_ms = ids_contain(isr, id) ? now_ms : never_ms,
            .fetched_ms = never_ms,
            .leader_end_when_fetched = INT64_MAX,
        };
    }
    free(before.followers);
    leader->next_proposal_ms = now_ms;
    return leader_on_isr(leader, isr, now_ms);
}

struct leader_effects leader_on_write(struct leader *leader, int64_t end_offset, int64_t now_ms)
{
    /* Fetch sessions say nothing of an idle partition, so a member's lag starts with this write. */
    FOLLOWERS_EACH (follower, leader)
        if (follower->state != FOLLOWER_OUTSIDE && follower->end_offset >= leader->end_offset)
            follower->caught_up_ms = now_ms;
    leader->end_offset = end_offset;
    return leader_on_tick(leader, now_ms);
}

struct leader_effects leader_on_fetch(struct leader *leader, struct follower *follower,
                                      struct follower_report report, int64_t now_ms)
{
    /* A late request of a dead process says nothing of its successor's disk. */
    if (report.broker_epoch >= 0 && report.broker_epoch < follower->broker_epoch)
        return (struct leader_effects){0};

    if (report.end_offset >= leader->end_offset)
        follower->caught_up_ms = now_ms;
    else if (report.end_offset >= follower->leader_end_when_fetched)
        follower->caught_up_ms = max_i64(follower->caught_up_ms, follower->fetched_ms);
    follower->end_offset = report.end_offset;
    follower->start_offset = report.start_offset;
    follower->broker_epoch = report.broker_epoch;
    follower->fetched_ms = now_ms;
    follower->leader_end_when_fetched = leader->end_offset;
    return leader_on_tick(leader, now_ms);
}

struct leader_effects leader_on_isr(struct leader *leader, struct ids isr, int64_t now_ms)
{
    FOLLOWERS_EACH (follower, leader)
        follower->state = ids_contain(isr, follower->id) ? FOLLOWER_IN_SYNC : FOLLOWER_OUTSIDE;
    leader->proposal_pending = false;
    leader->others = OTHERS_ELIGIBLE;
    return leader_on_tick(leader, now_ms);
}

struct leader_effects leader_on_refusal(struct leader *leader, int64_t now_ms)
{
    FOLLOWERS_EACH (follower, leader)
        follower->state = follower_in_isr(follower) ? FOLLOWER_IN_SYNC : FOLLOWER_OUTSIDE;
    leader->proposal_pending = false;
    leader->next_proposal_ms = now_ms + PAUSE_AFTER_REFUSAL_MS;
    return leader_on_tick(leader, now_ms);
}

struct leader_effects leader_on_eligibility_revoked(struct leader *leader, int64_t now_ms)
{
    leader->others = OTHERS_REVOKED;
    return leader_on_tick(leader, now_ms);
}

void leader_destroy(struct leader *leader)
{
    free(leader->followers);
    *leader = (struct leader){0};
}
