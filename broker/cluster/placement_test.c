#include "cluster/placement.h"

#include "zk/ids_testing.h"

static const struct placement_broker plain[] = {
    {0, NULL}, {1, NULL}, {2, NULL}, {3, NULL}, {4, NULL}};
static const struct placement_broker racked[] = {{0, "a"}, {1, "c"}, {2, "c"},
                                                 {3, "b"}, {4, "b"}, {5, "a"}};

UNIT_TEST(followers_shift_after_each_round_of_the_brokers)
{
    struct arena arena = {0};
    struct assignment *placed;
    struct problem problem;
    struct placement placement = {plain, 5, .partition_count = 10, .replication_factor = 3};
    ck_assert_int_eq(placement_assign(&placement, &arena, &placed, &problem), KAFKA_NONE);
    ck_assert_ids(placed[0].replicas, "[0,1,2]");
    ck_assert_ids(placed[4].replicas, "[4,0,1]");
    ck_assert_ids(placed[5].replicas, "[0,2,3]");
    ck_assert_ids(placed[9].replicas, "[4,1,2]");
    arena_free(&arena);
}

static size_t racks_used(struct ids replicas)
{
    unsigned racks = 0;
    IDS_EACH (id, replicas)
        racks |= 1U << (racked[*id].rack[0] - 'a');
    return (size_t)__builtin_popcount(racks);
}

UNIT_TEST(every_rack_is_used_before_any_twice_and_leaders_are_even)
{
    for (size_t brokers = 4; brokers <= COUNT_OF(racked); brokers++) {
        for (size_t factor = 1; factor <= brokers; factor++) {
            struct arena arena = {0};
            struct assignment *placed;
            struct problem problem;
            struct placement placement = {racked,
                                          brokers,
                                          0,
                                          (int32_t)brokers * 7,
                                          (int32_t)factor,
                                          .start = UINT32_MAX,
                                          .shift = UINT32_MAX};
            ck_assert_int_eq(placement_assign(&placement, &arena, &placed, &problem), KAFKA_NONE);
            size_t led[COUNT_OF(racked)] = {0};
            for (int32_t i = 0; i < placement.partition_count; i++) {
                ck_assert(ids_valid(placed[i].replicas) && placed[i].replicas.count == factor);
                ck_assert_uint_eq(racks_used(placed[i].replicas), min_size(factor, 3));
                led[ids_first(placed[i].replicas)]++;
            }
            for (size_t id = 0; id < brokers; id++)
                ck_assert_uint_eq(led[id], 7);
            arena_free(&arena);
        }
    }
}

UNIT_TEST(a_broker_without_a_rack_among_others_is_named)
{
    const struct placement_broker mixed[] = {{1, "a"}, {2, NULL}};
    struct arena arena = {0};
    struct assignment *placed;
    struct problem problem;
    struct placement placement = {mixed, 2, .partition_count = 1, .replication_factor = 1};
    ck_assert_int_ne(placement_assign(&placement, &arena, &placed, &problem), KAFKA_NONE);
    ck_assert_ptr_nonnull(strstr(problem.text, "broker 2 has none"));
}
