/* The ISR has nobody left to offer, and one of the three replicas has lost records. */
#include "broker.h"
#include "integration-tests/sim/clients/writer.h"
#include "integration-tests/sim/scenarios/script.h"

enum {
    /* Longer than the controller waits for a replica that it could do without. */
    DAWDLE_MS = 20000
};

static const int32_t start_orders[][3] = {{1, 2, 3}, {1, 3, 2}, {2, 1, 3},
                                          {2, 3, 1}, {3, 1, 2}, {3, 2, 1}};

static void kill_and_wipe(int32_t id)
{
    node_kill(broker(id));
    node_wipe(broker(id));
}

static void kill_now(int32_t id)
{
    node_kill(broker(id));
}

/* 3 goes first and misses some records, then 2, and the leader is the last to fall. */
static void fall_one_by_one(void (*take_down)(int32_t id))
{
    begin(4, IDS(1, 2, 3), "");
    take_down(3);
    write_records(4);
    take_down(2);
    AWAIT(isr_is(IDS(1)));
    node_kill(broker(1));
}

static void stop_the_followers_and_kill_the_leader(void)
{
    fall_one_by_one(stop);
}

static void kill_one_by_one(void)
{
    fall_one_by_one(kill_now);
}

static void kill_all_at_once(void)
{
    begin(3, IDS(1, 2, 3), "");
    write_records(4);
    NODES_EACH (node, script.cluster)
        node_kill(node);
}

static void start_in_every_order(void (*fall)(void), void (*damage)(int32_t id), int32_t victim)
{
    for (size_t i = 0; i < 2 * COUNT_OF(start_orders); i++) {
        fall();
        damage(victim);
        for (size_t place = 0; place < 3; place++) {
            start(start_orders[i / 2][place]);
            sim_run_for(script.sim, i % 2 ? DAWDLE_MS : 0);
        }
        expect_recovery();
    }
}

UNIT_TEST(the_last_replica_standing_may_lose_its_tail_or_its_disk)
{
    start_in_every_order(stop_the_followers_and_kill_the_leader, kill_and_cut_tail, 1);
    for (int32_t victim = 1; victim <= 3; victim++)
        start_in_every_order(stop_the_followers_and_kill_the_leader, kill_and_wipe, victim);
}

UNIT_TEST(of_replicas_killed_one_by_one_any_may_lose_its_tail_or_its_disk)
{
    for (int32_t victim = 1; victim <= 3; victim++) {
        start_in_every_order(kill_one_by_one, kill_and_cut_tail, victim);
        start_in_every_order(kill_one_by_one, kill_and_wipe, victim);
    }
}

UNIT_TEST(of_replicas_killed_at_once_any_may_lose_its_tail_or_its_disk)
{
    for (int32_t victim = 1; victim <= 3; victim++) {
        start_in_every_order(kill_all_at_once, kill_and_cut_tail, victim);
        start_in_every_order(kill_all_at_once, kill_and_wipe, victim);
    }
}

UNIT_TEST(a_cluster_killed_at_once_goes_on_without_a_member_that_never_returns)
{
    for (size_t i = 0; i < COUNT_OF(start_orders); i++) {
        for (int32_t victim = 1; victim <= 3; victim++) {
            kill_all_at_once();
            kill_and_cut_tail(victim);
            start(start_orders[i][0]);
            start(start_orders[i][1]);
            write_records(2);
        }
    }
}

SCENARIO(an_eligible_replica_stands_in_for_a_leader_that_never_returns)
{
    stop_the_followers_and_kill_the_leader();
    start(3);
    AWAIT(leader() < 0);
    HOLDS_FOR(DAWDLE_MS, leader() < 0);
    start(2);
    write_records(2);
    ck_assert_int_eq(leader(), 2);
}

SCENARIO(a_waiting_partition_names_whom_it_waits_for_and_the_override)
{
    stop_the_followers_and_kill_the_leader();
    kill_and_cut_tail(1);
    start(1);
    AWAIT(leader() < 0);
    HOLDS_FOR(DAWDLE_MS, leader() < 0);
    ck_assert(has_noted(4, "[2]"));
    ck_assert(has_noted(4, "unclean.leader.election.enable"));

    script.cluster->may_lose_records = true;
    give_order(order_set(&script.sim->arena, TOPIC,
                         (struct setting){"unclean.leader.election.enable", "true"}));
    AWAIT(is_leading(1));
    expect_recovery();
}

SCENARIO(a_clean_stop_before_registering_does_not_hide_an_unclean_one)
{
    stop_the_followers_and_kill_the_leader();
    kill_and_cut_tail(1);
    node_start(broker(1));
    AWAIT(broker(1)->broker->replicas);
    network_cut(broker(1)->host, script.cluster->zookeeper->host, true);
    stop(1);
    network_heal(script.sim->network);
    start(1);
    HOLDS_FOR(DAWDLE_MS, !is_leading(1));
    expect_recovery();
}

SCENARIO(a_partition_with_one_replica_comes_back_unaided)
{
    begin(2, IDS(1), "");
    node_kill(broker(1));
    expect_recovery();
    script.cluster->may_lose_records = true;
    kill_and_cut_tail(1);
    expect_recovery();
}

UNIT_TEST(rolling_kills_faster_than_the_isr_refills_lose_nothing)
{
    for (int round = 0; round < 30; round++) {
        begin(3, IDS(1, 2, 3), "");
        struct writer *writer = writer_new(script.site, site_target(script.site, TOPIC, 0),
                                           (struct writer_options){-1, true, 10});
        sim_run_for(script.sim, 500);
        for (int kill = 0; kill < 9; kill++) {
            int32_t id = kill % 3 + 1;
            (kill == round % 9 ? kill_and_cut_tail : kill_now)(id);
            node_start(broker(id));
            sim_run_for(script.sim, 4 * round);
        }
        writer_finish(writer);
        AWAIT(writer_has_finished(writer));
        expect_recovery();
    }
}

SCENARIO(a_cancelled_move_keeps_its_new_replica_while_that_has_the_only_other_copy)
{
    begin(5, IDS(1, 2, 3), "");
    struct arena *arena = &script.sim->arena;
    stop(2);
    stop(3);
    give_order(order_reassignment(arena, script.ledger, IDS(1, 2, 4)));
    write_records(8);
    give_order(order_reassignment(arena, script.ledger, (struct ids){0}));
    sim_run_for(script.sim, 1000);
    kill_and_cut_tail(1);
    expect_recovery();
    ck_assert(isr_is(IDS(1, 2, 3)));
}
