#include "cluster/membership_testing.h"
#include "integration-tests/sim/world/disk.h"
#include "os/file.h"
#include "wire/base/unit_testing.h"

enum {
    SESSION_MS = MEMBER_SESSION_TIMEOUT_MS,
    SEEDS = 40,
};

#define ck_assert_mentions(text, part) ck_assert_msg(strstr(text, part), "no %s in: %s", part, text)

static struct member *start_one(struct troupe *troupe, const char *settings)
{
    struct member *member = troupe_add(troupe, settings);
    member_start(member);
    SIM_AWAIT(troupe->sim, 4 * SESSION_MS, member->registered || *member->fatal.text);
    return member;
}

static const struct zk_stat *stat_of(const struct troupe *troupe, const char *path)
{
    const struct znode *node = zookeeper_find(troupe->zookeeper, path);
    ck_assert_msg(node, "%s is missing", path);
    return &node->stat;
}

static enum write_fate lose_a_third(void *arg, UNUSED const struct host *writer,
                                    UNUSED const struct transaction *write)
{
    struct sim *sim = arg;
    return sim_chance(sim, 33) ? SIM_PICK(sim, WRITE_LOST, WRITE_UNANSWERED) : WRITE_ANSWERED;
}

UNIT_TEST(the_first_broker_founds_the_cluster_under_its_chroot)
{
    struct troupe *troupe = troupe_new(1);
    struct member *member = start_one(troupe, "broker.id=7\nzookeeper.connect=zookeeper:2181/a/b");

    ck_assert_int_eq(stat_of(troupe, "/a/b/brokers/ids/7")->czxid, member->epoch);
    ck_assert_int_eq(stat_of(troupe, "/a/b/brokers/ids/7")->version, 1);
    ck_assert_int_eq(stat_of(troupe, "/a/b/odradek/registrations")->child_count, 1);
    ck_assert_int_eq(stat_of(troupe, "/a/b/config")->child_count, 6);
    ck_assert_int_eq(stat_of(troupe, "/a/b/odradek/unclean_starts")->child_count, 0);
    ck_assert_ptr_null(zookeeper_find(troupe->zookeeper, "/brokers"));

    member_stop(member);
    ck_assert_int_eq(stat_of(troupe, "/a/b/brokers/ids")->child_count, 0);
    troupe_free(troupe);
}

UNIT_TEST(brokers_that_start_together_agree_on_a_cluster_and_draw_distinct_ids)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct troupe *troupe = troupe_new(seed);
        struct member *a = troupe_add(troupe, ""), *b = troupe_add(troupe, "");
        member_start(a);
        member_start(b);
        SIM_AWAIT(troupe->sim, SESSION_MS, a->registered && b->registered);
        ck_assert_str_eq(a->stored_cluster_id, b->stored_cluster_id);
        ck_assert_int_eq(a->broker_id + b->broker_id, 1001 + 1002);
        troupe_free(troupe);
    }
}

UNIT_TEST(a_generated_id_is_kept_at_a_restart)
{
    struct troupe *troupe = troupe_new(1);
    struct member *member = start_one(troupe, "reserved.broker.max.id=50");
    member_stop(member);
    member_start(member);
    SIM_AWAIT(troupe->sim, PROMPTLY_MS, member->registered);
    ck_assert_int_eq(member->broker_id, 51);
    troupe_free(troupe);
}

UNIT_TEST(lost_writes_and_lost_replies_end_in_one_registration)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct troupe *troupe = troupe_new(seed);
        troupe->zookeeper->fate = lose_a_third;
        troupe->zookeeper->fate_arg = troupe->sim;
        struct member *member = troupe_add(troupe, "");
        member->clean_start = false;
        member_start(member);
        SIM_AWAIT(troupe->sim, 4 * SESSION_MS, member->registered);
        sim_run_for(troupe->sim, SESSION_MS);

        char path[64];
        snprintf(path, sizeof path, "/odradek/unclean_starts/%d", member->broker_id);
        ck_assert_int_eq(stat_of(troupe, path)->mzxid, member->epoch);
        ck_assert_int_eq(stat_of(troupe, path)->version, 1);
        ck_assert_int_eq(stat_of(troupe, "/odradek/registrations")->child_count, 1);
        ck_assert_int_eq(member->registrations, 1);
        troupe_free(troupe);
    }
}

