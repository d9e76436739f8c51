#include "cluster/membership_testing.h"
#include "integration-tests/sim/world/network.h"
#include "wire/base/unit_testing.h"

enum {
    SESSION_MS = MEMBER_SESSION_TIMEOUT_MS,
    SEEDS = 40,
};

static struct troupe *troupe_of(int count, uint64_t seed)
{
    struct troupe *troupe = troupe_new(seed);
    troupe_start(troupe, count);
    return troupe;
}

static struct member *broker(const struct troupe *troupe, size_t id)
{
    return troupe->members.items[id - 1];
}

static bool exists(const struct troupe *troupe, const char *path)
{
    return zookeeper_find(troupe->zookeeper, path) != NULL;
}

static void write_as(struct member *member, const struct zk_op *ops, size_t count)
{
    process_enter(member->process);
    struct zk_scope *scope =
        zk_scope_open(membership_zk(member->membership), (struct zk_observer){0});
    zk_multi(scope, ops, count, NULL, NULL);
    sim_run_for(member->host->sim, 50);
    process_enter(member->process);
    zk_scope_close(scope);
}

static void elect(struct troupe *troupe, struct member *member)
{
    zookeeper_put(troupe->zookeeper, "/controller_epoch", "1");
    write_as(member, &(struct zk_op){ZK_CREATE, "/controller", .ephemeral = true}, 1);
    ck_assert(exists(troupe, "/controller"));
}

/* To its peers this is just what a crash looks like. */
static void play_dead(struct member *member)
{
    member_close_listener(member);
    member_close_connections(member);
}

UNIT_TEST(a_crashed_broker_loses_its_registration_and_another_keeps_the_controller)
{
    struct troupe *troupe = troupe_of(3, 1);
    elect(troupe, broker(troupe, 2));
    member_kill(broker(troupe, 1));
    SIM_AWAIT(troupe->sim, 100, !exists(troupe, "/brokers/ids/1"));
    sim_run_for(troupe->sim, 2 * SESSION_MS);
    ck_assert(exists(troupe, "/controller"));
    ck_assert_int_eq(broker(troupe, 2)->registrations + broker(troupe, 3)->registrations, 2);
    troupe_free(troupe);
}

UNIT_TEST(a_controller_and_another_broker_that_crash_together_are_both_removed)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct troupe *troupe = troupe_of(5, seed);
        elect(troupe, broker(troupe, 1));
        member_kill(broker(troupe, 1));
        member_kill(broker(troupe, 2));
        SIM_AWAIT(troupe->sim, 100,
                  !exists(troupe, "/controller") && !exists(troupe, "/brokers/ids/1") &&
                      !exists(troupe, "/brokers/ids/2"));
        troupe_free(troupe);
    }
}

UNIT_TEST(a_crashed_container_whose_address_falls_silent_is_removed)
{
    struct troupe *troupe = troupe_of(2, 1);
    member_kill(broker(troupe, 1));
    broker(troupe, 1)->host->silent = true;
    SIM_AWAIT(troupe->sim, PROMPTLY_MS, !exists(troupe, "/brokers/ids/1"));
    troupe_free(troupe);
}

UNIT_TEST(a_frozen_or_cut_off_broker_is_left_to_its_session)
{
    struct troupe *troupe = troupe_of(3, 1);
    process_pause(broker(troupe, 1)->process);
    network_cut(broker(troupe, 2)->host, broker(troupe, 3)->host, true);
    sim_run_for(troupe->sim, SESSION_MS / 2);
    ck_assert(exists(troupe, "/brokers/ids/1"));
    SIM_AWAIT(troupe->sim, SESSION_MS, !exists(troupe, "/brokers/ids/1"));
    ck_assert_int_eq(troupe_count_notes(troupe, "removing its registration"), 0);
    process_resume(broker(troupe, 1)->process);
    troupe_free(troupe);
}

