#include "cluster/metadata.h"

#include "wire/base/unit_testing.h"
#include "wire/messages.h"

static const struct uuid first_id = {{1}};
static const struct uuid second_id = {{2}};

static void tell_partition(struct metadata *metadata, struct uuid id, int32_t index, int32_t leader)
{
    int32_t replicas[] = {1, 2};
    struct update_metadata_request_partition partition = {
        .partition_index = index, .leader = leader, .replicas = replicas, .replicas_count = 2};
    struct update_metadata_request_topic topic = {.topic_name = SLICE("t"),
                                                  .topic_id = id,
                                                  .partition_states = &partition,
                                                  .partition_states_count = 1};
    metadata_update(metadata, &(struct update_metadata_request){.topic_states = &topic,
                                                                .topic_states_count = 1});
}

UNIT_TEST(updates_merge_and_a_topic_goes_with_its_last_partition)
{
    struct metadata metadata;
    metadata_init(&metadata);
    tell_partition(&metadata, first_id, 3, 1);
    tell_partition(&metadata, first_id, 0, 2);
    ck_assert_int_eq(metadata_partition(&metadata, SLICE("t"), 3)->leader, 1);
    ck_assert_int_eq(metadata_partition(&metadata, SLICE("t"), 0)->replicas[1], 2);
    ck_assert_ptr_null(metadata_partition(&metadata, SLICE("t"), 1));

    tell_partition(&metadata, first_id, 3, LEADER_BEING_DELETED);
    ck_assert_int_eq(metadata_topic_by_id(&metadata, first_id)->known_partitions, 1);
    tell_partition(&metadata, first_id, 0, LEADER_BEING_DELETED);
    ck_assert_ptr_null(metadata_topic(&metadata, SLICE("t")));
    ck_assert_ptr_null(metadata_topic_by_id(&metadata, first_id));
    metadata_destroy(&metadata);
}

UNIT_TEST(a_topic_made_anew_keeps_none_of_its_old_partitions)
{
    struct metadata metadata;
    metadata_init(&metadata);
    tell_partition(&metadata, first_id, 1, 1);
    tell_partition(&metadata, second_id, 0, 1);
    ck_assert_ptr_null(metadata_partition(&metadata, SLICE("t"), 1));
    metadata_destroy(&metadata);
}

UNIT_TEST(a_topic_made_anew_is_no_longer_found_by_its_old_id)
{
    struct metadata metadata;
    metadata_init(&metadata);
    tell_partition(&metadata, first_id, 0, 1);
    tell_partition(&metadata, second_id, 0, 1);
    ck_assert_ptr_null(metadata_topic_by_id(&metadata, first_id));
    ck_assert_str_eq(metadata_topic_by_id(&metadata, second_id)->name, "t");
    metadata_destroy(&metadata);
}

UNIT_TEST(an_impossible_partition_index_is_left_out)
{
    struct metadata metadata;
    metadata_init(&metadata);
    tell_partition(&metadata, first_id, INT32_MAX, 1);
    tell_partition(&metadata, first_id, -1, 1);
    ck_assert_ptr_null(metadata_topic(&metadata, SLICE("t")));
    metadata_destroy(&metadata);
}

UNIT_TEST(old_requests_name_listeners_by_their_protocol)
{
    struct update_metadata_request_endpoint ssl = {
        .host = SLICE("b"), .port = 2, .security_protocol = 1};
    struct update_metadata_request_live_broker brokers[] = {
        {.id = 9, .endpoints = &ssl, .endpoints_count = 1},
        {.id = 4, .v0_host = SLICE("a"), .v0_port = 1},
    };
    struct metadata metadata;
    metadata_init(&metadata);
    metadata_update(&metadata, &(struct update_metadata_request){.live_brokers = brokers,
                                                                 .live_brokers_count = 2});
    ck_assert_str_eq(metadata_address(&metadata, 4, "PLAINTEXT")->host, "a");
    ck_assert_int_eq(metadata_address(&metadata, 9, "SSL")->port, 2);
    ck_assert_ptr_null(metadata_address(&metadata, 9, "PLAINTEXT"));
    metadata_destroy(&metadata);
}
