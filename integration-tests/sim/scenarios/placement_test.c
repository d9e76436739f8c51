/* Racks, reading from followers, and throttled moves. */
#include "broker.h"
#include "integration-tests/sim/scenarios/script.h"

enum {
    RESOURCE_TOPIC = 2,
    RESOURCE_BROKER = 4,
};

/* Brokers 1 and 4 share rack a; 2 is in b, and 3 in c. */
static void begin_in_racks(void)
{
    prepare(4, "replica.selector.class=org.apache.kafka.common.replica.RackAwareReplicaSelector\n");
    for (int32_t id = 4; id >= 1; id--) {
        buf_printf(&script.cluster->settings, "broker.rack=%c\n", "cabca"[id]);
        start(id);
    }
    create_topic(IDS(1, 2, 3));
    write_records(3);
}

static struct uuid topic_id_on(int32_t id)
{
    const struct topic_metadata *topic =
        metadata_topic(&broker(id)->broker->metadata, SLICE(TOPIC));
    ck_assert_ptr_nonnull(topic);
    return topic->id;
}

static const struct fetch_response_partition *read_from(int32_t id, const char *rack,
                                                        int64_t offset)
{
    struct fetch_request_partition partition = fetch_request_partition_defaults;
    partition.fetch_offset = offset;
    partition.partition_max_bytes = INT32_MAX;
    struct fetch_request_topic topic = {.topic = SLICE(TOPIC),
                                        .topic_id = topic_id_on(id),
                                        .partitions = &partition,
                                        .partitions_count = 1};
    struct fetch_request request = fetch_request_defaults;
    request.rack_id = slice_from(rack);
    request.topics = &topic;
    request.topics_count = 1;
    const struct fetch_response *response = call(id, API_FETCH, &request);
    return &response->responses[0].partitions[0];
}

SCENARIO(the_rack_of_leader_and_controller_loses_power_and_nothing_is_lost)
{
    begin_in_racks();
    kill_and_cut_tail(1);
    node_kill(broker(4));
    write_records(3);
    ck_assert(isr_is(IDS(2, 3)));
    expect_recovery();
}

SCENARIO(a_follower_serves_its_rack_only_what_is_committed)
{
    begin_in_racks();
    ck_assert_int_eq(read_from(1, "a", 0)->preferred_read_replica, -1);
    ck_assert_int_eq(read_from(1, "b", 0)->preferred_read_replica, 2);
    int64_t committed = offsets_on(1).high_watermark;
    AWAIT(offsets_on(2).high_watermark == committed);

    network_route(broker(1)->host, broker(3)->host)->cut = true;
    struct call *write = start_write(1, -1);
    AWAIT(offsets_on(2).end > committed);
    ck_assert_uint_eq(read_from(2, "b", committed)->records.bytes.len, 0);

    network_heal(script.sim->network);
    ck_assert_int_eq(finish_write(write), KAFKA_NONE);
    AWAIT(offsets_on(2).high_watermark > committed);
    ck_assert_uint_gt(read_from(2, "b", committed)->records.bytes.len, 0);
    expect_recovery();
}

static void set(int8_t type, const char *resource_name, const char *name, const char *value)
{
    struct incremental_alter_configs_request_config config = {.name = slice_from(name),
                                                              .value = slice_from(value)};
    struct incremental_alter_configs_request_resource resource = {.resource_type = type,
                                                                  .resource_name =
                                                                      slice_from(resource_name),
                                                                  .configs = &config,
                                                                  .configs_count = 1};
    const struct incremental_alter_configs_response *response = call(
        1, API_INCREMENTAL_ALTER_CONFIGS,
        &(struct incremental_alter_configs_request){.resources = &resource, .resources_count = 1});
    ck_assert_int_eq(response->responses[0].error_code, KAFKA_NONE);
}

static void throttle_a_move(const char *replicas_setting, const char *rate_setting)
{
    begin(4, IDS(1, 2, 3), "replica.fetch.max.bytes=1\n");
    set(RESOURCE_TOPIC, TOPIC, replicas_setting, "*");
    set(RESOURCE_BROKER, "", rate_setting, "1");
    write_records(5);

    give_order(order_reassignment(&script.sim->arena, script.ledger, IDS(1, 2, 4)));
    write_records(5);
    HOLDS_FOR(2 * LAG_MS, isr_is(IDS(1, 2, 3)));

    set(RESOURCE_BROKER, "", rate_setting, "1000000");
    AWAIT(isr_is(IDS(1, 2, 4)));
    expect_recovery();
}

SCENARIO(a_leaders_throttle_holds_back_a_move_but_no_write_until_it_is_lifted)
{
    throttle_a_move("leader.replication.throttled.replicas", "leader.replication.throttled.rate");
}

SCENARIO(a_followers_throttle_holds_back_a_move_but_no_write_until_it_is_lifted)
{
    throttle_a_move("follower.replication.throttled.replicas",
                    "follower.replication.throttled.rate");
}