UNIT_TEST(a_closed_connection_alone_is_no_evidence_even_if_the_next_goes_unanswered)
{
    struct troupe *troupe = troupe_of(2, 1);
    member_close_connections(broker(troupe, 1));
    process_pause(broker(troupe, 1)->process);
    sim_run_for(troupe->sim, SESSION_MS / 2);
    process_resume(broker(troupe, 1)->process);
    for (int round = 0; round < 20; round++) {
        sim_run_for(troupe->sim, 100);
        network_reset_between(broker(troupe, 1)->host, broker(troupe, 2)->host, 100);
    }
    sim_run_for(troupe->sim, SESSION_MS);
    ck_assert_int_eq(broker(troupe, 1)->registrations + broker(troupe, 2)->registrations, 2);
    troupe_free(troupe);
}

UNIT_TEST(a_pause_of_the_watcher_does_not_use_up_the_time_to_reconnect)
{
    struct troupe *troupe = troupe_of(2, 1);
    network_route(broker(troupe, 2)->host, broker(troupe, 1)->host)->extra_delay_ms = 100;
    member_close_connections(broker(troupe, 1));
    sim_run_for(troupe->sim, 30);
    network_route(broker(troupe, 2)->host, broker(troupe, 1)->host)->cut = true;
    process_pause(broker(troupe, 2)->process);
    sim_run_for(troupe->sim, 2000);
    process_resume(broker(troupe, 2)->process);
    sim_run_for(troupe->sim, 50);
    ck_assert_int_eq(troupe_count_notes(troupe, "removing its registration"), 0);
    network_heal(troupe->sim->network);
    troupe_free(troupe);
}

UNIT_TEST(a_broker_that_stays_unreachable_is_suspected_only_once)
{
    struct troupe *troupe = troupe_of(3, 1);
    struct member *suspect = broker(troupe, 1);
    play_dead(suspect);
    sim_run_for(troupe->sim, 3600 * 1000);
    ck_assert(suspect->registered);
    ck_assert_int_eq(suspect->registrations, 2);
    ck_assert(!exists(troupe, "/odradek/unclean_starts/1"));
    troupe_free(troupe);
}

UNIT_TEST(wrong_suspicions_of_a_flickering_broker_die_down)
{
    struct troupe *troupe = troupe_of(2, 1);
    struct member *suspect = broker(troupe, 1);
    for (int minute = 0; minute < 60; minute++) {
        play_dead(suspect);
        sim_run_for(troupe->sim, 1000);
        member_listen(suspect);
        sim_run_for(troupe->sim, 59500);
    }
    /* At minutes 0, 1, 3, 7, 15 and 31. */
    ck_assert_int_eq(suspect->registrations, 1 + 6);
    troupe_free(troupe);
}

UNIT_TEST(a_broker_that_crashes_again_and_again_is_removed_each_time)
{
    struct troupe *troupe = troupe_of(2, 1);
    for (int round = 0; round < 5; round++) {
        member_kill(broker(troupe, 1));
        SIM_AWAIT(troupe->sim, 100, !exists(troupe, "/brokers/ids/1"));
        member_start(broker(troupe, 1));
        sim_run_for(troupe->sim, PROMPTLY_MS);
        ck_assert(broker(troupe, 1)->registered);
    }
    troupe_free(troupe);
}

/* The reads before broker 2's removal of broker 1 get through, and the removal itself takes long.
 */
static void kill_and_delay_the_removal(struct troupe *troupe)
{
    member_kill(broker(troupe, 1));
    SIM_AWAIT(troupe->sim, 100, troupe_count_notes(troupe, "removing its registration"));
    network_route(broker(troupe, 2)->host, troupe->zookeeper->host)->extra_delay_ms = 2000;
}

UNIT_TEST(a_late_suspicion_spares_the_next_registration)
{
    struct troupe *troupe = troupe_of(2, 1);
    kill_and_delay_the_removal(troupe);
    member_start(broker(troupe, 1));
    SIM_AWAIT(troupe->sim, PROMPTLY_MS, broker(troupe, 1)->registered);
    sim_run_for(troupe->sim, SESSION_MS);
    ck_assert_int_eq(broker(troupe, 1)->registrations, 1);
    troupe_free(troupe);
}

