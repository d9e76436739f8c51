#include "controller/decide.h"

#include "wire/base/alloc.h"
#include "zk/ids_testing.h"

/* Three replicas, all well, led by broker 1. Each step applies its decision, as the loop does. */
struct story {
    struct arena arena;
    struct facts facts;
    struct leadership now;
    struct log_end log_ends[3];
};

static const int32_t all_three[] = {1, 2, 3};

static struct story *story_begin(void)
{
    struct story *story = NEW(struct story);
    struct ids all = {all_three, 3};
    story->now = (struct leadership){.leader = 1, .isr = all};
    story->facts = (struct facts){.assignment.replicas = all,
                                  .current = &story->now,
                                  .online = all,
                                  .log_ends = story->log_ends};
    return story;
}

static void story_end(struct story *story)
{
    arena_free(&story->arena);
    free(story);
}

static struct decision step(struct story *story)
{
    struct facts *facts = &story->facts;
    struct decision decision = decide(facts, &story->arena);
    if (decision.verdict == VERDICT_POSTPONE)
        return decision;
    facts->restarted = facts->restarted_unclean = (struct ids){0};
    facts->assignment_changed = false;
    if (decision.verdict == VERDICT_WRITE) {
        story->now = decision.next;
        facts->current = &story->now;
        facts->assignment = decision.assignment;
        facts->log_end_count = 0;
        /* Or else the loop would never come to rest. */
        ck_assert_int_eq(decide(facts, &story->arena).verdict, VERDICT_KEEP);
    }
    return decision;
}

static struct decision die(struct story *story, int32_t id)
{
    story->facts.online = ids_without(&story->arena, story->facts.online, id);
    return step(story);
}

static struct decision start(struct story *story, int32_t id)
{
    struct facts *facts = &story->facts;
    facts->online = ids_with(&story->arena, facts->online, id);
    facts->restarted = ids_with(&story->arena, facts->restarted, id);
    return step(story);
}

static struct decision start_unclean(struct story *story, int32_t id)
{
    story->facts.restarted_unclean = ids_with(&story->arena, story->facts.restarted_unclean, id);
    return start(story, id);
}

static struct decision publish(struct story *story, int32_t id, int32_t epoch, int64_t end_offset)
{
    story->log_ends[story->facts.log_end_count++] = (struct log_end){id, epoch, end_offset};
    return step(story);
}

static struct story *story_of_two_survivors(void)
{
    struct story *story = story_begin();
    story->facts.online = (struct ids){0};
    start_unclean(story, 1);
    start_unclean(story, 2);
    return story;
}

static void move(struct story *story, struct ids target)
{
    struct facts *facts = &story->facts;
    struct ids kept = ids_common(&story->arena, target, target);
    facts->assignment = assignment_towards(facts->assignment, kept, &story->arena);
    facts->online = facts->assignment.replicas;
    facts->assignment_changed = true;
    ck_assert_int_eq(step(story).verdict, VERDICT_WRITE);
}

static void set_isr(struct story *story, struct ids isr)
{
    story->now = decide_on_proposal(&story->facts, ids_common(&story->arena, isr, isr), false,
                                    &story->arena);
    step(story);
}

UNIT_TEST(a_new_partition_starts_with_the_replicas_that_are_ready)
{
    struct story *story = story_begin();
    story->facts.current = NULL;
    story->facts.online = (struct ids){0};
    ck_assert_int_eq(step(story).verdict, VERDICT_KEEP);

    story->facts.online = IDS(1, 2, 3);
    story->facts.stopping = IDS(1);
    ck_assert_int_eq(step(story).choice, CHOICE_FIRST);
    ck_assert_int_eq(story->now.leader, 2);
    ck_assert_int_eq(story->now.leader_epoch, 0);
    ck_assert_ids(story->now.isr, "[2,3]");
    story_end(story);
}

UNIT_TEST(the_first_live_member_succeeds_a_dead_leader)
{
    struct story *story = story_begin();
    story->now.isr = IDS(1, 3, 2);
    ck_assert_int_eq(die(story, 1).choice, CHOICE_FROM_ISR);
    ck_assert_int_eq(story->now.leader, 2);
    ck_assert_int_eq(story->now.leader_epoch, 1);
    ck_assert_ids(story->now.isr, "[3,2]");
    ck_assert_ids(story->now.eligible, "[]");
    story_end(story);
}

UNIT_TEST(a_broker_that_registers_anew_has_died_and_been_born)
{
    struct story *story = story_begin();
    start(story, 1);
    ck_assert_int_eq(story->now.leader, 2);
    ck_assert_ids(story->now.isr, "[2,3]");

    story->facts.restarted = IDS(2, 3);
    ck_assert_int_eq(step(story).verdict, VERDICT_WRITE);
    ck_assert_int_eq(story->now.leader, 2);
    ck_assert_ids(story->now.isr, "[2,3]");
    story_end(story);
}

