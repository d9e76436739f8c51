#include "zk/acl_nodes.h"

#include "wire/base/unit_testing.h"

#define NODE(entry) "{\"version\":1,\"acls\":[{" entry "}]}"

UNIT_TEST(a_node_with_a_word_that_is_not_understood_is_unreadable_as_a_whole)
{
    static const char *const nodes[] = {
        "{\"version\":2,\"acls\":[]}",
        "{\"version\":1}",
        NODE("\"principal\":\"a\",\"permissionType\":\"Deny\",\"operation\":\"Read\",\"host\":\"*"
             "\""),
        NODE("\"principal\":\"User:a\",\"permissionType\":\"Any\",\"operation\":\"Read\",\"host\":"
             "\"*\""),
        NODE("\"principal\":\"User:a\",\"permissionType\":\"Deny\",\"operation\":\"Fly\",\"host\":"
             "\"*\""),
        NODE("\"principal\":\"User:a\",\"permissionType\":\"Deny\",\"operation\":\"Read\""),
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(nodes); i++) {
        struct acl_entries entries;
        struct problem problem;
        ck_assert_msg(!zk_acls_decode(&arena, slice_from(nodes[i]), &entries, &problem), "%s",
                      nodes[i]);
    }
    arena_free(&arena);
}

UNIT_TEST(a_notification_names_its_pattern_even_with_a_colon_in_the_name)
{
    struct arena arena = {0};
    struct problem problem;
    struct acl_pattern read, pattern = {ACL_TRANSACTIONAL_ID, ACL_LITERAL, SLICE("a:b")};
    ck_assert(slice_is(zk_acl_change_encode(&arena, &pattern), "TRANSACTIONAL_ID:a:b"));
    for (; pattern.type <= ACL_PREFIXED; pattern.type++) {
        ck_assert(zk_acl_change_decode(&arena, pattern.type, zk_acl_change_encode(&arena, &pattern),
                                       &read, &problem));
        ck_assert_str_eq(zk_acl_path(&arena, &read), zk_acl_path(&arena, &pattern));
    }
    static const char *const nonsense[] = {"", "TOPIC", "TOPIC:", "ANY:t", "TOPIC:../t"};
    for (size_t i = 0; i < COUNT_OF(nonsense); i++)
        ck_assert(
            !zk_acl_change_decode(&arena, ACL_LITERAL, slice_from(nonsense[i]), &read, &problem));
    arena_free(&arena);
}
