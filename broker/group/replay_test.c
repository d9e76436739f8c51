#include "group/replay.h"
#include "group/staged.h"
#include "wire/base/unit_testing.h"

/* Records as Kafka lays them out, byte by byte. */
#define OFFSET_KEY \
    "\0\1"         \
    "\0\1g"        \
    "\0\1t"        \
    "\0\0\0\0"
#define ROSTER_KEY \
    "\0\2"         \
    "\0\1g"
#define TIME "\0\0\0\0\0\0\0\x09"
#define OFFSET(n) "\0\0\0\0\0\0\0" n
#define OFFSET_VALUE(n)               \
    SLICE("\0\3" OFFSET(n) "\0\0\0\7" \
                           "\0\1m" TIME)
#define COMMIT_MARKER SLICE("\0\0\0\1")
#define ABORT_MARKER SLICE("\0\0\0\0")

struct scene {
    struct os os;
    struct groups groups;
    struct shard shard;
    int64_t unreadable;
    int64_t next_offset;
};

static void scene_begin(struct scene *scene)
{
    *scene = (struct scene){.groups.os = &scene->os, .shard.owner = &scene->groups};
    list_init(&scene->shard.groups);
}

static void scene_end(struct scene *scene)
{
    staged_forget(&scene->shard);
    LIST_EACH (group, &scene->shard.groups, struct group, link)
        group_free(group);
    map_free(&scene->shard.groups_by_id);
}

static void feed_in(struct scene *scene, struct batch_header batch, struct slice key,
                    struct slice value)
{
    struct record record = {.offset = scene->next_offset++, .key = key, .value = value};
    scene->unreadable += !replay_record(&scene->shard, &batch, &record);
}

static void feed(struct scene *scene, struct slice key, struct slice value)
{
    feed_in(scene, batch_header_defaults, key, value);
}

static void feed_transactional(struct scene *scene, int64_t producer_id, struct slice value)
{
    feed_in(scene, (struct batch_header){.producer_id = producer_id, .transactional = true},
            SLICE(OFFSET_KEY), value);
}

static void feed_marker(struct scene *scene, int64_t producer_id, struct slice key)
{
    feed_in(scene, (struct batch_header){.producer_id = producer_id, .control = true}, key,
            SLICE_NULL);
}

static struct offset_commit_value committed(const struct scene *scene)
{
    const struct group *group = group_find(&scene->shard, SLICE("g"));
    const struct offset_slot *slot = group ? offsets_find(&group->offsets, SLICE("t"), 0) : NULL;
    return slot && slot->has_value ? slot->value : (struct offset_commit_value){.offset = -1};
}

UNIT_TEST(reads_every_version_of_an_offset)
{
    const struct slice values[] = {
        SLICE("\0\0" OFFSET("\0") "\0\1m" TIME),
        SLICE("\0\1" OFFSET("\1") "\0\1m" TIME OFFSET("\x63")),
        SLICE("\0\2" OFFSET("\2") "\0\1m" TIME),
        OFFSET_VALUE("\3"),
        SLICE("\0\4" OFFSET("\4") "\0\0\0\7"
                                  "\2m" TIME "\1\5\1?"),
    };
    struct scene scene;
    scene_begin(&scene);
    for (int version = 0; version < (int)COUNT_OF(values); version++) {
        feed(&scene, SLICE(OFFSET_KEY), values[version]);
        struct offset_commit_value value = committed(&scene);
        ck_assert_int_eq(value.offset, version);
        ck_assert_slice_eq(value.metadata, "m");
        ck_assert_int_eq(value.commit_timestamp, 9);
        ck_assert_int_eq(value.leader_epoch, version >= 3 ? 7 : -1);
        ck_assert_int_eq(value.expire_timestamp, version == 1 ? 0x63 : -1);
    }
    scene_end(&scene);
}