UNIT_TEST(only_the_last_to_leave_the_isr_is_eligible)
{
    struct story *story = story_begin();
    die(story, 3);
    die(story, 2);
    ck_assert_int_eq(die(story, 1).choice, CHOICE_NOBODY);
    ck_assert_ids(story->now.isr, "[1]");
    ck_assert_int_eq(start(story, 3).verdict, VERDICT_KEEP);

    ck_assert_int_eq(start(story, 2).choice, CHOICE_ELIGIBLE);
    ck_assert_ids(story->now.isr, "[2]");
    ck_assert_ids(story->now.eligible, "[1]");
    set_isr(story, IDS(2, 3));
    ck_assert_ids(story->now.eligible, "[]");
    story_end(story);
}

UNIT_TEST(the_last_leader_waits_for_an_eligible_replica_after_an_unclean_start)
{
    struct story *story = story_begin();
    set_isr(story, IDS(1));
    ck_assert_ids(story->now.eligible, "[2,3]");
    story->facts.online = (struct ids){0};
    ck_assert_int_eq(start_unclean(story, 1).choice, CHOICE_NOBODY);
    story->facts.waited_for_log_ends = true;
    ck_assert_int_eq(publish(story, 1, 0, 50).choice, CHOICE_NOBODY);

    start(story, 3);
    ck_assert_int_eq(story->now.leader, 3);
    ck_assert_ids(story->now.eligible, "[2]");
    ck_assert_ids(story->now.doubted, "[1]");
    story_end(story);
}

UNIT_TEST(the_only_keeper_leads_again_under_a_new_epoch)
{
    struct story *story = story_begin();
    story->now.isr = IDS(1);
    start_unclean(story, 1);
    ck_assert_int_eq(story->now.leader, 1);
    ck_assert_int_eq(story->now.leader_epoch, 1);
    ck_assert_ids(story->now.doubted, "[]");
    story_end(story);
}

UNIT_TEST(a_later_epoch_beats_a_longer_log)
{
    struct story *story = story_of_two_survivors();
    start_unclean(story, 3);
    publish(story, 1, 4, 900);
    ck_assert(publish(story, 2, 5, 700).awaits_log_ends);
    ck_assert_int_eq(publish(story, 3, 5, 800).choice, CHOICE_LONGEST_LOG);
    ck_assert_int_eq(story->now.leader, 3);
    ck_assert_ids(story->now.isr, "[3]");
    ck_assert_ids(story->now.doubted, "[1,2]");
    ck_assert(!story->now.recovering);
    story_end(story);
}

UNIT_TEST(two_logs_decide_after_a_wait_and_one_never_does)
{
    struct story *story = story_of_two_survivors();
    story->facts.waited_for_log_ends = true;
    ck_assert_int_eq(publish(story, 1, 0, 10).choice, CHOICE_NOBODY);
    publish(story, 2, 0, 20);
    ck_assert_int_eq(story->now.leader, 2);
    ck_assert_ids(story->now.eligible, "[3]");
    story_end(story);
}

UNIT_TEST(a_log_without_batches_counts_by_its_end)
{
    const int64_t ends[] = {0, 1000};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        struct story *story = story_of_two_survivors();
        story->facts.waited_for_log_ends = true;
        publish(story, 1, -1, ends[i]);
        publish(story, 2, 5, 900);
        ck_assert_int_eq(story->now.leader, ends[i] ? 1 : 2);
        story_end(story);
    }
}

UNIT_TEST(a_doubted_keeper_is_not_given_up_for_brokers_that_may_be_dead)
{
    struct story *story = story_begin();
    story->facts.silent = IDS(2, 3);
    ck_assert_int_eq(start_unclean(story, 1).verdict, VERDICT_POSTPONE);
    story->facts.silent = IDS(3);
    step(story);
    ck_assert_ids(story->now.isr, "[2,3]");
    ck_assert_ids(story->now.doubted, "[]");
    story_end(story);
}

UNIT_TEST(an_unclean_election_is_the_last_resort_and_forgets_all_keepers)
{
    struct story *story = story_begin();
    story->facts.allow_unclean = true;
    set_isr(story, IDS(1, 3));
    ck_assert_int_eq(die(story, 1).choice, CHOICE_FROM_ISR);
    ck_assert_int_eq(die(story, 3).choice, CHOICE_UNCLEAN);
    ck_assert_int_eq(story->now.leader, 2);
    ck_assert(story->now.recovering);
    ck_assert_ids(leadership_keepers(&story->now, &story->arena), "[2]");
    story_end(story);
}

