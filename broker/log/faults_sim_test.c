/* Damaged files, full disks and failing ones. */
#include <errno.h>

#include "log/log_testing.h"
#include "log/segment.h"
#include "os/file.h"

enum {
    PER_SEGMENT = 20,
    RECORDS = 50,
};

static struct rig *filled_rig(const char *settings)
{
    struct rig *rig = rig_new(1, settings);
    rig->config->topic_defaults.index_interval_bytes = rig->topic.index_interval_bytes = 500;
    rig->topic.segment_bytes = PER_SEGMENT * BATCH_BYTES;
    for (rig->epoch = 0; rig->epoch < 5; rig->epoch++)
        rig_fill(rig, RECORDS / 5);
    return rig;
}

static int read_at(struct rig *rig, int64_t offset)
{
    struct buf bytes = {0};
    struct log_query query = {.offset = offset, .limit_offset = RECORDS, .max_bytes = BATCH_BYTES};
    int err = rig_read(rig, query, &bytes, &(struct log_chunk){0});
    ck_assert(err || load_i64(bytes.data) == offset);
    buf_free(&bytes);
    return err;
}

static int restore(struct rig *rig, struct slice batches, bool complete)
{
    struct log_gap gap;
    ck_assert(log_first_gap(rig->log, &gap));
    struct buf copy = {0};
    buf_append(&copy, batches.data, batches.len);
    struct outcome outcome = {0};
    log_restore(rig->log, gap, &copy, complete, outcome_set, &outcome);
    return rig_await(rig, &outcome);
}

UNIT_TEST(any_side_file_may_be_lost_or_damaged)
{
    static const char *const files[] = {
        "t-0/00000000000000000020.index",     "t-0/00000000000000000040.index",
        "t-0/00000000000000000020.timeindex", "t-0/00000000000000000040.timeindex",
        "t-0/00000000000000000050.snapshot",  "t-0/leader-epoch-checkpoint",
        "recovery-point-offset-checkpoint",
    };
    static const char zeroes[48];
    const struct slice contents[] = {
        SLICE_NULL, SLICE("0\n9\ngarbage, and more of it"), {zeroes, sizeof zeroes}};
    for (size_t i = 0; i < COUNT_OF(files) * COUNT_OF(contents); i++) {
        struct rig *rig = filled_rig("");
        const char *records = rig_records(rig);
        rig_stop(rig);
        const char *path =
            arena_printf(&rig->sim->arena, "/a/%s", files[i / COUNT_OF(contents)]).data;
        const char *sound = rig_text(rig, path);
        int64_t size = disk_find(rig->disk, path)->contents.size;
        if (contents[i % COUNT_OF(contents)].data)
            rig_write_file(rig, path, contents[i % COUNT_OF(contents)]);
        else
            ck_assert_int_eq(file_remove(&rig->process->os, path), 0);

        ck_assert(rig_start(rig));
        ck_assert_str_eq(rig_records(rig), records);
        rig_stop(rig);
        ck_assert_msg(disk_find(rig->disk, path)->contents.size == size &&
                          memcmp(rig_text(rig, path), sound, (size_t)size) == 0,
                      "%s differs in round %zu", path, i);
        rig_free(rig);
    }
}

UNIT_TEST(an_index_that_misleads_a_reader_is_rebuilt)
{
    struct rig *rig = filled_rig("");
    rig_restart(rig);
    const char *sound = rig_text(rig, "/a/t-0/00000000000000000020.index");
    flip_byte(rig_file(rig, 20, ".index"), 15);
    ck_assert_int_eq(read_at(rig, 27), 0);
    rig_settle(rig);
    ck_assert_mem_eq(rig_text(rig, "/a/t-0/00000000000000000020.index"), sound, 16);
    rig_free(rig);
}

UNIT_TEST(recovery_reads_nothing_before_the_recovery_point)
{
    struct rig *rig = filled_rig("");
    rig_restart(rig);
    rig_fill(rig, 1);
    flip_byte(rig_file(rig, 40, ".log"), 100);
    rig_crash(rig, LOSE_NOTHING);
    rig->disk->fault = (struct disk_fault){DISK_READ, "20.log", .count = 1, .err = -EIO};
    ck_assert(rig_start(rig));
    ck_assert_int_eq(log_offsets(rig->log)->end, RECORDS + 1);
    ck_assert(!log_first_gap(rig->log, &(struct log_gap){0}));
    rig_free(rig);
}

