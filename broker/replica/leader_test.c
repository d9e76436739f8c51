#include "replica/leader.h"

#include "zk/ids_testing.h"

enum {
    LAG_LIMIT_MS = 30000,
    START_MS = 1000000,
};

/* Broker 1 leads 2 and 3, with ten records that are all committed. */
static struct leader lead(struct ids isr, int32_t min_insync_replicas)
{
    struct leader leader = {.min_insync_replicas = min_insync_replicas,
                            .lag_limit_ms = LAG_LIMIT_MS,
                            .end_offset = 10,
                            .high_watermark = 10,
                            .epoch_start_offset = 10};
    leader_on_epoch(&leader, 1, IDS(1, 2, 3), isr, START_MS);
    leader_follower(&leader, 2)->alive = true;
    leader_follower(&leader, 3)->alive = true;
    return leader;
}

static struct leader_effects fetch_as(struct leader *leader, int32_t id, int64_t broker_epoch,
                                      int64_t offset, int64_t after_ms)
{
    struct follower_report report = {.end_offset = offset, .broker_epoch = broker_epoch};
    return leader_on_fetch(leader, leader_follower(leader, id), report, START_MS + after_ms);
}

static struct leader_effects fetch(struct leader *leader, int32_t id, int64_t offset,
                                   int64_t after_ms)
{
    return fetch_as(leader, id, 7, offset, after_ms);
}

UNIT_TEST(a_record_commits_once_every_member_has_it)
{
    struct leader leader = lead(IDS(1, 2, 3), 2);
    ck_assert(!leader_on_write(&leader, 15, START_MS).committed);
    ck_assert(!fetch(&leader, 2, 15, 1).committed);
    ck_assert(fetch(&leader, 3, 12, 2).committed);
    ck_assert_int_eq(leader.high_watermark, 12);
    ck_assert(!fetch(&leader, 3, 11, 3).committed);
    ck_assert_int_eq(leader.high_watermark, 12);
    leader_destroy(&leader);
}

UNIT_TEST(nothing_commits_below_the_minimum)
{
    struct leader leader = lead(IDS(1), 2);
    ck_assert(leader_below_min_isr(&leader));
    struct leader_effects effects = leader_on_write(&leader, 15, START_MS);
    ck_assert(!effects.committed && !effects.revoke_eligibility);

    ck_assert(fetch(&leader, 2, 15, 1).propose_isr);
    ck_assert_int_eq(leader.high_watermark, 10);
    ck_assert(leader_on_isr(&leader, IDS(1, 2), START_MS + 2).committed);
    ck_assert_int_eq(leader.high_watermark, 15);
    leader_destroy(&leader);
}

UNIT_TEST(a_minimum_above_the_replica_count_means_all_replicas)
{
    struct leader leader = lead(IDS(1, 2, 3), 5);
    ck_assert(!leader_below_min_isr(&leader));
    leader_on_isr(&leader, IDS(1, 2), START_MS);
    ck_assert(leader_below_min_isr(&leader));
    leader_destroy(&leader);
}

UNIT_TEST(a_leader_commits_alone_only_after_revoking_the_others)
{
    struct leader leader = lead(IDS(1, 2), 1);
    ck_assert(leader_on_isr(&leader, IDS(1), START_MS).revoke_eligibility);
    struct leader_effects effects = leader_on_write(&leader, 15, START_MS + 100);
    ck_assert(!effects.committed && !effects.revoke_eligibility);
    ck_assert(leader_on_eligibility_revoked(&leader, START_MS + 101).committed);
    leader_destroy(&leader);
}

UNIT_TEST(a_lagging_member_counts_until_its_removal_is_confirmed)
{
    struct leader leader = lead(IDS(1, 2, 3), 2);
    fetch(&leader, 3, 10, 0);
    ck_assert_int_eq(leader_on_write(&leader, 15, START_MS).review, REVIEW_FOR_LAG);
    fetch(&leader, 2, 15, 1);
    ck_assert(!leader_on_tick(&leader, START_MS + LAG_LIMIT_MS).propose_isr);

    struct leader_effects effects = leader_on_tick(&leader, START_MS + LAG_LIMIT_MS + 1);
    ck_assert(effects.propose_isr && !effects.committed);
    ck_assert_int_eq(leader_follower(&leader, 3)->state, FOLLOWER_LEAVING);
    ck_assert(leader_on_isr(&leader, IDS(1, 2), START_MS + LAG_LIMIT_MS + 2).committed);
    leader_destroy(&leader);
}

UNIT_TEST(an_idle_member_does_not_lag)
{
    struct leader leader = lead(IDS(1, 2, 3), 2);
    fetch(&leader, 2, 10, 0);
    ck_assert_int_eq(fetch(&leader, 3, 10, 0).review, REVIEW_NEVER);
    ck_assert(!leader_on_write(&leader, 11, START_MS + 100 * LAG_LIMIT_MS).propose_isr);
    leader_destroy(&leader);
}

