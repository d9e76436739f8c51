#include "config/topic_settings.h"

#include "config/config_testing.h"
#include "config/topic_name.h"
#include "wire/base/unit_testing.h"

/* Lays one setting over the defaults of a broker with the given file. */
static struct topic_config resolve(const char *file, const char *name, const char *value,
                                   struct arena *arena)
{
    struct broker_config *config = config_from(file);
    struct overrides own = {0};
    struct problem problem;
    struct topic_config resolved;
    ck_assert(!topic_settings_add(&own, slice_from(name), slice_from(value), &problem));
    ck_assert(topic_settings_resolve(config, &own, arena, &resolved, &problem));
    overrides_free(&own);
    config_free(config);
    return resolved;
}

UNIT_TEST(a_topic_inherits_what_it_does_not_set)
{
    struct topic_config topic =
        resolve("min.insync.replicas=2", "cleanup.policy", " compact, delete", NULL);
    ck_assert_int_eq(topic.cleanup_policy, CLEANUP_COMPACT | CLEANUP_DELETE);
    ck_assert_int_eq(topic.min_insync_replicas, 2);
}

UNIT_TEST(the_general_timestamp_limit_fills_the_direction_without_one)
{
    struct topic_config topic = resolve("log.message.timestamp.after.max.ms=5",
                                        "message.timestamp.difference.max.ms", "9", NULL);
    ck_assert_int_eq(topic.message_timestamp_before_max_ms, 9);
    ck_assert_int_eq(topic.message_timestamp_after_max_ms, 5);
}

UNIT_TEST(a_topics_general_timestamp_limit_beats_the_brokers)
{
    struct topic_config topic = resolve("log.message.timestamp.difference.max.ms=5",
                                        "message.timestamp.difference.max.ms", "9", NULL);
    ck_assert_int_eq(topic.message_timestamp_before_max_ms, 9);
}

UNIT_TEST(finds_throttled_replicas_in_a_list_or_a_star)
{
    const char *name = "leader.replication.throttled.replicas";
    struct arena arena = {0};
    struct throttled_replicas some =
        resolve("", name, "2:1, 0:3", &arena).leader_replication_throttled_replicas;
    struct throttled_replicas all =
        resolve("", name, "*", &arena).leader_replication_throttled_replicas;
    ck_assert(throttled_replicas_contain(&some, 0, 3) && throttled_replicas_contain(&some, 2, 1));
    ck_assert(!throttled_replicas_contain(&some, 0, 1) && throttled_replicas_contain(&all, 0, 1));
    arena_free(&arena);
}

UNIT_TEST(a_topics_name_is_safe_as_a_files)
{
    const char *const refused[] = {"", ".", "..", "a/b", "a b", "caf\xC3\xA9"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        ck_assert(!topic_name_check(slice_from(refused[i]), NULL));
    ck_assert(topic_name_check(SLICE("..a_B-9"), NULL));
    ck_assert(topic_names_collide(SLICE("a.b"), SLICE("a_b")));
    ck_assert(!topic_names_collide(SLICE("a.b"), SLICE("a-b")));
}