UNIT_TEST(a_damaged_batch_is_never_served_and_can_be_restored)
{
    /* Offset, length, magic, CRC and a record, in a closed segment and in the active one. */
    static const int64_t positions[] = {7, 9, 11, 16, 18, 100};
    for (size_t i = 0; i < 2 * COUNT_OF(positions); i++) {
        struct rig *rig = filled_rig("");
        int64_t base = i % 2 ? 20 : 40;
        struct buf sound = {0};
        ck_assert_int_eq(rig_read_from(rig, 0, &sound), 0);
        const char *records = rig_records(rig);
        rig_restart(rig);
        flip_byte(rig_file(rig, base, ".log"), 4 * BATCH_BYTES + positions[i / 2]);

        ck_assert_int_eq(read_at(rig, base + 4), -EBADMSG);
        ck_assert(read_at(rig, base + 3) == 0 && read_at(rig, base + 5) == 0);
        rig_settle(rig);
        ck_assert_int_eq(rig_file(rig, base, ".log.680-850.damaged")->contents.size, BATCH_BYTES);
        ck_assert_ptr_eq(store_next_damaged(rig->store, &(size_t){0}), rig->log);
        ck_assert_int_eq(restore(rig, buf_slice(&sound), true), 0);
        ck_assert_ptr_null(store_next_damaged(rig->store, &(size_t){0}));
        rig_crash(rig, LOSE_EVERYTHING);
        ck_assert(rig_start(rig));
        ck_assert_str_eq(rig_records(rig), records);
        buf_free(&sound);
        rig_free(rig);
    }
}

UNIT_TEST(a_damaged_copy_does_not_fill_a_gap_and_retention_ends_it)
{
    struct rig *rig = filled_rig("");
    struct buf copy = {0};
    ck_assert_int_eq(rig_read_from(rig, 24, &copy), 0);
    copy.data[100] = 'x';
    rig_restart(rig);
    flip_byte(rig_file(rig, 20, ".log"), 4 * BATCH_BYTES + 100);
    ck_assert_int_eq(read_at(rig, 24), -EBADMSG);

    ck_assert_int_eq(restore(rig, buf_slice(&copy), true), -EBADMSG);
    ck_assert_int_eq(read_at(rig, 24), -EBADMSG);

    log_advance_start(rig->log, 40);
    ck_assert_ptr_null(store_next_damaged(rig->store, &(size_t){0}));
    buf_free(&copy);
    rig_free(rig);
}

static int64_t timestamp_at(struct rig *rig, int64_t offset)
{
    struct buf bytes = {0};
    ck_assert_int_eq(rig_read_from(rig, offset, &bytes), 0);
    int64_t timestamp = load_i64(bytes.data + BATCH_AT_MAX_TIMESTAMP);
    buf_free(&bytes);
    return timestamp;
}

UNIT_TEST(a_search_by_time_outlasts_a_wrong_index_and_never_passes_over_damage)
{
    struct rig *rig = filled_rig("");
    int64_t timestamp = timestamp_at(rig, 27);
    rig_restart(rig);
    const char *path = "/a/t-0/00000000000000000020.timeindex";
    const char *sound = rig_text(rig, path);
    char *wrong = (char *)rig_text(rig, path);
    size_t size = (size_t)disk_find(rig->disk, path)->contents.size;
    for (size_t at = 0; at < size; at += TIME_ENTRY_BYTES)
        store_i32(wrong + at + sizeof(int64_t), 10); /* All point past offset 27. */
    rig_write_file(rig, path, (struct slice){wrong, size});

    struct timestamp_hit hit;
    ck_assert_int_eq(rig_find_timestamp(rig, timestamp, &hit), 0);
    ck_assert_int_eq(hit.offset, 27);
    rig_settle(rig);
    ck_assert_mem_eq(rig_text(rig, path), sound, size);

    flip_byte(rig_file(rig, 20, ".log"), 7 * BATCH_BYTES + 100);
    ck_assert_int_eq(rig_find_timestamp(rig, timestamp, &hit), -EBADMSG);
    rig_free(rig);
}