UNIT_TEST(an_expired_session_registers_anew_and_is_no_unclean_start)
{
    struct troupe *troupe = troupe_new(1);
    struct member *member = troupe_add(troupe, "broker.id=1");
    member->clean_start = false;
    member_start(member);
    SIM_AWAIT(troupe->sim, PROMPTLY_MS, member->registered);
    int64_t first_epoch = member->epoch;

    zookeeper_expire(troupe->zookeeper, member->host);
    SIM_AWAIT(troupe->sim, SESSION_MS, member->registrations == 2);
    ck_assert_int_eq(stat_of(troupe, "/odradek/unclean_starts/1")->mzxid, first_epoch);
    troupe_free(troupe);
}

UNIT_TEST(a_long_outage_of_zookeeper_costs_no_registration)
{
    struct troupe *troupe = troupe_new(1);
    struct member *member = start_one(troupe, "broker.id=1");
    zookeeper_stop(troupe->zookeeper);
    sim_run_for(troupe->sim, 10 * SESSION_MS);
    zookeeper_start(troupe->zookeeper);
    sim_run_for(troupe->sim, 10 * SESSION_MS);

    ck_assert(member->registered);
    ck_assert_int_eq(member->registrations, 1);
    ck_assert_int_eq(troupe_count_notes(troupe, "error: "), 0);
    troupe_free(troupe);
}

UNIT_TEST(a_killed_broker_takes_its_id_back_at_once_under_a_new_epoch)
{
    struct troupe *troupe = troupe_new(1);
    struct member *member = start_one(troupe, "broker.id=1");
    for (int round = 0; round < 3; round++) {
        sim_run_for(troupe->sim, PROMPTLY_MS);
        member_kill(member);
        member_start(member);
        SIM_AWAIT(troupe->sim, PROMPTLY_MS, member->registered);
    }
    troupe_free(troupe);
}

UNIT_TEST(without_its_session_file_a_killed_broker_waits_for_the_expiry)
{
    struct troupe *troupe = troupe_new(1);
    struct member *member = start_one(troupe, "broker.id=1");
    sim_run_for(troupe->sim, PROMPTLY_MS);
    ck_assert_int_eq(file_remove(process_enter(member->process), "/data/.odradek_session"), 0);
    member_kill(member);
    member_start(member);
    sim_run_for(troupe->sim, SESSION_MS / 2);
    ck_assert(!member->registered);

    /* The old session gets its whole timeout again, and so must the wait. */
    zookeeper_stop(troupe->zookeeper);
    sim_run_for(troupe->sim, 1000);
    zookeeper_start(troupe->zookeeper);
    SIM_AWAIT(troupe->sim, 2 * SESSION_MS, member->registered);
    troupe_free(troupe);
}

UNIT_TEST(a_second_broker_with_the_same_id_gives_up_and_changes_nothing)
{
    struct troupe *troupe = troupe_new(1);
    struct member *first = start_one(troupe, "broker.id=1");
    struct member *second = start_one(troupe, "broker.id=1");

    ck_assert_mentions(second->fatal.text, "in use by a live broker at PLAINTEXT://host1:9092");
    ck_assert_int_eq(second->broker_id, -1);
    ck_assert_ptr_null(disk_find(second->host->disk, "/data/.odradek_session"));
    ck_assert_int_eq(stat_of(troupe, "/brokers/ids/1")->czxid, first->epoch);
    ck_assert_int_eq(first->registrations, 1);
    troupe_free(troupe);
}

UNIT_TEST(a_disk_of_another_broker_is_refused)
{
    struct troupe *troupe = troupe_new(1);
    struct member *member = troupe_add(troupe, "broker.id=1");
    member->stored_broker_id = 2;
    member_start(member);
    SIM_AWAIT(troupe->sim, PROMPTLY_MS, *member->fatal.text);
    ck_assert_mentions(member->fatal.text, "/data/meta.properties belongs to broker 2");
    troupe_free(troupe);
}