UNIT_TEST(a_stopping_leader_hands_over_only_to_a_member)
{
    struct story *story = story_begin();
    set_isr(story, IDS(1));
    story->facts.stopping = IDS(1);
    ck_assert_int_eq(step(story).verdict, VERDICT_KEEP);
    set_isr(story, IDS(1, 3));
    ck_assert_int_eq(story->now.leader, 3);
    ck_assert_ids(story->now.isr, "[3]");
    story_end(story);
}

UNIT_TEST(the_preferred_replica_leads_only_from_within_the_isr)
{
    struct story *story = story_begin();
    start(story, 1);
    story->facts.want_preferred = true;
    ck_assert_int_eq(step(story).verdict, VERDICT_KEEP);
    set_isr(story, IDS(2, 3, 1));
    ck_assert_int_eq(story->now.leader, 1);
    ck_assert_ids(story->now.isr, "[2,3,1]");
    story_end(story);
}

UNIT_TEST(a_move_ends_when_its_whole_target_is_in_sync)
{
    struct story *story = story_begin();
    move(story, IDS(4, 5, 3));
    ck_assert_ids(story->facts.assignment.replicas, "[4,5,3,1,2]");
    set_isr(story, IDS(1, 2, 3, 4));
    ck_assert_ids(story->facts.assignment.removing, "[1,2]");

    set_isr(story, IDS(1, 2, 3, 4, 5));
    ck_assert(!assignment_moving(story->facts.assignment));
    ck_assert_ids(story->facts.assignment.replicas, "[4,5,3]");
    ck_assert_int_eq(story->now.leader, 4);
    ck_assert_ids(leadership_keepers(&story->now, &story->arena), "[3,4,5]");
    story_end(story);
}

UNIT_TEST(a_cancelled_move_keeps_a_new_replica_until_two_others_are_in_sync)
{
    struct story *story = story_begin();
    move(story, IDS(4, 5, 3));
    story->now = (struct leadership){.leader = 4, .isr = IDS(4)};
    move(story, assignment_origin(story->facts.assignment, &story->arena));
    ck_assert(ids_contain(story->facts.assignment.replicas, 4));

    set_isr(story, IDS(4, 2));
    ck_assert(ids_contain(story->facts.assignment.replicas, 4));

    set_isr(story, IDS(4, 2, 1));
    ck_assert(!assignment_moving(story->facts.assignment));
    ck_assert_ids(story->facts.assignment.replicas, "[3,1,2]");
    ck_assert_int_eq(story->now.leader, 1);
    story_end(story);
}

UNIT_TEST(nobody_stays_eligible_behind_a_jvm_leader)
{
    struct story *story = story_begin();
    story->facts.jvm = IDS(1);
    set_isr(story, IDS(1, 2));
    set_isr(story, IDS(1));
    ck_assert_ids(leadership_keepers(&story->now, &story->arena), "[1]");

    ck_assert_int_eq(die(story, 1).choice, CHOICE_NOBODY);
    story_end(story);
}

UNIT_TEST(an_eligible_replica_that_returns_as_a_jvm_broker_is_struck_off)
{
    struct story *story = story_begin();
    die(story, 3);
    die(story, 2);
    die(story, 1);
    ck_assert_ids(story->now.eligible, "[2]");

    story->facts.jvm = IDS(2);
    ck_assert_int_eq(start(story, 2).choice, CHOICE_NOBODY);
    ck_assert_ids(leadership_keepers(&story->now, &story->arena), "[1]");
    ck_assert_int_eq(start_unclean(story, 1).next.leader, 1);
    story_end(story);
}

UNIT_TEST(beside_a_jvm_member_an_unclean_start_counts_as_any_other)
{
    struct story *story = story_begin();
    story->facts.jvm = IDS(3);
    story->facts.online = (struct ids){0};
    step(story);

    ck_assert_int_eq(start_unclean(story, 2).next.leader, 2);
    ck_assert_ids(leadership_keepers(&story->now, &story->arena), "[2]");
    story_end(story);
}

UNIT_TEST(a_jvm_replica_that_is_out_of_sync_leaves_the_others_their_eligibility)
{
    struct story *story = story_begin();
    story->facts.jvm = IDS(3);
    die(story, 3);
    die(story, 2);
    die(story, 1);
    ck_assert_int_eq(start(story, 3).choice, CHOICE_NOBODY);
    ck_assert_int_eq(start(story, 2).choice, CHOICE_ELIGIBLE);
    story_end(story);
}
