/* Orders and writes that come too late. Broker 4 is the controller at first. */
#include "integration-tests/sim/clients/writer.h"
#include "integration-tests/sim/scenarios/script.h"
#include "zk/paths.h"

static enum kafka_error order_deletion(int32_t id, int64_t controller_epoch, int64_t broker_epoch)
{
    struct stop_replica_request_partition_state partition = {.leader_epoch = -2,
                                                             .delete_partition = true};
    struct stop_replica_request_topic_state topic = {
        .topic_name = SLICE(TOPIC), .partition_states = &partition, .partition_states_count = 1};
    struct stop_replica_request request = {.controller_id = 4,
                                           .controller_epoch = (int32_t)controller_epoch,
                                           .broker_epoch = broker_epoch,
                                           .topic_states = &topic,
                                           .topic_states_count = 1};
    const struct stop_replica_response *response = call(id, API_STOP_REPLICA, &request);
    return (enum kafka_error)response->error_code;
}

SCENARIO(a_restarted_broker_ignores_orders_meant_for_its_last_life)
{
    begin(4, IDS(1, 2, 3), "");
    int64_t old_epoch = node_registration(broker(2));
    node_kill(broker(2));
    start(2);
    health_await(script.cluster, health_of_logs);
    ck_assert_int_eq(order_deletion(2, script.cluster->books.controller_epoch, old_epoch),
                     KAFKA_STALE_BROKER_EPOCH);
    HOLDS_FOR(1000, offsets_on(2).end == ledger_end(script.ledger));
}

SCENARIO(a_broker_ignores_orders_from_a_replaced_controller)
{
    begin(4, IDS(1, 2, 3), "");
    int64_t old_epoch = script.cluster->books.controller_epoch;
    stop(4);
    expect_recovery();
    ck_assert_int_eq(order_deletion(2, old_epoch, node_registration(broker(2))),
                     KAFKA_STALE_CONTROLLER_EPOCH);
    HOLDS_FOR(1000, offsets_on(2).end == ledger_end(script.ledger));
}