UNIT_TEST(a_file_in_the_way_of_a_new_log_fails_only_that_log)
{
    struct rig *rig = rig_new(1, "");
    rig_write_file(rig, "/a/t-1", SLICE("someone's"));
    ck_assert_ptr_null(rig_create(rig, "t", 1));
    ck_assert_ptr_nonnull(rig_create(rig, "t", 2));
    ck_assert_str_eq(rig_text(rig, "/a/t-1"), "someone's");
    ck_assert_int_eq(rig->dirs_failed, 0);
    rig_free(rig);
}

UNIT_TEST(a_gap_is_restored_piece_by_piece_through_a_power_cut_at_any_step)
{
    bool was_cut = true;
    for (int64_t nth = 1; was_cut; nth++) {
        struct rig *rig = filled_rig("");
        struct buf sound = {0};
        ck_assert_int_eq(rig_read_from(rig, 22, &sound), 0);
        const char *records = rig_records(rig);
        rig_restart(rig);
        for (int64_t batch = 2; batch < 5; batch++)
            flip_byte(rig_file(rig, 20, ".log"), batch * BATCH_BYTES + 100);
        disk_cut_power_at(rig->disk, nth);
        if (read_at(rig, 22) == -EBADMSG &&
            restore(rig, (struct slice){sound.data, BATCH_BYTES}, false) == 0)
            restore(rig, buf_slice(&sound), true);
        was_cut = rig->disk->off;
        rig_crash(rig, (enum loss)(nth % LOSS_KINDS));

        ck_assert(rig_start(rig));
        if (read_at(rig, 24) == -EBADMSG)
            ck_assert(was_cut && restore(rig, buf_slice(&sound), true) == 0);
        ck_assert_str_eq(rig_records(rig), records);
        buf_free(&sound);
        rig_free(rig);
    }
}

UNIT_TEST(recovery_steps_over_damage_to_what_was_synced)
{
    static const char *const lost[] = {"/a/t-0/00000000000000000020.index",
                                       "/a/recovery-point-offset-checkpoint"};
    for (size_t i = 0; i < COUNT_OF(lost); i++) {
        struct rig *rig = filled_rig("");
        rig_stop(rig);
        flip_byte(rig_file(rig, 20, ".log"), 100);
        ck_assert_int_eq(file_remove(&rig->process->os, lost[i]), 0);
        ck_assert(rig_start(rig));
        struct log_gap gap;
        ck_assert(log_first_gap(rig->log, &gap) && gap.offset == 20 && gap.end_offset == 21);
        ck_assert_int_eq(read_at(rig, RECORDS - 1), 0);
        rig_free(rig);
    }
}

UNIT_TEST(recovery_does_not_cut_a_log_while_a_segment_behind_the_cut_stays)
{
    struct rig *rig = filled_rig("");
    rig_crash(rig, LOSE_NOTHING);
    flip_byte(rig_file(rig, 20, ".log"), 4 * BATCH_BYTES + 100);
    ck_assert_int_eq(file_remove(&rig->process->os, "/a/t-0/00000000000000000040.snapshot"), 0);
    rig->disk->fault = (struct disk_fault){DISK_NAME, "40.log", .count = 1, .err = -ENOSPC};
    ck_assert(!rig_start(rig));
    ck_assert_int_eq(rig_file(rig, 20, ".log")->contents.size, PER_SEGMENT * BATCH_BYTES);

    ck_assert(rig_start(rig));
    ck_assert_int_eq(log_offsets(rig->log)->end, 24);
    ck_assert_ptr_null(rig_file(rig, 40, ".log"));
    rig_free(rig);
}

UNIT_TEST(a_log_cut_or_removed_after_a_clean_stop_is_not_taken_for_clean)
{
    struct rig *rig = filled_rig("");
    rig_stop(rig);
    rig_run_for(rig, 10);
    const char *path = "/a/t-0/00000000000000000040.log";
    rig_write_file(rig, path, (struct slice){rig_text(rig, path), 8 * BATCH_BYTES + 9});
    ck_assert(rig_start(rig) && !store_was_clean(rig->store));
    ck_assert_int_eq(log_offsets(rig->log)->end, 48);
    ck_assert_int_eq(rig_count_files(rig, "/a/t-0", ".damaged"), 1);

    rig_stop(rig);
    ck_assert_int_eq(file_rename(&rig->process->os, "/a/t-0", "/a/backup"), 0);
    ck_assert(rig_start(rig) && !store_was_clean(rig->store));
    ck_assert_ptr_nonnull(disk_find(rig->disk, "/a/backup/partition.metadata"));
    rig_free(rig);
}

