/* A broker that missed a move or a deletion. Broker 4 is the controller at first. */
#include "broker.h"
#include "integration-tests/sim/scenarios/script.h"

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

/* Broker 1 still takes itself for the leader, and is paused. */
static void delete_topic_while_1_is_away(void)
{
    begin(4, IDS(1, 2, 3), "");
    process_pause(broker(1)->process);
    AWAIT(node_registration(broker(1)) < 0);
    give_order(order_reassignment(&script.sim->arena, script.ledger, IDS(2, 3)));
    AWAIT(ids_equal(script.ledger->assignment.replicas, IDS(2, 3)));
    delete_topic();
}

static void resume_1(void)
{
    process_resume(broker(1)->process);
    AWAIT(node_is_registered(broker(1)));
}

static bool has_role_on_1(void)
{
    enum kafka_error error;
    return replicas_find(broker(1)->broker->replicas, SLICE(TOPIC), 0, &error);
}

SCENARIO(a_role_ends_with_a_topic_that_was_deleted_while_its_broker_was_away)
{
    delete_topic_while_1_is_away();
    resume_1();
    AWAIT(!has_role_on_1());
    create_topic(IDS(1, 2, 3));
    expect_recovery();
}

SCENARIO(a_role_ends_with_a_topic_that_was_replaced_while_its_broker_was_away)
{
    delete_topic_while_1_is_away();
    order_topic(IDS(2, 3));
    resume_1();
    AWAIT(metadata_topic_by_id(&broker(1)->broker->metadata, script.ledger->topic_id));
    ck_assert_int_eq(finish_write(start_write(1, 1)), KAFKA_NOT_LEADER_OR_FOLLOWER);
    give_order(order_reassignment(&script.sim->arena, script.ledger, IDS(1, 2, 3)));
    expect_recovery();
}

SCENARIO(a_role_from_an_earlier_registration_yields_to_a_new_topic_of_that_name)
{
    delete_topic_while_1_is_away();
    order_topic(IDS(2, 3));
    hold((struct hold){API_UPDATE_METADATA, .to = broker(1)});
    resume_1();
    HOLDS_FOR(500, has_role_on_1());
    ck_assert_int_eq(order_following(TOPIC, script.ledger->topic_id, 0, IDS(2, 3, 1)), KAFKA_NONE);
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
