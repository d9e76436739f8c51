/* What a partition's leader decides: its high watermark, and which followers belong in the ISR.
 * Pure steps: events and the time go in, and the caller acts on what comes out.
 *
 * A record is committed once every member of the maximal ISR holds it. That is the ISR which the
 * controller has confirmed, plus any follower proposed for it; a follower proposed for removal
 * still counts. So whichever way a proposal in flight ends, every member holds every commit. */
#pragma once
#include "wire/base/util.h"
#include "zk/ids.h"

enum follower_state {
    FOLLOWER_OUTSIDE,
    FOLLOWER_JOINING,
    FOLLOWER_IN_SYNC,
    FOLLOWER_LEAVING,
};

struct follower {
    int32_t id;
    enum follower_state state;
    bool alive;                   /* As the controller last said. Matters only outside the ISR. */
    int64_t end_offset;           /* -1 until it has fetched in this leader epoch. */
    int64_t start_offset;         /* Likewise. */
    int64_t broker_epoch;         /* Of the process that reported those; -1 if it did not say. */
    int64_t joining_broker_epoch; /* Of the process that was found fit to join. */
    int64_t caught_up_ms;
    int64_t fetched_ms;
    int64_t leader_end_when_fetched;
};

struct leader {
    struct follower *followers;
    int32_t follower_count;
    int32_t min_insync_replicas; /* The setting. */
    int64_t lag_limit_ms;

    int64_t end_offset;
    int64_t high_watermark;
    int64_t epoch_start_offset;
    bool proposal_pending;
    int64_t next_proposal_ms;
    /* Those who left a one-member ISR stay eligible to lead until the leader revokes that. */
    enum {
        OTHERS_ELIGIBLE,
        OTHERS_BEING_REVOKED,
        OTHERS_REVOKED,
    } others;
};

/* From the least urgent. */
enum review {
    REVIEW_NEVER,
    REVIEW_FOR_LAG, /* A few times within the lag limit. */
    REVIEW_SOON,    /* A newcomer, or the high watermark, waits for a short while to pass. */
};

struct leader_effects {
    bool committed;          /* The high watermark rose. */
    bool propose_isr;        /* Send the controller all who are IN_SYNC or JOINING. */
    bool revoke_eligibility; /* Then call leader_on_eligibility_revoked(). */
    enum review review;      /* When leader_on_tick() is next needed. */
};

struct follower_report {
    int64_t end_offset;
    int64_t start_offset;
    int64_t broker_epoch;
};

/* The caller has set the offsets and settings. leader may be all zeroes or lead an older epoch. */
struct leader_effects leader_on_epoch(struct leader *leader, int32_t own_id, struct ids replicas,
                                      struct ids isr, int64_t now_ms);
struct leader_effects leader_on_write(struct leader *leader, int64_t end_offset, int64_t now_ms);
/* Only for a fetch of this leader epoch, from a log that has not diverged. */
struct leader_effects leader_on_fetch(struct leader *leader, struct follower *follower,
                                      struct follower_report report, int64_t now_ms);
/* The controller has stored this ISR, under a new partition epoch. */
struct leader_effects leader_on_isr(struct leader *leader, struct ids isr, int64_t now_ms);
/* The controller has not stored the proposal, and never will. */
struct leader_effects leader_on_refusal(struct leader *leader, int64_t now_ms);
struct leader_effects leader_on_eligibility_revoked(struct leader *leader, int64_t now_ms);
/* Also for a change of the settings. */
struct leader_effects leader_on_tick(struct leader *leader, int64_t now_ms);

/* NULL if that broker is not one. */
struct follower *leader_follower(const struct leader *leader, int32_t id);

/* Of the confirmed ISR, with the leader. */
int32_t leader_isr_size(const struct leader *leader);
/* A minimum above the number of replicas means all of them. */
int32_t leader_min_isr(const struct leader *leader);

static inline bool leader_below_min_isr(const struct leader *leader)
{
    return leader_isr_size(leader) < leader_min_isr(leader);
}

static inline bool follower_in_isr(const struct follower *follower)
{
    return follower->state == FOLLOWER_IN_SYNC || follower->state == FOLLOWER_LEAVING;
}

/* Whether it has fetched so lately that it is probably still at work. */
bool follower_is_fetching(const struct follower *follower, int64_t now_ms);

/* Leaves it all zeroes. */
void leader_destroy(struct leader *leader);
