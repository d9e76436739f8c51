#include "tools/cluster/plan.h"

#include "wire/base/unit_testing.h"

/* racks has a letter for each broker from 1, and '-' for none. Partition p of "t" starts on the
 * brokers p, p + 1, ... among the first `used`. */
static struct picture cluster_of(const char *racks, int partitions, int replicas, int used)
{
    struct picture picture = PICTURE_EMPTY;
    for (int32_t i = 0; racks[i]; i++) {
        char *rack = racks[i] == '-' ? NULL : xprintf("%c", racks[i]);
        picture_add_broker(&picture, (struct seen_broker){i + 1, .rack = rack});
    }
    struct arena arena = {0};
    struct assignment *assignments = ARENA_NEW(&arena, struct assignment, partitions);
    for (int p = 0; p < partitions; p++) {
        for (int r = 0; r < replicas; r++)
            assignments[p].replicas = ids_with(&arena, assignments[p].replicas, (p + r) % used + 1);
    }
    topic_assign(picture_add_topic(&picture, SLICE("t")), assignments, (size_t)partitions);
    arena_free(&arena);
    return picture;
}

struct share {
    int replicas;
    int leads;
};

static struct share share_after(const struct picture *picture, struct plan plan, int32_t id)
{
    struct share share = {0};
    const struct seen_topic *topic = picture_topic(picture, SLICE("t"));
    const struct move *move = plan.moves;
    for (size_t i = 0; i < topic->partitions.count; i++) {
        bool moves = move < plan.moves + plan.count && (size_t)move->index == i;
        struct ids replicas = moves ? move++->to : topic->partitions.items[i].assignment.replicas;
        ck_assert(ids_valid(replicas));
        share.replicas += ids_contain(replicas, id);
        share.leads += replicas.items[0] == id;
    }
    return share;
}

UNIT_TEST(a_new_broker_gets_its_share_and_nothing_else_is_copied)
{
    struct arena arena = {0};
    struct picture picture = cluster_of("----", 120, 3, 3);
    struct plan plan = plan_rebalance(&picture, &arena);
    ck_assert_int_eq(plan.copies, 90);
    for (int32_t id = 1; id <= 4; id++) {
        ck_assert_int_eq(share_after(&picture, plan, id).replicas, 90);
        ck_assert_int_eq(share_after(&picture, plan, id).leads, 30);
    }
    picture_free(&picture);
    arena_free(&arena);
}

UNIT_TEST(an_even_cluster_is_left_alone)
{
    struct arena arena = {0};
    struct picture picture = cluster_of("---", 7, 2, 3);
    ck_assert_int_eq(plan_rebalance(&picture, &arena).count, 0);
    picture_free(&picture);
    arena_free(&arena);
}

UNIT_TEST(a_rebalance_keeps_each_partition_in_as_many_racks)
{
    struct arena arena = {0};
    struct picture picture = cluster_of("abca", 12, 3, 3);
    struct plan plan = plan_rebalance(&picture, &arena);
    ck_assert_int_eq(share_after(&picture, plan, 2).replicas, 12);
    ck_assert_int_eq(share_after(&picture, plan, 3).replicas, 12);
    ck_assert_int_eq(share_after(&picture, plan, 4).replicas, 6);
    picture_free(&picture);
    arena_free(&arena);
}

UNIT_TEST(a_drain_moves_only_that_brokers_replicas_and_keeps_their_rack)
{
    struct arena arena = {0};
    struct picture picture = cluster_of("abcab", 12, 3, 3);
    struct plan plan;
    struct problem problem;
    ck_assert(plan_drain(&picture, 2, &arena, &plan, &problem));
    ck_assert_int_eq(plan.copies, 12);
    ck_assert_int_eq(share_after(&picture, plan, 2).replicas, 0);
    ck_assert_int_eq(share_after(&picture, plan, 5).replicas, 12);
    picture_free(&picture);
    arena_free(&arena);
}

UNIT_TEST(a_drain_never_lowers_the_number_of_replicas)
{
    struct arena arena = {0};
    struct picture picture = cluster_of("---", 1, 3, 3);
    struct plan plan;
    struct problem problem;
    ck_assert(!plan_drain(&picture, 2, &arena, &plan, &problem));
    picture_free(&picture);
    arena_free(&arena);
}
