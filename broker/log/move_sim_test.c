/* Several log directories, and moves between them. */
#include <errno.h>

#include "log/log_testing.h"

#define TWO_DIRS "log.dirs=/a,/b\n"

static enum kafka_error move_to(struct rig *rig, const char *path)
{
    process_enter(rig->process);
    return store_move(rig->store, SLICE("t"), 0, slice_from(path));
}

static struct rig *filled_rig(uint64_t seed, const char *settings)
{
    struct rig *rig = rig_new(seed, settings);
    rig->topic.segment_bytes = 1000;
    rig_fill(rig, 12);
    return rig;
}

UNIT_TEST(a_start_without_one_of_the_directories_is_not_clean)
{
    struct rig *rig = rig_new(1, "log.dirs=/a,/b\n");
    rig_restart(rig);
    ck_assert(store_was_clean(rig->store));
    rig_stop(rig);
    rig->config->log_dirs.count--;
    ck_assert(rig_start(rig) && !store_was_clean(rig->store));
    rig_restart(rig);
    ck_assert(store_was_clean(rig->store));
    rig_free(rig);
}

UNIT_TEST(a_directory_of_another_broker_or_cluster_stops_the_start)
{
    static const char *const cases[][2] = {
        {"version=0\nbroker.id=2\ncluster.id=cluster\n", "belongs to broker 2"},
        {"version=0\nbroker.id=1\ncluster.id=other\n", "belongs to cluster other"},
        {"version=0\nbroker.id=one\n", "is not a number"},
    };
    struct rig *rig = rig_new(1, TWO_DIRS);
    rig_stop(rig);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rig_write_file(rig, "/b/meta.properties", slice_from(cases[i][0]));
        ck_assert(!rig_start(rig));
        ck_assert_msg(strstr(rig->problem.text, cases[i][1]), "%s", rig->problem.text);
    }
    rig_free(rig);
}

UNIT_TEST(a_new_log_goes_to_the_emptiest_directory_or_the_one_asked_for)
{
    struct rig *rig = rig_new(1, TWO_DIRS);
    ck_assert_str_eq(log_dir_path(rig_create(rig, "t", 1)), "/b");
    ck_assert_int_eq(store_move(rig->store, SLICE("t"), 2, SLICE("/b/")),
                     KAFKA_REPLICA_NOT_AVAILABLE);
    ck_assert_str_eq(log_dir_path(rig_create(rig, "t", 2)), "/b");
    ck_assert_str_eq(log_dir_path(rig_create(rig, "t", 3)), "/a");
    ck_assert_int_eq(move_to(rig, "/c"), KAFKA_LOG_DIR_NOT_FOUND);
    rig_free(rig);
}

UNIT_TEST(a_log_moves_at_its_rate_while_it_grows_is_cut_and_loses_its_start)
{
    struct rig *rig = filled_rig(1, TWO_DIRS);
    rig->config->replica_alter_log_dirs_io_max_bytes_per_second = 1000;
    ck_assert_int_eq(move_to(rig, "/b"), KAFKA_NONE);
    rig_run_for(rig, 500);
    struct log_move move = log_move(rig->log);
    ck_assert(move.path && move.copied_bytes == 850 && move.offset_lag == 7);
    ck_assert_int_eq(rig_truncate(rig, 3), 0);
    rig_fill(rig, 20);
    rig_run_for(rig, 1000);
    log_advance_start(rig->log, 11);
    while (log_move(rig->log).path) {
        rig_fill(rig, 1);
        rig_run_for(rig, 400);
    }
    const char *records = rig_records(rig);
    rig_restart(rig);
    ck_assert_str_eq(log_dir_path(rig->log), "/b");
    ck_assert_int_eq(log_offsets(rig->log)->start, 11);
    ck_assert_str_eq(rig_records(rig), records);
    ck_assert_ptr_null(disk_find(rig->disk, "/b/t-0/00000000000000000000.log"));
    ck_assert_ptr_null(disk_find(rig->disk, "/a/t-0"));
    rig_free(rig);
}

UNIT_TEST(a_move_that_is_called_off_or_fails_leaves_the_log_where_it_was)
{
    struct rig *rig = filled_rig(1, TWO_DIRS);
    rig->config->replica_alter_log_dirs_io_max_bytes_per_second = 1000;
    ck_assert_int_eq(move_to(rig, "/b"), KAFKA_NONE);
    rig_run_for(rig, 500);
    ck_assert_int_eq(rig_count_files(rig, "/b", "-future"), 1);
    ck_assert_int_eq(move_to(rig, "/a"), KAFKA_NONE);
    rig_run_for(rig, 5000);
    ck_assert_int_eq(rig_count_files(rig, "/b", "-future"), 0);

    rig->disk->fault = (struct disk_fault){DISK_WRITE, "/b/", .skip = 2, .count = 1, .err = -EIO};
    ck_assert_int_eq(move_to(rig, "/b"), KAFKA_NONE);
    rig_run_for(rig, 5000);
    ck_assert(rig->dirs_failed == 1 && rig->logs_lost == 0);
    ck_assert_str_eq(log_dir_path(rig->log), "/a");
    ck_assert_int_eq(move_to(rig, "/b"), KAFKA_STORAGE_ERROR);
    rig_free(rig);
}

UNIT_TEST(a_log_deleted_at_any_moment_of_its_move_stays_deleted)
{
    for (int64_t delay_ms = 0; delay_ms < 30; delay_ms++) {
        struct rig *rig = filled_rig((uint64_t)delay_ms, TWO_DIRS);
        ck_assert_int_eq(move_to(rig, "/b"), KAFKA_NONE);
        rig_run_for(rig, delay_ms / 2);
        ck_assert_int_eq(rig_delete(rig, rig->log), 0);
        rig_crash(rig, LOSE_AT_RANDOM);
        ck_assert(rig_start(rig) && !rig->log);
        rig_free(rig);
    }
}

UNIT_TEST(a_power_cut_at_any_step_of_a_move_leaves_one_whole_log)
{
    bool was_cut = true;
    for (int64_t round = 0; was_cut; round++) {
        struct rig *rig = filled_rig((uint64_t)round, TWO_DIRS "log.flush.interval.messages=1");
        const char *records = rig_records(rig);
        disk_cut_power_at(rig->disk, 1 + round / 2);
        ck_assert_int_eq(move_to(rig, "/b"), KAFKA_NONE);
        rig_run_for(rig, 1000);
        was_cut = rig->disk->off;
        rig_crash(rig, round % 2 ? LOSE_AT_RANDOM : (enum loss)(round / 2 % LOSS_KINDS));
        ck_assert_msg(rig_start(rig), "%s", rig->problem.text);
        rig_run_for(rig, 1000);
        ck_assert_str_eq(rig_records(rig), records);
        if (round > 4)
            ck_assert_str_eq(log_dir_path(rig->log), "/b");
        ck_assert_int_eq(
            rig_count_files(rig, "/a", "-delete") + rig_count_files(rig, "/b", "-future"), 0);
        rig_free(rig);
    }
}
