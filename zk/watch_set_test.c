#include "zk/watch_set.h"

#include "wire/base/unit_testing.h"

UNIT_TEST(only_exists_leaves_a_watch_on_an_absent_node)
{
    struct watch_set set = {0};
    watch_set_add(&set, ZK_GET, "/a", ZK_NO_NODE);
    watch_set_add(&set, ZK_CHILDREN, "/a", ZK_NO_NODE);
    watch_set_add(&set, ZK_EXISTS, "/a", ZK_CONNECTION_LOST);
    ck_assert(!watch_set_fire(&set, ZK_CREATED, "/a"));
    watch_set_add(&set, ZK_EXISTS, "/a", ZK_NO_NODE);
    ck_assert(watch_set_fire(&set, ZK_CREATED, "/a"));
    watch_set_clear(&set);
}

UNIT_TEST(data_and_child_watches_fire_apart_but_for_a_deletion)
{
    struct watch_set set = {0};
    watch_set_add(&set, ZK_GET, "/a", ZK_OK);
    watch_set_add(&set, ZK_EXISTS, "/a", ZK_OK);
    watch_set_add(&set, ZK_CHILDREN, "/a", ZK_OK);
    ck_assert_uint_eq(set.wire_bytes, 2 * (4 + 2));
    ck_assert(watch_set_fire(&set, ZK_DATA_CHANGED, "/a"));
    ck_assert(!watch_set_fire(&set, ZK_DATA_CHANGED, "/a"));

    watch_set_add(&set, ZK_GET, "/a", ZK_OK);
    ck_assert(watch_set_fire(&set, ZK_DELETED, "/a"));
    ck_assert(!watch_set_fire(&set, ZK_CHILDREN_CHANGED, "/a"));
    ck_assert_uint_eq(set.wire_bytes, 0);
    watch_set_clear(&set);
}
