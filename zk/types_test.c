#include "zk/types.h"

#include "wire/base/alloc.h"
#include "wire/base/unit_testing.h"

UNIT_TEST(only_paths_that_a_server_would_take_are_valid)
{
    static const char *const good[] = {"/", "/a", "/a/b.c/..d", "/<default>"};
    static const char *const bad[] = {"", "a", "/a/", "//a", "/a/./b", "/..", "/a\n", "/\x7f"};
    for (size_t i = 0; i < COUNT_OF(good); i++)
        ck_assert_msg(zk_read_valid(good[i]), "%s", good[i]);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_msg(!zk_read_valid(bad[i]), "%s", bad[i]);
    ck_assert(zk_multi_valid(&(struct zk_op){ZK_CREATE, "/a/", .sequential = true}, 1));
    ck_assert(!zk_multi_valid(&(struct zk_op){ZK_CREATE, .path = "/a/"}, 1));
}

UNIT_TEST(the_size_limit_holds_for_a_multi_as_a_whole)
{
    struct slice half = {xcalloc(1, ZK_MULTI_MAX_BYTES), ZK_MULTI_MAX_BYTES};
    struct zk_op ops[] = {{ZK_SET, "/a", .data = half}, {ZK_SET, "/b", .data = half}};
    ck_assert(zk_multi_valid(ops, 1));
    ck_assert(!zk_multi_valid(ops, 2));
    free((char *)half.data);
}

UNIT_TEST(a_chroot_never_makes_a_bad_path_good)
{
    struct arena arena = {0};
    ck_assert_str_eq(zk_path_copy(&arena, "/kafka", "/a"), "/kafka/a");
    ck_assert_str_eq(zk_path_copy(&arena, "/kafka", "/"), "/kafka");
    ck_assert_str_eq(zk_path_copy(&arena, "", "/"), "/");
    ck_assert_str_eq(zk_path_copy(&arena, "/kafka", "a"), "a");
    arena_free(&arena);
}
