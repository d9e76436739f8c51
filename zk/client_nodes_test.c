#include "zk/client_nodes.h"

#include "wire/base/unit_testing.h"

UNIT_TEST(an_entity_has_the_path_that_kafka_gives_it)
{
    static const char *const cases[][3] = {
        {"alice", NULL, "/config/users/alice"},
        {"", NULL, "/config/users/<default>"},
        {"<default>", NULL, "/config/users/%3Cdefault%3E"},
        {NULL, "a-b_c.d", "/config/clients/a-b_c.d"},
        {"CN=a b,O=*+/", "", "/config/users/CN%3Da%20b%2CO%3D%2A%2B%2F/clients/<default>"},
        {"clients", "\xC3\xA9~", "/config/users/clients/clients/%C3%A9%7E"},
    };
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct client_entity entity = {slice_from(cases[i][0]), slice_from(cases[i][1])};
        ck_assert_str_eq(zk_client_config_path(&arena, entity), cases[i][2]);
        ck_assert(zk_client_config_entity(&arena, cases[i][2], &entity));
        ck_assert_pstr_eq(entity.user.data, cases[i][0]);
        ck_assert_pstr_eq(entity.client_id.data, cases[i][1]);
    }
    arena_free(&arena);
}

UNIT_TEST(no_other_path_names_an_entity)
{
    static const char *const paths[] = {
        "/config/users",       "/config/users/",   "/config/users/a/clients", "/config/users/a/b/c",
        "/config/clients/a/b", "/config/users/%2", "/config/users/%zz",       "/config/users/CN=a",
        "/config/users/%61",   "/config/ips/::1",
    };
    struct arena arena = {0};
    struct client_entity entity;
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        ck_assert_msg(!zk_client_config_entity(&arena, paths[i], &entity), "%s", paths[i]);
    arena_free(&arena);
}