static enum kafka_error try_to_append(struct rig *rig)
{
    enum kafka_error error =
        rig_append(rig, rig_batch(rig, NULL, "k", "v"), &(struct log_appended){0});
    rig_settle(rig);
    log_set_high_watermark(rig->log, INT64_MAX);
    return error;
}

UNIT_TEST(a_filling_disk_refuses_writes_while_retention_still_works)
{
    struct rig *rig = filled_rig("log.retention.check.interval.ms=100");
    rig->disk->capacity_bytes = 40000;
    rig_restart(rig);
    while (try_to_append(rig) == KAFKA_NONE)
        ck_assert_int_lt(rig->disk->used_bytes, 39000);
    ck_assert_int_gt(rig->disk->used_bytes, 36000);
    int64_t end = log_offsets(rig->log)->end;
    rig_restart(rig);
    ck_assert_int_eq(try_to_append(rig), KAFKA_STORAGE_ERROR);

    rig->topic.retention_bytes = 10000;
    rig_run_for(rig, 1200);
    ck_assert_int_eq(try_to_append(rig), KAFKA_NONE);
    ck_assert_int_eq(log_offsets(rig->log)->end, end + 1);
    rig_free(rig);
}

UNIT_TEST(on_a_disk_that_others_fill_a_batch_waits_and_a_deletion_frees_it)
{
    struct rig *rig = filled_rig("");
    struct log *large = rig->log;
    rig->log = rig_create(rig, "small", 0);
    rig->disk->capacity_bytes = rig->disk->used_bytes + 10;
    ck_assert_int_eq(try_to_append(rig), KAFKA_NONE);
    ck_assert_int_eq(try_to_append(rig), KAFKA_STORAGE_ERROR);
    rig_run_for(rig, 70000);
    ck_assert_int_eq(log_offsets(rig->log)->end, 0);
    ck_assert_ptr_null(rig_create(rig, "another", 0));

    ck_assert_int_eq(rig_delete(rig, large), 0);
    rig_run_for(rig, 2100);
    ck_assert_int_eq(try_to_append(rig), KAFKA_NONE);
    ck_assert_str_eq(rig_records(rig), "0:k=v 1:k=v");
    ck_assert_ptr_nonnull(rig_create(rig, "another", 0));
    ck_assert_int_eq(rig->dirs_failed, 0);
    rig_free(rig);
}

UNIT_TEST(a_failed_sync_takes_one_directory_offline_and_its_pages_are_not_believed)
{
    static const int errors[] = {-EIO, -ENOSPC};
    for (size_t i = 0; i < COUNT_OF(errors); i++) {
        struct rig *rig = rig_new(1, "log.dirs=/a,/b\nlog.flush.interval.messages=1");
        struct log *other = rig_create(rig, "t", 1);
        rig_put(rig, "k", "kept");
        rig->disk->fault = (struct disk_fault){DISK_SYNC, "/a/", .count = 1, .err = errors[i]};
        ck_assert_int_eq(
            rig_append(rig, rig_batch(rig, NULL, "k", "lost"), &(struct log_appended){0}), 0);
        rig_settle(rig);
        ck_assert(!rig->log && rig->logs_lost == 1 && rig->dirs_failed == 1);
        ck_assert(store_has_failed_dir(rig->store));
        rig->log = other;
        rig_put(rig, "k", "elsewhere");
        ck_assert_str_eq(log_dir_path(rig_create(rig, "t", 2)), "/b");

        ck_assert_int_eq(rig_stop(rig), 0);
        ck_assert(!disk_find(rig->disk, "/a/.kafka_cleanshutdown") &&
                  disk_find(rig->disk, "/b/.kafka_cleanshutdown"));
        ck_assert(rig_start(rig));
        ck_assert_str_eq(rig_records(rig), "0:k=kept");
        rig_free(rig);
    }
}