UNIT_TEST(a_late_suspicion_spares_the_next_controller)
{
    struct troupe *troupe = troupe_of(2, 1);
    elect(troupe, broker(troupe, 1));
    kill_and_delay_the_removal(troupe);
    struct member *next = troupe_add(troupe, "broker.id=3");
    member_start(next);
    SIM_AWAIT(troupe->sim, PROMPTLY_MS, next->registered);
    write_as(next, &(struct zk_op){ZK_DELETE, "/controller", .version = 0}, 1);
    elect(troupe, next);

    SIM_AWAIT(troupe->sim, SESSION_MS / 2, !exists(troupe, "/brokers/ids/1"));
    ck_assert(exists(troupe, "/controller"));
    troupe_free(troupe);
}

UNIT_TEST(a_suspicion_outlasts_an_outage_and_the_watchers_own_session)
{
    struct troupe *troupe = troupe_of(2, 1);
    zookeeper_stop(troupe->zookeeper);
    member_kill(broker(troupe, 1));
    sim_run_for(troupe->sim, 2 * SESSION_MS);
    zookeeper_start(troupe->zookeeper);
    zookeeper_expire(troupe->zookeeper, broker(troupe, 2)->host);
    SIM_AWAIT(troupe->sim, SESSION_MS / 4, !exists(troupe, "/brokers/ids/1"));
    troupe_free(troupe);
}

UNIT_TEST(a_suspicion_is_dropped_if_the_broker_answers_before_zookeeper_does)
{
    struct troupe *troupe = troupe_of(2, 1);
    zookeeper_stop(troupe->zookeeper);
    play_dead(broker(troupe, 1));
    sim_run_for(troupe->sim, 1000);
    member_listen(broker(troupe, 1));
    sim_run_for(troupe->sim, 3000);
    zookeeper_start(troupe->zookeeper);
    sim_run_for(troupe->sim, SESSION_MS);
    ck_assert_int_eq(troupe_count_notes(troupe, "removing its registration"), 1);
    ck_assert_int_eq(broker(troupe, 1)->registrations, 1);
    troupe_free(troupe);
}

UNIT_TEST(a_registration_deleted_by_hand_is_renewed_under_one_name)
{
    struct troupe *troupe = troupe_of(2, 1);
    write_as(broker(troupe, 2), &(struct zk_op){ZK_DELETE, "/brokers/ids/1", .version = 1}, 1);
    SIM_AWAIT(troupe->sim, PROMPTLY_MS, broker(troupe, 1)->registrations == 2);
    ck_assert_int_eq(zookeeper_find(troupe->zookeeper, "/odradek/registrations")->stat.child_count,
                     2);
    troupe_free(troupe);
}

UNIT_TEST(a_malformed_registration_is_reported_and_hinders_no_other)
{
    struct troupe *troupe = troupe_of(2, 1);
    zookeeper_put(troupe->zookeeper, "/odradek/registrations/stray", "");
    zookeeper_put(troupe->zookeeper, "/odradek/registrations/9-1", "{");
    SIM_AWAIT(troupe->sim, PROMPTLY_MS, troupe_count_notes(troupe, "/odradek/registrations/9-1: "));
    member_kill(broker(troupe, 1));
    SIM_AWAIT(troupe->sim, 100, !exists(troupe, "/brokers/ids/1"));
    troupe_free(troupe);
}

UNIT_TEST(only_a_broker_that_cannot_reach_its_own_address_warns_of_it)
{
    struct troupe *troupe = troupe_of(1, 1);
    member_start(troupe_add(troupe, "broker.id=2\nadvertised.listeners=PLAINTEXT://host2:1"));
    sim_run_for(troupe->sim, 2 * SESSION_MS);
    ck_assert_int_eq(troupe_count_notes(troupe, "check advertised.listeners"), 1);
    ck_assert_int_eq(
        troupe_count_notes(troupe, "itself at PLAINTEXT://host2:1 (Connection refused)"), 1);
    ck_assert_int_eq(broker(troupe, 2)->registrations, 1);
    troupe_free(troupe);
}
