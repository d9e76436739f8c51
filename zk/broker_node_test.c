#include "zk/broker_node.h"

#include "wire/base/unit_testing.h"

static const char from_kafka[] =
    "{\"features\":{},\"listener_security_protocol_map\":{\"PLAINTEXT\":\"PLAINTEXT\",\"IN\":"
    "\"PLAINTEXT\"},\"endpoints\":[\"PLAINTEXT://localhost:21091\",\"IN://localhost:21191\"],"
    "\"rack\":\"r1\",\"jmx_port\":-1,\"port\":21091,\"host\":\"localhost\",\"version\":5,"
    "\"timestamp\":\"1798167310709\"}";

UNIT_TEST(kafkas_registration_is_read_and_written_byte_for_byte)
{
    struct arena arena = {0};
    struct zk_broker_node node;
    struct problem problem;
    ck_assert(zk_broker_node_decode(&arena, slice_from(from_kafka), &node, &problem));
    ck_assert_int_eq(zk_broker_node_endpoint(&node, "IN")->port, 21191);
    ck_assert_ptr_null(zk_broker_node_endpoint(&node, "OUT"));
    ck_assert_slice_eq(zk_broker_node_encode(&arena, &node), from_kafka);
    arena_free(&arena);
}

UNIT_TEST(an_ipv6_host_is_bracketed_and_only_plaintext_gives_host_and_port)
{
    struct arena arena = {0};
    struct zk_endpoint endpoint = {"SECURE", "SSL", "::1", 9093};
    struct slice json =
        zk_broker_node_encode(&arena, &(struct zk_broker_node){&endpoint, .endpoint_count = 1});
    ck_assert_ptr_nonnull(
        strstr(json.data, "[\"SECURE://[::1]:9093\"],\"jmx_port\":-1,\"port\":-1,\"host\":null"));

    struct zk_broker_node node;
    struct problem problem;
    ck_assert(zk_broker_node_decode(&arena, json, &node, &problem));
    ck_assert_str_eq(node.endpoints[0].host, "::1");
    ck_assert_int_eq(zk_endpoint_security_protocol_id(&node.endpoints[0]), 1);
    ck_assert_ptr_null(node.rack);
    arena_free(&arena);
}

UNIT_TEST(the_oldest_versions_are_read)
{
    static const char *const old[] = {
        "{\"version\":1,\"host\":\"h\",\"port\":7}",
        "{\"version\":2,\"endpoints\":[\"PLAINTEXT://h:7\"]}",
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(old); i++) {
        struct zk_broker_node node;
        struct problem problem;
        ck_assert(zk_broker_node_decode(&arena, slice_from(old[i]), &node, &problem));
        ck_assert_str_eq(zk_endpoint_format(&arena, &node.endpoints[0]), "PLAINTEXT://h:7");
    }
    arena_free(&arena);
}

UNIT_TEST(a_malformed_registration_is_refused_with_the_reason)
{
    static const char *const cases[][2] = {
        {"", "holds no data"},
        {"{\"version\":", "not valid JSON"},
        {"[]", "not an object"},
        {"{}", "\"version\" is missing"},
        {"{\"version\":4294967297}", "not a 32-bit integer"},
        {"{\"version\":5,\"endpoints\":[]}", "lists no address"},
        {"{\"version\":5,\"endpoints\":[7]}", "endpoint 1 is not like"},
        {"{\"version\":5,\"endpoints\":[\"A://h\"]}", "endpoint 1 is not like"},
        {"{\"version\":5,\"endpoints\":[\"A://h:65536\"]}", "endpoint 1 is not like"},
        {"{\"version\":5,\"endpoints\":[\"A://h:1\"]}", "no known security protocol"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct zk_broker_node node;
        struct problem problem;
        ck_assert(!zk_broker_node_decode(&arena, slice_from(cases[i][0]), &node, &problem));
        ck_assert_msg(strstr(problem.text, cases[i][1]), "%s: %s", cases[i][0], problem.text);
    }
    arena_free(&arena);
}
