/* Failover and restarts under load, in simulated time and with Kafka's long session timeout. */
#include "integration-tests/sim/clients/writer.h"
#include "integration-tests/sim/scenarios/script.h"

#define DEFAULT_TIMEOUTS "zookeeper.session.timeout.ms=18000\nreplica.lag.time.max.ms=30000\n"

static struct writer *start_load(void)
{
    struct writer *writer = writer_new(script.site, site_target(script.site, TOPIC, 0),
                                       (struct writer_options){-1, true, 10});
    sim_run_for(script.sim, 1000);
    return writer;
}

static void end_load(struct writer *writer)
{
    writer_finish(writer);
    AWAIT(writer_has_finished(writer));
    expect_recovery();
}

static void expect_writes_within(int64_t duration_ms)
{
    int64_t began_ms = sim_now_ms(script.sim);
    write_records(1);
    ck_assert_int_le(sim_now_ms(script.sim) - began_ms, duration_ms);
}

SCENARIO(a_crash_of_the_leader_and_the_controller_does_not_wait_for_their_sessions)
{
    begin(5, IDS(1, 2, 3), DEFAULT_TIMEOUTS);
    struct writer *writer = start_load();
    node_kill(broker(1));
    node_kill(broker(5));
    expect_writes_within(500);
    end_load(writer);
}

SCENARIO(a_broker_restarted_at_once_is_soon_back_in_the_isr)
{
    begin(3, IDS(1, 2, 3), DEFAULT_TIMEOUTS);
    struct writer *writer = start_load();
    NODES_EACH (node, script.cluster) {
        node_kill(node);
        node_start(node);
        SIM_AWAIT(script.sim, 2000, !health_of_cluster(script.cluster));
    }
    end_load(writer);
}

SCENARIO(a_broker_that_sleeps_through_the_end_of_its_old_session_still_starts)
{
    begin(3, IDS(1, 2, 3), "");
    node_cut_power(broker(1), LOSE_EVERYTHING);
    node_wipe(broker(1));
    node_start(broker(1));
    AWAIT(has_noted(1, "waiting for that session to expire"));
    process_pause(broker(1)->process);
    /* With news waiting for it, it does not wake to a connection that looks dead. */
    zookeeper_put(script.cluster->zookeeper, "/brokers/ids/1", "{}");
    sim_run_for(script.sim, 100);
    network_cut(broker(1)->host, script.cluster->zookeeper->host, true);
    sim_run_for(script.sim, 3 * SESSION_MS);
    process_resume(broker(1)->process);
    sim_run_for(script.sim, 100);
    expect_recovery();
    ck_assert_int_eq(broker(1)->lives, 2);
}

SCENARIO(a_rolling_restart_moves_leadership_before_each_stop)
{
    begin(3, IDS(1, 2, 3), DEFAULT_TIMEOUTS);
    struct writer *writer = start_load();
    NODES_EACH (node, script.cluster) {
        stop(node->id);
        ck_assert(!ids_contain(script.ledger->state.isr, node->id));
        expect_writes_within(200);
        start(node->id);
        health_await(script.cluster, health_of_cluster);
    }
    end_load(writer);
}

SCENARIO(a_wrong_suspicion_costs_one_leader_change_and_no_record)
{
    begin(4, IDS(1, 2, 3), DEFAULT_TIMEOUTS);
    struct writer *writer = start_load();
    network_route(broker(3)->host, broker(1)->host)->cut = true;
    network_reset_between(broker(3)->host, broker(1)->host, 100);
    sim_run_for(script.sim, 20000);
    ck_assert_int_eq(script.cluster->tallies[TALLY_LEADER_CHANGE], 1);
    ck_assert_int_eq(broker(1)->lives, 1);
    network_heal(script.sim->network);
    end_load(writer);
}
