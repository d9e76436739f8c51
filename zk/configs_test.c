#include "zk/configs.h"

#include "wire/base/unit_testing.h"

UNIT_TEST(reads_and_writes_settings_as_kafka_does)
{
    const char *kafkas = "{\"version\":1,\"config\":{\"retention.ms\":\"86400000\"}}";
    struct arena arena = {0};
    struct overrides settings = {0};
    struct problem problem;
    ck_assert(zk_config_decode(slice_from(kafkas), &settings, &problem));
    ck_assert_str_eq(overrides_get(&settings, "retention.ms"), "86400000");
    ck_assert_slice_eq(zk_config_encode(&arena, &settings), kafkas);
    overrides_free(&settings);
    arena_free(&arena);
}

UNIT_TEST(takes_nothing_from_a_malformed_node)
{
    const char *const texts[] = {"{", "[]", "{\"retention.ms\":\"1\"}",
                                 "{\"config\":{\"a\":\"1\",\"b\":2}}"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct overrides settings = {0};
        struct problem problem;
        ck_assert(!zk_config_decode(slice_from(texts[i]), &settings, &problem));
        ck_assert_int_eq(settings.entries.count, 0);
    }
}

UNIT_TEST(reads_both_versions_of_a_notification)
{
    const char *current = "{\"version\":2,\"entity_path\":\"topics/t\"}";
    const char *old = "{\"version\":1,\"entity_type\":\"topics\",\"entity_name\":\"t\"}";
    const char *path = "/config/topics/t";
    struct arena arena = {0};
    struct problem problem;
    ck_assert_slice_eq(zk_config_change_encode(&arena, path), current);
    ck_assert_str_eq(zk_config_change_decode(&arena, slice_from(current), &problem), path);
    ck_assert_str_eq(zk_config_change_decode(&arena, slice_from(old), &problem), path);
    ck_assert_ptr_null(zk_config_change_decode(&arena, SLICE("{\"version\":2}"), &problem));
    arena_free(&arena);
}