SCENARIO(an_order_that_does_not_fit_its_partition_changes_nothing)
{
    begin(4, IDS(1, 2, 3), "");
    struct uuid id = script.ledger->topic_id, other_id;
    ck_assert(uuid_parse(SLICE("b3RoZXItdG9waWMtaWQtMQ"), &other_id));
    int32_t epoch = script.ledger->state.leader_epoch;
    ck_assert_int_eq(order_following(TOPIC, id, epoch - 1, IDS(1, 2)),
                     KAFKA_STALE_CONTROLLER_EPOCH);
    ck_assert_int_eq(order_following(TOPIC, id, epoch, IDS(1, 2)), KAFKA_STALE_CONTROLLER_EPOCH);
    ck_assert_int_eq(order_following(TOPIC, id, epoch + 1, IDS(2, 3)),
                     KAFKA_UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert_int_eq(order_following(TOPIC, other_id, epoch + 1, IDS(1, 2)),
                     KAFKA_INCONSISTENT_TOPIC_ID);
    ck_assert_int_eq(order_following("../" TOPIC, other_id, 0, IDS(1, 2)),
                     KAFKA_UNKNOWN_TOPIC_OR_PARTITION);
    ck_assert(is_leading(1));
    expect_recovery();
}

SCENARIO(a_state_znode_that_has_vanished_is_not_begun_anew)
{
    begin(4, IDS(1, 2, 3), "");
    const char *path = zk_state_path(&script.sim->arena, SLICE(TOPIC), 0);
    zookeeper_remove(script.cluster->zookeeper, path);
    node_kill(broker(1));
    HOLDS_FOR(SESSION_MS, !zookeeper_find(script.cluster->zookeeper, path));
    ck_assert(has_noted(4, "it has been deleted"));
}

/* Leaves 2 leading, with the preferred 1 in the ISR. */
static void begin_out_of_balance(void)
{
    begin(4, IDS(1, 2, 3), "");
    stop(1);
    expect_recovery();
    ck_assert_int_eq(leader(), 2);
}

static void ask_4_for_an_election(void)
{
    struct order order = order_election(&script.sim->arena, script.ledger, ELECT_PREFERRED);
    start_call(4, order.api_key, order.body);
    sim_run_for(script.sim, 50);
}

SCENARIO(a_controller_that_wakes_after_its_session_changes_nothing)
{
    begin_out_of_balance();
    process_pause(broker(4)->process);
    ask_4_for_an_election();
    AWAIT(cluster_controller(script.cluster) && cluster_controller(script.cluster)->id != 4);
    process_resume(broker(4)->process);
    HOLDS_FOR(SESSION_MS, leader() == 2);
    expect_recovery();
}

SCENARIO(a_write_that_a_controller_sent_before_it_was_replaced_is_refused)
{
    begin_out_of_balance();
    struct zookeeper *zookeeper = script.cluster->zookeeper;
    network_cut(broker(4)->host, zookeeper->host, true);
    ask_4_for_an_election();
    zookeeper_remove(zookeeper, ZK_CONTROLLER);
    AWAIT(cluster_controller(script.cluster));
    network_heal(script.sim->network);
    HOLDS_FOR(SESSION_MS, leader() == 2);
    expect_recovery();
}

struct mishap {
    enum write_fate fate;
    int writes_before;
};

static enum write_fate befall_one_write(void *arg, UNUSED const struct host *writer,
                                        UNUSED const struct transaction *write)
{
    struct mishap *mishap = arg;
    return mishap->writes_before-- == 0 ? mishap->fate : WRITE_ANSWERED;
}

SCENARIO(a_deletion_marker_without_a_topic_is_removed_through_a_lost_connection)
{
    static struct mishap mishap;
    begin(4, IDS(1, 2, 3), "");
    struct zookeeper *zookeeper = script.cluster->zookeeper;
    mishap = (struct mishap){WRITE_LOST, 0};
    zookeeper->fate = befall_one_write;
    zookeeper->fate_arg = &mishap;
    zookeeper_put(zookeeper, ZK_DELETE_TOPICS "/later", "");
    AWAIT(!zookeeper_find(zookeeper, ZK_DELETE_TOPICS "/later"));
    ck_assert_int_lt(mishap.writes_before, -1);
}

static void write_idempotently(void)
{
    struct writer *writer = writer_new(script.site, site_target(script.site, TOPIC, 0),
                                       (struct writer_options){-1, true, 10});
    writer_finish(writer);
    AWAIT(writer_has_finished(writer));
}

static void make_every_kind_of_write(void)
{
    struct arena *arena = &script.sim->arena;
    start_cluster();
    create_topic(IDS(1, 2));
    write_idempotently();
    node_kill(broker(1));
    node_kill(broker(2));
    expect_recovery();
    stop(3);
    expect_recovery();
    write_idempotently();
    give_order(order_set(arena, TOPIC, (struct setting){"segment.ms", "1000"}));
    while (!ids_equal(script.ledger->assignment.replicas, IDS(3, 2)))
        give_order(order_reassignment(arena, script.ledger, IDS(3, 2)));
    expect_recovery();
    delete_topic();
    health_await(script.cluster, health_of_cluster);
}

static void befall_each_write_in_turn(enum write_fate fate)
{
    static struct mishap mishap;
    int spared = 0;
    do {
        prepare(3, "");
        mishap = (struct mishap){fate, spared++};
        script.cluster->zookeeper->fate = befall_one_write;
        script.cluster->zookeeper->fate_arg = &mishap;
        script.cluster->zookeeper->slowest_follower_ms = 50;
        make_every_kind_of_write();
    } while (mishap.writes_before < 0);
    ck_assert_int_gt(spared, 30);
}

UNIT_TEST(any_write_to_zookeeper_may_go_unanswered)
{
    befall_each_write_in_turn(WRITE_UNANSWERED);
}

UNIT_TEST(any_write_to_zookeeper_may_be_lost_with_its_connection)
{
    befall_each_write_in_turn(WRITE_LOST);
}
