#include "zk/topic_nodes.h"

#include "zk/ids_testing.h"
#include "zk/types.h"

/* Both as a running Kafka 3.9 wrote them. */
static const char moving_topic[] =
    "{\"partitions\":{\"0\":[3,2,1]},\"topic_id\":\"jlSFhswcQpmhlUkkpF68xA\","
    "\"adding_replicas\":{\"0\":[3]},\"removing_replicas\":{\"0\":[1]},\"version\":3}";
static const char recovering_state[] =
    "{\"controller_epoch\":3,\"leader\":1,\"version\":1,"
    "\"leader_recovery_state\":1,\"leader_epoch\":3,\"isr\":[1]}";

UNIT_TEST(kafkas_znodes_are_read_and_written_back_unchanged)
{
    struct arena arena = {0};
    struct problem problem;
    struct zk_topic_node topic;
    ck_assert(zk_topic_node_decode(&arena, slice_from(moving_topic), &topic, &problem));
    ck_assert_ids(topic.partitions[0].adding, "[3]");
    ck_assert_str_eq(zk_topic_node_encode(&arena, &topic).data, moving_topic);

    struct zk_state_node state;
    ck_assert(zk_state_node_decode(&arena, slice_from(recovering_state), &state, &problem));
    ck_assert(state.recovering);
    ck_assert_str_eq(zk_state_node_encode(&arena, &state).data, recovering_state);
    arena_free(&arena);
}

UNIT_TEST(a_malformed_topic_is_refused_with_the_reason)
{
    static const char *const cases[][2] = {
        {"{\"partitions\":[]}", "not an object"},
        {"{\"partitions\":{\"1\":[1]}}", "\"0\" is missing"},
        {"{\"partitions\":{\"0\":[]}}", "no replicas"},
        {"{\"partitions\":{\"0\":[1,1]}}", "repeated"},
        {"{\"partitions\":{\"0\":[\"1\"]}}", "not a list"},
        {"{\"partitions\":{\"0\":[1]},\"topic_id\":7}", "topic_id"},
        {"{\"partitions\":{\"0\":[1]},\"adding_replicas\":{\"0\":[2]}}", "not a replica"},
        {"{\"partitions\":{\"0\":[1]},\"removing_replicas\":{\"0\":[1]}}", "no replicas"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct arena arena = {0};
        struct problem problem;
        struct zk_topic_node topic;
        ck_assert(!zk_topic_node_decode(&arena, slice_from(cases[i][0]), &topic, &problem));
        ck_assert_msg(strstr(problem.text, cases[i][1]), "%s: %s", cases[i][0], problem.text);
        arena_free(&arena);
    }
}

UNIT_TEST(the_largest_topic_that_is_said_to_fit_does)
{
    size_t count = 30000;
    while (zk_topic_node_fits((int64_t)count + 1, 3, 1003))
        count++;
    ck_assert_uint_gt(count, 30000);

    struct arena arena = {0};
    struct ids replicas = IDS(1001, 1002, 1003);
    struct zk_topic_node topic = {.partitions = ARENA_NEW(&arena, struct assignment, count),
                                  .partition_count = count};
    for (size_t i = 0; i < count; i++)
        topic.partitions[i].replicas = replicas;
    ck_assert_uint_lt(zk_topic_node_encode(&arena, &topic).len, ZK_REQUEST_MAX_BYTES - 32 * 1024);
    arena_free(&arena);
}
