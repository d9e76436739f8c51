/* A partition that comes to have a folder in two directories. */
#include <errno.h>

#include "log/log_testing.h"
#include "os/file.h"

#define TWO_DIRS "log.dirs=/a,/b\nlog.flush.interval.messages=1\n"

static void restart_without(struct rig *rig, const char *dir)
{
    rig_stop(rig);
    rig->disk->fault = (struct disk_fault){DISK_ANY, dir, .count = INT64_MAX, .err = -EIO};
    ck_assert(rig_start(rig) && store_has_failed_dir(rig->store));
    rig->disk->fault = (struct disk_fault){0};
}

static void create_with(struct rig *rig, const char *value)
{
    rig->log = rig_create(rig, "t", 0);
    rig_put(rig, "k", value);
}

UNIT_TEST(a_log_made_while_its_predecessor_was_offline_replaces_it)
{
    struct rig *rig = rig_new(1, TWO_DIRS);
    rig_fill(rig, 3);
    restart_without(rig, "/a");
    create_with(rig, "new");

    rig_restart(rig);
    ck_assert_str_eq(rig_records(rig), "0:k=new");
    ck_assert_int_eq(rig_count_files(rig, "/a", "-stray"), 1);
    ck_assert(!store_was_clean(rig->store));
    rig_restart(rig);
    ck_assert(store_was_clean(rig->store));
    rig_free(rig);
}

UNIT_TEST(of_two_stand_ins_the_later_counts)
{
    struct rig *rig = rig_new(1, TWO_DIRS);
    ck_assert_int_eq(rig_delete(rig, rig->log), 0);
    restart_without(rig, "/a");
    create_with(rig, "earlier");
    restart_without(rig, "/b");
    create_with(rig, "later");

    rig_restart(rig);
    ck_assert_str_eq(rig_records(rig), "0:k=later");
    ck_assert_int_eq(rig_count_files(rig, "/b", "-stray"), 1);
    rig_free(rig);
}

UNIT_TEST(twins_that_an_operator_made_stop_the_start)
{
    struct rig *rig = rig_new(1, TWO_DIRS);
    rig_stop(rig);
    process_enter(rig->process);
    ck_assert_int_eq(dir_create(&rig->process->os, "/b/t-0"), 0);
    ck_assert(!rig_start(rig));
    ck_assert_ptr_nonnull(strstr(rig->problem.text, "t-0 is both in"));
    rig_free(rig);
}

UNIT_TEST(a_power_cut_at_any_step_of_making_a_stand_in_leaves_one_log)
{
    bool was_cut = true;
    for (int64_t round = 0; was_cut; round++) {
        struct rig *rig = rig_new((uint64_t)round, TWO_DIRS);
        restart_without(rig, "/a");
        disk_cut_power_at(rig->disk, 1 + round / LOSS_KINDS);
        was_cut = !rig_create(rig, "t", 0);
        rig_crash(rig, (enum loss)(round % LOSS_KINDS));
        ck_assert_msg(rig_start(rig), "%s", rig->problem.text);
        ck_assert(rig->log && (was_cut || strcmp(log_dir_path(rig->log), "/b") == 0));
        rig_free(rig);
    }
}

UNIT_TEST(a_log_that_found_no_room_does_not_return_beside_its_retry)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct rig *rig = rig_new(seed, TWO_DIRS);
        rig->disk->fault = (struct disk_fault){DISK_WRITE, "/b/t-1", .count = 1, .err = -ENOSPC};
        ck_assert_ptr_null(rig_create(rig, "t", 1));
        ck_assert_str_eq(log_dir_path(rig_create(rig, "t", 1)), "/a");
        rig_crash(rig, LOSE_AT_RANDOM);
        ck_assert_msg(rig_start(rig), "%s", rig->problem.text);
        rig_free(rig);
    }
}
