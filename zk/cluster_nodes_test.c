#include "zk/cluster_nodes.h"

#include "wire/base/unit_testing.h"

UNIT_TEST(the_cluster_id_is_in_kafkas_form)
{
    const char *json = "{\"version\":\"1\",\"id\":\"tln-6wX-Q9KQ2StEsg-DVQ\"}";
    struct arena arena = {0};
    struct problem problem;
    const char *id = zk_cluster_id_decode(&arena, slice_from(json), &problem);
    ck_assert_str_eq(id, "tln-6wX-Q9KQ2StEsg-DVQ");
    ck_assert_slice_eq(zk_cluster_id_encode(&arena, id), json);
    arena_free(&arena);
}

UNIT_TEST(a_cluster_id_that_meta_properties_could_not_hold_is_refused)
{
    static const char *const bad[] = {"{\"id\":\"\"}", "{\"id\":\"a\\nb\"}", "{\"id\":\"a\\\\\"}",
                                      "{\"id\":7}"};
    struct arena arena = {0};
    struct problem problem;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        ck_assert_ptr_null(zk_cluster_id_decode(&arena, slice_from(bad[i]), &problem));
    arena_free(&arena);
}

UNIT_TEST(a_registrations_name_gives_its_broker)
{
    int32_t id;
    ck_assert(zk_registration_broker("12-0000000003", &id) && id == 12);
    ck_assert(zk_registration_broker("0--2147483648", &id) && id == 0);
    ck_assert(!zk_registration_broker("12", &id));
    ck_assert(!zk_registration_broker("-1-0000000003", &id));
}