UNIT_TEST(a_member_that_is_always_one_fetch_behind_stays)
{
    struct leader leader = lead(IDS(1, 2), 2);
    for (int64_t round = 0; round < 10; round++) {
        int64_t after_ms = round * LAG_LIMIT_MS / 3;
        leader_on_write(&leader, 11 + round, START_MS + after_ms);
        ck_assert(!fetch(&leader, 2, 10 + round, after_ms).propose_isr);
    }
    leader_destroy(&leader);
}

UNIT_TEST(commits_wait_for_a_proposed_member_until_it_is_refused)
{
    struct leader leader = lead(IDS(1, 2), 2);
    ck_assert(fetch(&leader, 3, 10, 0).propose_isr);
    leader_on_write(&leader, 15, START_MS + 500);
    ck_assert(!fetch(&leader, 2, 15, 501).committed);

    struct leader_effects effects = leader_on_refusal(&leader, START_MS + 502);
    ck_assert(effects.committed && !effects.propose_isr);
    ck_assert_int_eq(leader_follower(&leader, 3)->state, FOLLOWER_OUTSIDE);
    leader_destroy(&leader);
}

UNIT_TEST(one_proposal_is_in_flight_at_a_time)
{
    struct leader leader = lead(IDS(1), 2);
    ck_assert(fetch(&leader, 2, 10, 0).propose_isr);
    ck_assert(!fetch(&leader, 3, 10, 1).propose_isr);
    ck_assert(leader_on_isr(&leader, IDS(1, 2), START_MS + 2).propose_isr);
    ck_assert_int_eq(leader_follower(&leader, 3)->state, FOLLOWER_JOINING);
    leader_destroy(&leader);
}

UNIT_TEST(a_newcomer_must_reach_the_start_of_the_epoch)
{
    struct leader leader = lead(IDS(1, 2), 2);
    leader.high_watermark = 4;
    ck_assert(!fetch(&leader, 3, 9, 0).propose_isr);
    ck_assert(fetch(&leader, 3, 10, 1).propose_isr);
    leader_destroy(&leader);
}

UNIT_TEST(a_newcomer_that_had_caught_up_and_lost_its_tail_must_reach_it_again)
{
    struct leader leader = lead(IDS(1, 2), 2);
    leader.high_watermark = 4;
    leader_follower(&leader, 3)->alive = false;
    ck_assert(!fetch_as(&leader, 3, 7, 10, 0).propose_isr);
    ck_assert(!fetch_as(&leader, 3, 8, 9, 1).propose_isr);
    leader_follower(&leader, 3)->alive = true;
    ck_assert(!fetch_as(&leader, 3, 8, 9, 2).propose_isr);
    ck_assert(fetch_as(&leader, 3, 8, 10, 3).propose_isr);
    leader_destroy(&leader);
}

UNIT_TEST(a_dead_broker_is_not_proposed)
{
    struct leader leader = lead(IDS(1, 2), 2);
    leader_follower(&leader, 3)->alive = false;
    struct leader_effects effects = fetch(&leader, 3, 10, 0);
    ck_assert(!effects.propose_isr && effects.review == REVIEW_SOON);
    leader_destroy(&leader);
}

UNIT_TEST(a_newcomer_catches_a_high_watermark_that_never_rests)
{
    struct leader leader = lead(IDS(1, 2), 2);
    fetch(&leader, 3, 0, 0);
    leader_on_write(&leader, 20, START_MS + 1);
    fetch(&leader, 2, 20, 2);
    ck_assert(!fetch(&leader, 3, 10, 3).propose_isr);

    leader_on_write(&leader, 30, START_MS + 4);
    ck_assert(!fetch(&leader, 2, 30, 5).committed);
    ck_assert(fetch(&leader, 3, 20, 6).propose_isr);
    leader_destroy(&leader);
}

UNIT_TEST(a_proposal_names_the_process_that_caught_up)
{
    struct leader leader = lead(IDS(1, 2), 2);
    fetch_as(&leader, 3, 7, 10, 0);
    fetch_as(&leader, 3, 9, 0, 1);
    ck_assert_int_eq(leader_follower(&leader, 3)->joining_broker_epoch, 7);
    leader_destroy(&leader);
}

UNIT_TEST(a_late_fetch_of_a_dead_process_is_not_progress)
{
    struct leader leader = lead(IDS(1, 2), 2);
    leader_on_write(&leader, 15, START_MS);
    fetch_as(&leader, 2, 9, 10, 1);
    ck_assert(!fetch_as(&leader, 2, 7, 15, 2).committed);
    leader_destroy(&leader);
}

UNIT_TEST(a_new_epoch_forgets_where_the_followers_were)
{
    struct leader leader = lead(IDS(1, 2, 3), 2);
    leader_on_write(&leader, 15, START_MS);
    fetch(&leader, 2, 15, 1);
    ck_assert(!leader_on_epoch(&leader, 1, IDS(1, 2, 3), IDS(1, 2), START_MS + 2).committed);
    ck_assert(fetch(&leader, 2, 15, 3).committed);
    leader_destroy(&leader);
}
