/* Orders and writes that come too late. Broker 4 is the controller at first. */
#include "broker.h"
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

/* Tells broker 1, with the controller's own epochs, to follow broker 2. */
static enum kafka_error order_following(const char *name, struct uuid topic_id,
                                        int32_t leader_epoch, struct ids replicas)
{
    struct leader_and_isr_request_partition partition = {.leader = 2, .leader_epoch = leader_epoch};
    LEND_IDS(&partition, replicas, replicas);
    LEND_IDS(&partition, isr, replicas);
    struct leader_and_isr_request_topic topic = {.topic_name = slice_from(name),
                                                 .topic_id = topic_id,
                                                 .partition_states = &partition,
                                                 .partition_states_count = 1};
    struct leader_and_isr_request request = {.controller_id = 4,
                                             .controller_epoch =
                                                 (int32_t)script.cluster->books.controller_epoch,
                                             .broker_epoch = node_registration(broker(1)),
                                             .topic_states = &topic,
                                             .topic_states_count = 1};
    const struct leader_and_isr_response *response = call(1, API_LEADER_AND_ISR, &request);
    ck_assert_int_eq(response->error_code, KAFKA_NONE);
    return (enum kafka_error)response->topics[0].partition_errors[0].error_code;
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

SCENARIO(a_broker_that_was_away_when_a_topic_was_deleted_stops_listing_it)
{
    begin(4, IDS(1, 2, 3), "");
    struct topic_plan plan = {"brief", .replicas = IDS(4)};
    give_order(order_create_topic(&script.sim->arena, &plan));
    const struct metadata *metadata = &broker(3)->broker->metadata;
    AWAIT(metadata_topic(metadata, SLICE("brief")));
    ledger_find(script.cluster, SLICE("brief"), 0)->topic->transient = true;
    process_pause(broker(3)->process);
    AWAIT(node_registration(broker(3)) < 0);
    give_order(order_delete_topic(&script.sim->arena, "brief"));

    process_resume(broker(3)->process);
    AWAIT(!metadata_topic(metadata, SLICE("brief")));
    ck_assert_ptr_nonnull(metadata_topic(metadata, SLICE(TOPIC)));
    expect_recovery();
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

/* The controller dies before broker 1 has the order to delete its replica. */
static void move_away_from_1_unannounced(void)
{
    begin(4, IDS(1, 2, 3), "");
    network_route(broker(4)->host, broker(1)->host)->cut = true;
    give_order(order_reassignment(&script.sim->arena, script.ledger, IDS(2, 3)));
    AWAIT(ids_equal(script.ledger->assignment.replicas, IDS(2, 3)));
    network_forget(broker(4)->host);
    node_kill(broker(4));
    expect_recovery();
}

SCENARIO(a_leader_that_missed_its_removal_gives_up_its_role)
{
    move_away_from_1_unannounced();
    ck_assert_int_eq(finish_write(start_write(1, 1)), KAFKA_NOT_LEADER_OR_FOLLOWER);
}

static void delete_topic(void)
{
    script.ledger->topic->transient = true;
    while (!script.ledger->deleted)
        give_order(order_delete_topic(&script.sim->arena, TOPIC));
    script.ledger->topic->transient = false;
}

SCENARIO(a_deletion_that_its_own_retry_overtook_spares_a_new_topic_of_that_name)
{
    begin(4, IDS(1, 2, 3), "controller.socket.timeout.ms=1000\n");
    struct hold *deletion = hold((struct hold){API_STOP_REPLICA, .to = broker(1), .once = true});
    delete_topic();
    create_topic(IDS(1, 2, 3));
    write_records(2);
    ck_assert_uint_eq(deletion->caught.count, 1);
    hold_release(deletion);
    HOLDS_FOR(1000, is_leading(1));
    expect_recovery();
}

SCENARIO(a_log_left_over_from_a_deleted_topic_is_set_aside_for_its_successor)
{
    begin(4, IDS(1, 2, 3), "");
    stop(1);
    give_order(order_reassignment(&script.sim->arena, script.ledger, IDS(2, 3)));
    stop(4);
    expect_recovery();
    delete_topic();
    ck_assert_ptr_nonnull(segments_folder(broker(1), script.ledger));
    create_topic(IDS(1, 2, 3));
    expect_recovery();

    const struct inode *data = disk_find(broker(1)->host->disk, NODE_DATA_DIR);
    int kept = 0;
    VEC_EACH (entry, &data->entries)
        kept += strstr(entry->name, "-stray") != NULL;
    ck_assert_int_eq(kept, 1);
}

/* Only its second partition is on broker 1, and it takes no record. */
static void create_topic_for_tiny_records(void)
{
    struct create_topics_request_assignment assignments[] = {
        {.partition_index = 0, .broker_ids = (int32_t[]){2, 3}, .broker_ids_count = 2},
        {.partition_index = 1, .broker_ids = (int32_t[]){1, 2}, .broker_ids_count = 2},
    };
    struct create_topics_request_config limit = {.name = SLICE("max.message.bytes"),
                                                 .value = SLICE("1")};
    struct create_topics_request_topic topic = {.name = SLICE(TOPIC),
                                                .num_partitions = -1,
                                                .replication_factor = -1,
                                                .assignments = assignments,
                                                .assignments_count = 2,
                                                .configs = &limit,
                                                .configs_count = 1};
    struct create_topics_request request = {
        .topics = &topic, .topics_count = 1, .timeout_ms = SESSION_MS};
    while (!(script.ledger = ledger_find(script.cluster, SLICE(TOPIC), 1)))
        give_order((struct order){API_CREATE_TOPICS, &request});
}

SCENARIO(a_replica_left_over_from_a_deleted_topic_lends_no_settings_to_its_successor)
{
    move_away_from_1_unannounced();
    delete_topic();
    create_topic_for_tiny_records();
    AWAIT(is_leading(1));

    struct parcel parcel = parcel_new(script.cluster, 1);
    const struct produce_response *response =
        call(1, API_PRODUCE,
             parcel_request(&parcel, &script.sim->arena, SLICE(TOPIC), 1, 1, SESSION_MS));
    ck_assert_int_eq(parcel_answer(script.sim, response)->error_code, KAFKA_MESSAGE_TOO_LARGE);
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