UNIT_TEST(a_disk_of_another_cluster_is_refused_before_anything_is_written)
{
    struct troupe *troupe = troupe_new(1);
    struct member *stranger = troupe_add(troupe, "broker.id=2");
    stranger->stored_cluster_id = "elsewhere";
    member_start(stranger);
    SIM_AWAIT(troupe->sim, PROMPTLY_MS, *stranger->fatal.text);
    ck_assert_mentions(stranger->fatal.text, "holds no cluster");
    ck_assert_ptr_null(zookeeper_find(troupe->zookeeper, "/cluster"));
    ck_assert_ptr_null(zookeeper_find(troupe->zookeeper, "/brokers"));
    member_stop(stranger);

    struct member *founder = start_one(troupe, "broker.id=1");
    member_start(stranger);
    SIM_AWAIT(troupe->sim, PROMPTLY_MS, *stranger->fatal.text);
    ck_assert_mentions(stranger->fatal.text, "elsewhere");
    ck_assert_mentions(stranger->fatal.text, founder->stored_cluster_id);
    troupe_free(troupe);
}

UNIT_TEST(a_malformed_cluster_id_is_reported_with_its_path)
{
    struct troupe *troupe = troupe_new(1);
    zookeeper_put(troupe->zookeeper, "/cluster", NULL);
    zookeeper_put(troupe->zookeeper, "/cluster/id", "{\"version\":\"1\"}");
    struct member *member = start_one(troupe, "broker.id=1");
    ck_assert_mentions(member->fatal.text, "/cluster/id in ZooKeeper: \"id\" is missing");
    troupe_free(troupe);
}

UNIT_TEST(a_running_broker_diagnoses_an_emptied_zookeeper_and_writes_nothing_to_it)
{
    struct troupe *troupe = troupe_new(1);
    struct member *member = start_one(troupe, "broker.id=1");
    zookeeper_stop(troupe->zookeeper);
    zookeeper_wipe(troupe->zookeeper);
    zookeeper_start(troupe->zookeeper);
    sim_run_for(troupe->sim, SESSION_MS + 2000);
    ck_assert_int_gt(troupe_count_notes(troupe, "ZooKeeper has lost this cluster's data"), 0);

    /* Once the server's zxid has passed the one that the broker saw, it is let in again. */
    for (int i = 0; i < 100; i++)
        zookeeper_put(troupe->zookeeper, "/busy", "");
    SIM_AWAIT(troupe->sim, SESSION_MS, !member->registered);
    sim_run_for(troupe->sim, 2 * SESSION_MS);
    ck_assert_ptr_null(zookeeper_find(troupe->zookeeper, "/brokers"));
    ck_assert_str_eq(member->fatal.text, "");

    char json[128];
    snprintf(json, sizeof json, "{\"version\":\"1\",\"id\":\"%s\"}", member->stored_cluster_id);
    zookeeper_put(troupe->zookeeper, "/cluster", NULL);
    zookeeper_put(troupe->zookeeper, "/cluster/id", json);
    SIM_AWAIT(troupe->sim, SESSION_MS, (member->epoch = -1, member->registered));
    troupe_free(troupe);
}

UNIT_TEST(a_failed_directory_is_reported_even_across_an_expiry)
{
    struct troupe *troupe = troupe_new(1);
    struct member *member = start_one(troupe, "broker.id=3");
    zookeeper_expire(troupe->zookeeper, member->host);
    process_enter(member->process);
    membership_report_dir_failure(member->membership);
    SIM_AWAIT(troupe->sim, SESSION_MS, stat_of(troupe, "/log_dir_event_notification")->child_count);

    const struct znode *event =
        zookeeper_find(troupe->zookeeper, "/log_dir_event_notification/log_dir_event_0000000000");
    ck_assert_slice_eq(event->data, "{\"version\":1,\"broker\":3,\"event\":1}");
    troupe_free(troupe);
}

UNIT_TEST(it_can_be_stopped_at_any_moment_of_its_start)
{
    for (int64_t after_ms = 0; after_ms < 100; after_ms++) {
        struct troupe *troupe = troupe_new((uint64_t)after_ms);
        struct member *member = troupe_add(troupe, "");
        member_start(member);
        sim_run_for(troupe->sim, after_ms);
        member_stop(member);
        const struct znode *ids = zookeeper_find(troupe->zookeeper, "/brokers/ids");
        ck_assert(!ids || ids->stat.child_count == 0);
        troupe_free(troupe);
    }
}
