/* What a log deletes, and what it must keep. */
#include "log/log_testing.h"
#include "os/file.h"

UNIT_TEST(retention_deletes_only_what_is_committed_and_spares_a_reader)
{
    struct rig *rig = rig_new(1, "log.retention.check.interval.ms=100");
    rig->topic.segment_bytes = 2 * BATCH_BYTES;
    rig_fill(rig, 9);
    struct log_chunk chunk;
    ck_assert_int_eq(
        log_read(rig->log, (struct log_query){.limit_offset = 9, .max_bytes = 999}, &chunk), 0);
    log_set_high_watermark(rig->log, 3);
    rig->topic.retention_bytes = 3 * BATCH_BYTES;
    rig_run_for(rig, 200);
    ck_assert_int_eq(log_offsets(rig->log)->start, 2);
    log_set_high_watermark(rig->log, 9);
    rig_run_for(rig, 200);
    ck_assert_int_eq(log_offsets(rig->log)->start, 6);
    ck_assert_int_eq(rig_count_files(rig, "/a/t-0", ".log"), 2);

    char bytes[2 * BATCH_BYTES];
    ck_assert_int_eq(file_read(&rig->process->os, chunk.range.file->fd, bytes, sizeof bytes, 0),
                     sizeof bytes);
    ck_assert(batch_crc_ok((struct slice){bytes, BATCH_BYTES}));
    shared_file_unpin(chunk.range.file);

    rig->topic.retention_ms = 1000;
    rig_run_for(rig, 1200);
    rig_crash(rig, LOSE_EVERYTHING);
    ck_assert(rig_start(rig));
    ck_assert(log_offsets(rig->log)->start == 9 && log_offsets(rig->log)->end == 9);
    rig_free(rig);
}

static void drop_first_segment(void *arg)
{
    struct rig *rig = arg;
    log_set_high_watermark(rig->log, INT64_MAX);
    log_advance_start(rig->log, 2);
}

UNIT_TEST(a_segment_dropped_before_its_sync_leaves_no_hole_after_a_power_cut)
{
    bool was_cut = true;
    for (int64_t nth = 1; was_cut; nth++) {
        struct rig *rig = rig_new(1, "");
        rig->topic.segment_bytes = 2 * BATCH_BYTES;
        rig_fill(rig, 1);
        rig_restart(rig);
        /* The observer runs between the write and the save that the rolls call for. */
        log_observe(rig->log, (struct log_observer){drop_first_segment, rig});
        disk_cut_power_at(rig->disk, nth);
        const char *value = arena_printf(&rig->sim->arena, "%0100d", 0).data;
        for (int i = 0; i < 5; i++)
            ck_assert_int_eq(
                rig_append(rig, rig_batch(rig, NULL, NULL, value), &(struct log_appended){0}), 0);
        rig_settle(rig);
        was_cut = rig->disk->off;
        rig_crash(rig, LOSE_FILE_DATA);

        ck_assert(rig_start(rig));
        ck_assert(was_cut || log_offsets(rig->log)->start == 2);
        ck_assert_int_eq(log_size_bytes(rig->log),
                         (log_offsets(rig->log)->end - log_offsets(rig->log)->start) * BATCH_BYTES);
        rig_free(rig);
    }
}

UNIT_TEST(a_compacted_log_loses_nothing_to_retention)
{
    struct rig *rig = rig_new(1, "log.retention.check.interval.ms=100\nlog.cleaner.enable=false\n"
                                 "log.cleanup.policy=compact\nlog.retention.ms=1");
    rig->topic.segment_bytes = BATCH_BYTES;
    rig_fill(rig, 3);
    rig_run_for(rig, 20000);
    ck_assert_int_eq(log_size_bytes(rig->log), 3 * BATCH_BYTES);
    rig_free(rig);
}