UNIT_TEST(a_group_lasts_until_its_roster_and_its_offsets_are_both_deleted)
{
    struct scene scene;
    scene_begin(&scene);
    feed(&scene, SLICE(OFFSET_KEY), OFFSET_VALUE("\1"));
    feed(&scene, SLICE(ROSTER_KEY),
         SLICE("\0\0"
               "\0\1p"
               "\0\0\0\5"
               "\0\1r"
               "\0\1m"
               "\0\0\0\1"
               "\0\1m"
               "\0\1i"
               "\0\1h"
               "\0\0\0\x64"
               "\0\0\0\1s"
               "\0\0\0\1z"));
    const struct roster *roster = &group_find(&scene.shard, SLICE("g"))->roster;
    ck_assert_int_eq(roster->state, GROUP_STABLE);
    ck_assert_int_eq(roster->generation, 5);
    ck_assert_int_eq(roster->leader->rebalance_timeout_ms, 0x64);
    ck_assert_slice_eq(roster->leader->assignment, "z");

    feed(&scene, SLICE(ROSTER_KEY), SLICE_NULL);
    ck_assert_int_eq(committed(&scene).offset, 1);
    feed(&scene, SLICE(OFFSET_KEY), SLICE_NULL);
    ck_assert_ptr_null(group_find(&scene.shard, SLICE("g")));
    scene_end(&scene);
}

UNIT_TEST(an_offset_in_a_transaction_counts_only_once_that_commits)
{
    struct scene scene;
    scene_begin(&scene);
    feed_transactional(&scene, 1, OFFSET_VALUE("\1"));
    feed_transactional(&scene, 2, OFFSET_VALUE("\2"));
    feed_transactional(&scene, 3, OFFSET_VALUE("\3"));
    ck_assert_int_eq(committed(&scene).offset, -1);
    feed_marker(&scene, 1, COMMIT_MARKER);
    feed_marker(&scene, 2, ABORT_MARKER);
    ck_assert_int_eq(committed(&scene).offset, 1);
    feed_marker(&scene, 3, COMMIT_MARKER);
    ck_assert_int_eq(committed(&scene).offset, 3);
    scene_end(&scene);
}

UNIT_TEST(the_later_record_wins_and_not_the_later_marker)
{
    struct scene scene;
    scene_begin(&scene);
    feed_transactional(&scene, 1, OFFSET_VALUE("\1"));
    feed(&scene, SLICE(OFFSET_KEY), OFFSET_VALUE("\2"));
    feed_marker(&scene, 1, COMMIT_MARKER);
    ck_assert_int_eq(committed(&scene).offset, 2);
    scene_end(&scene);
}

UNIT_TEST(a_commit_marker_does_not_bring_back_a_deleted_offset)
{
    struct scene scene;
    scene_begin(&scene);
    feed_transactional(&scene, 1, OFFSET_VALUE("\1"));
    feed(&scene, SLICE(OFFSET_KEY), SLICE_NULL);
    feed_marker(&scene, 1, COMMIT_MARKER);
    ck_assert_ptr_null(group_find(&scene.shard, SLICE("g")));
    scene_end(&scene);
}

UNIT_TEST(an_unreadable_record_is_counted_and_deletes_nothing)
{
    struct scene scene;
    scene_begin(&scene);
    feed(&scene, SLICE(OFFSET_KEY), OFFSET_VALUE("\1"));
    feed(&scene, SLICE("\0\3 a key of the next protocol"), SLICE("?"));
    ck_assert_int_eq(scene.unreadable, 0);

    struct slice whole = OFFSET_VALUE("\2");
    for (size_t len = 0; len < whole.len; len++)
        feed(&scene, SLICE(OFFSET_KEY), (struct slice){whole.data, len});
    feed(&scene, SLICE(OFFSET_KEY), SLICE("\0\5 a version to come"));
    feed(&scene, SLICE_NULL, whole);
    ck_assert_int_eq(scene.unreadable, (int64_t)whole.len + 2);
    ck_assert_int_eq(committed(&scene).offset, 1);
    scene_end(&scene);
}
