/* A log's files, offsets and epochs, and when it flushes. */
#include <errno.h>

#include "log/log_testing.h"

static const struct log_offsets *offsets(struct rig *rig)
{
    return log_offsets(rig->log);
}

static int count_segments(struct rig *rig)
{
    return rig_count_files(rig, "/a/t-0", ".log");
}

static int count_open_files(struct rig *rig)
{
    int count = 0;
    VEC_EACH (file, &rig->process->files)
        count += *file != NULL;
    return count;
}

UNIT_TEST(a_stop_saves_more_logs_than_one_job_takes)
{
    struct rig *rig = rig_new(1, "");
    for (int32_t partition = 0; partition < 150; partition++) {
        rig->log = rig_create(rig, "many", partition);
        rig_put(rig, "k", "v");
    }
    ck_assert_int_eq(rig_stop(rig), 0);
    disk_restart(rig->disk, LOSE_EVERYTHING);
    ck_assert(rig_start(rig) && store_was_clean(rig->store));
    for (int32_t partition = 0; partition < 150; partition++)
        ck_assert_int_eq(log_offsets(store_find(rig->store, SLICE("many"), partition))->end, 1);
    rig_free(rig);
}

UNIT_TEST(a_clean_stop_leaves_kafkas_files)
{
    struct rig *rig = rig_new(1, "log.index.interval.bytes=400");
    rig->epoch = 3;
    rig_fill(rig, 7);
    log_advance_start(rig->log, 1);
    struct uuid_text id = uuid_format(log_topic_id(rig->log));
    ck_assert_int_eq(rig_stop(rig), 0);

    ck_assert_str_eq(rig_text(rig, "/a/meta.properties"),
                     "broker.id=1\nversion=0\ncluster.id=cluster\n");
    ck_assert_str_eq(rig_text(rig, "/a/.kafka_cleanshutdown"),
                     "{\"version\":0,\"brokerEpoch\":-1}");
    ck_assert_str_eq(rig_text(rig, "/a/recovery-point-offset-checkpoint"), "0\n1\nt 0 7\n");
    ck_assert_str_eq(rig_text(rig, "/a/replication-offset-checkpoint"), "0\n1\nt 0 7\n");
    ck_assert_str_eq(rig_text(rig, "/a/log-start-offset-checkpoint"), "0\n1\nt 0 1\n");
    ck_assert_str_eq(rig_text(rig, "/a/cleaner-offset-checkpoint"), "0\n0\n");
    ck_assert_str_eq(rig_text(rig, "/a/t-0/leader-epoch-checkpoint"), "0\n1\n3 1\n");
    ck_assert_str_eq(rig_text(rig, "/a/t-0/partition.metadata"),
                     arena_printf(&rig->sim->arena, "version: 0\ntopic_id: %s", id.text).data);
    ck_assert_mem_eq(rig_text(rig, "/a/t-0/00000000000000000000.index"),
                     "\0\0\0\3\0\0\1\xfe\0\0\0\6\0\0\3\xfc", 17);
    ck_assert_int_eq(rig_file(rig, 0, ".timeindex")->contents.size, 24);
    ck_assert_int_eq(rig_file(rig, 7, ".snapshot")->contents.size, 10);
    rig_free(rig);
}

UNIT_TEST(a_turns_batches_go_out_in_one_write_and_are_read_without_the_disk)
{
    struct rig *rig = rig_new(1, "");
    rig_fill(rig, 1);
    int64_t changes = rig->disk->changes;
    struct log_appended appended;
    for (int i = 0; i < 20; i++)
        ck_assert_int_eq(rig_append(rig, rig_batch(rig, NULL, "k", "v"), &appended), KAFKA_NONE);
    ck_assert_int_eq(offsets(rig)->end, 1);
    rig_settle(rig);
    ck_assert_int_eq(offsets(rig)->end, 21);
    ck_assert_int_eq(rig->disk->changes, changes + 1);

    struct log_chunk chunk;
    struct log_query query = {.offset = 0, .limit_offset = 1, .max_bytes = 1000};
    ck_assert_int_eq(log_read(rig->log, query, &chunk), 0);
    ck_assert(chunk.range.len == BATCH_BYTES && !chunk.more && chunk.end_offset == 1);
    shared_file_unpin(chunk.range.file);
    query.max_bytes = 100;
    query.partial_first_batch = true;
    ck_assert_int_eq(log_read(rig->log, query, &chunk), 0);
    ck_assert(chunk.range.len == 100 && chunk.more);
    shared_file_unpin(chunk.range.file);
    query.offset = 22;
    ck_assert_int_eq(log_read(rig->log, query, &chunk), -ERANGE);
    rig_free(rig);
}

UNIT_TEST(a_segment_rolls_by_size_by_time_and_by_a_full_index)
{
    struct rig *rig = rig_new(1, "");
    rig->topic.segment_bytes = 3 * BATCH_BYTES;
    rig_fill(rig, 4);
    ck_assert(rig_file(rig, 3, ".log") && rig_file(rig, 3, ".snapshot"));

    rig->topic.segment_bytes = 100000;
    rig->topic.segment_ms = 1000;
    rig_fill(rig, 1);
    rig_run_for(rig, 1001);
    rig_fill(rig, 1);
    ck_assert_ptr_nonnull(rig_file(rig, 5, ".log"));

    rig->topic.segment_index_bytes = 36;
    rig->topic.index_interval_bytes = 0;
    rig_fill(rig, 3);
    ck_assert_ptr_nonnull(rig_file(rig, 8, ".log"));
    ck_assert_int_eq(count_segments(rig), 4);

    rig->topic.segment_bytes = 14;
    struct log_appended appended;
    ck_assert_int_eq(rig_append(rig, rig_batch(rig, NULL, "k", "v"), &appended),
                     KAFKA_RECORD_LIST_TOO_LARGE);
    rig_free(rig);
}

static void assert_epoch_end(struct rig *rig, int32_t asked, int32_t epoch, int64_t end_offset)
{
    struct epoch_end end = log_epoch_end(rig->log, asked);
    ck_assert_int_eq(end.epoch, epoch);
    ck_assert_int_eq(end.end_offset, end_offset);
}

UNIT_TEST(an_epoch_ends_where_the_next_begins)
{
    struct rig *rig = rig_new(1, "");
    assert_epoch_end(rig, 0, -1, -1);
    rig->epoch = 2;
    rig_fill(rig, 3);
    rig->epoch = 5;
    rig_fill(rig, 2);
    log_begin_epoch(rig->log, 6);
    log_begin_epoch(rig->log, 7);

    assert_epoch_end(rig, 1, 1, 0);
    assert_epoch_end(rig, 4, 2, 3);
    assert_epoch_end(rig, 6, 5, 5);
    assert_epoch_end(rig, 7, 7, 5);
    assert_epoch_end(rig, 8, -1, -1);
    ck_assert_int_eq(rig_truncate(rig, 3), 0);
    ck_assert_int_eq(log_latest_epoch(rig->log), 2);
    rig_free(rig);
}

UNIT_TEST(records_whose_deletion_a_crash_takes_back_return_with_their_epochs)
{
    struct rig *rig = rig_new(1, "");
    rig_fill(rig, 3);
    rig->epoch = 1;
    rig_fill(rig, 4);
    rig->epoch = 2;
    rig_fill(rig, 1);
    ck_assert_int_eq(rig_stop(rig), 0);
    rig_write_file(rig, "/a/t-0/leader-epoch-checkpoint", SLICE("0\n2\n1 5\n2 7\n"));

    ck_assert(rig_start(rig));

    assert_epoch_end(rig, 0, 0, 3);
    assert_epoch_end(rig, 1, 1, 7);
    assert_epoch_end(rig, 2, 2, 8);
    rig_free(rig);
}

static int64_t replicate(struct rig *rig, struct batch batch, int64_t offset, int32_t epoch)
{
    batch_assign(batch.data, offset, epoch);
    int64_t taken = log_replicate(rig->log, batch.owner, batch_bytes(batch), 5);
    blob_unref(batch.owner);
    rig_settle(rig);
    return min_i64(taken, 1);
}

UNIT_TEST(a_follower_takes_gaps_but_nothing_that_goes_back_or_is_damaged)
{
    struct rig *rig = rig_new(1, "");
    ck_assert_int_eq(replicate(rig, rig_batch(rig, NULL, "k", "a"), 4, 2), 1);
    ck_assert_int_eq(replicate(rig, rig_batch(rig, NULL, "k", "again"), 4, 2), -EBADMSG);
    ck_assert_int_eq(replicate(rig, rig_batch(rig, NULL, "k", "older"), 5, 1), -EBADMSG);
    ck_assert_int_eq(replicate(rig, rig_batch(rig, NULL, "k", "too new"), 5, 6), 0);
    struct batch damaged = rig_batch(rig, NULL, "k", "damaged");
    damaged.data[damaged.size - 2]++;
    ck_assert_int_eq(replicate(rig, damaged, 5, 2), -EBADMSG);
    log_begin_epoch(rig->log, 4);
    ck_assert_int_eq(replicate(rig, rig_batch(rig, NULL, "k", "b"), 5000000000, 2), 1);

    ck_assert_int_eq(log_latest_epoch(rig->log), 2);
    rig_restart(rig);
    ck_assert_str_eq(rig_records(rig), "4:k=a 5000000000:k=b");
    rig_free(rig);
}

UNIT_TEST(a_follower_can_start_within_a_batch)
{
    struct rig *rig = rig_new(1, "");
    ck_assert_int_eq(rig_restart_at(rig, 11), 0);
    struct batch_builder builder;
    batch_builder_begin(&builder, NULL);
    batch_builder_append(&builder, sim_wall_ms(rig->sim), SLICE("k"), SLICE("a"));
    batch_builder_append(&builder, sim_wall_ms(rig->sim), SLICE("k"), SLICE("b"));
    ck_assert_int_eq(replicate(rig, batch_builder_finish(&builder), 10, 0), 1);
    rig_crash(rig, LOSE_NOTHING);
    ck_assert(rig_start(rig));
    ck_assert(offsets(rig)->start == 11 && offsets(rig)->end == 12);
    ck_assert_str_eq(rig_records(rig), "10:k=a 11:k=b");
    rig_free(rig);
}

UNIT_TEST(with_flush_messages_batches_share_a_sync_and_are_seen_only_after_it)
{
    struct rig *rig = rig_new(1, "log.flush.interval.messages=1");
    rig->process->slowest_job_ms = 20;
    int64_t changes = rig->disk->changes;
    struct log_appended appended;
    for (int i = 0; i < 100; i++) {
        ck_assert_int_eq(rig_append(rig, rig_batch(rig, NULL, "k", "v"), &appended), KAFKA_NONE);
        rig_run_for(rig, 1);
        struct inode *file = rig_file(rig, 0, ".log");
        ck_assert_int_le(offsets(rig)->end * file->contents.size / (i + 1),
                         file->contents.stored_size);
    }
    rig_settle(rig);
    ck_assert_int_lt(rig->disk->changes - changes - 100, 20);
    rig_crash(rig, LOSE_EVERYTHING);
    ck_assert(rig_start(rig));
    ck_assert_int_eq(offsets(rig)->end, 100);
    rig_free(rig);
}

UNIT_TEST(with_flush_ms_a_power_cut_loses_only_what_is_younger)
{
    struct rig *rig = rig_new(1, "log.flush.interval.ms=500");
    rig_put(rig, "k", "old");
    rig_run_for(rig, 520);
    rig_put(rig, "k", "young");
    rig_crash(rig, LOSE_EVERYTHING);
    ck_assert(rig_start(rig));
    ck_assert_str_eq(rig_records(rig), "0:k=old");
    ck_assert(!store_was_clean(rig->store));
    rig_free(rig);
}

UNIT_TEST(the_largest_timestamp_is_found_at_its_first_record)
{
    struct rig *rig = rig_new(1, "");
    struct timestamp_hit hit;
    ck_assert(rig_find_timestamp(rig, LARGEST_TIMESTAMP, &hit) == 0 && hit.offset == -1);
    rig->topic.segment_bytes = 200;
    static const int64_t timestamps[] = {5, 9, 7, 9, 2};
    for (size_t i = 0; i < COUNT_OF(timestamps); i++) {
        struct batch_builder builder;
        batch_builder_begin(&builder, NULL);
        batch_builder_append(&builder, 1, SLICE_NULL, SLICE("v"));
        batch_builder_append(&builder, timestamps[i], SLICE_NULL, SLICE("v"));
        ck_assert_int_eq(rig_append(rig, batch_builder_finish(&builder), &(struct log_appended){0}),
                         0);
    }
    rig_settle(rig);
    ck_assert_int_eq(rig_find_timestamp(rig, LARGEST_TIMESTAMP, &hit), 0);
    ck_assert(hit.offset == 3 && hit.timestamp == 9);
    int64_t bases[8];
    ck_assert_uint_eq(log_offsets_before(rig->log, -1, bases, 8), 4);
    ck_assert(bases[0] == 10 && bases[1] == 8 && bases[3] == 0);
    rig_free(rig);
}

static void count_created(void *count, int err, UNUSED struct log *log)
{
    *(int *)count += err == 0;
}

UNIT_TEST(many_logs_share_few_descriptors_and_idle_ones_hold_none)
{
    struct rig *rig = rig_new(1, "");
    rig->process->descriptor_limit = 30;
    rig_restart(rig);
    int created = 0;
    for (int32_t i = 0; i < 100; i++)
        store_create(rig->store, SLICE("many"), i, log_topic_id(rig->log), count_created, &created);
    rig_settle(rig);
    ck_assert_int_eq(created, 100);
    size_t timers = rig->process->os.timers.count;

    for (int32_t i = 0; i < 100; i++) {
        rig->log = store_find(rig->store, SLICE("many"), i);
        ck_assert_int_eq(rig_append(rig, rig_batch(rig, NULL, "k", "v"), &(struct log_appended){0}),
                         0);
    }
    rig_settle(rig);
    for (int32_t i = 0; i < 100; i++) {
        rig->log = store_find(rig->store, SLICE("many"), i);
        ck_assert_str_eq(rig_records(rig), "0:k=v");
    }
    rig_run_for(rig, 70000);
    rig_settle(rig);
    ck_assert_int_eq(count_open_files(rig), 1); /* The lock. */
    ck_assert_uint_eq(rig->process->os.timers.count, timers);
    int64_t changes = rig->disk->changes;
    rig_run_for(rig, 600000);
    ck_assert_int_eq(rig->disk->changes, changes);
    rig_free(rig);
}

UNIT_TEST(a_log_created_right_after_its_deletion_inherits_nothing)
{
    struct rig *rig = rig_new(1, "log.dirs=/a,/b");
    rig_fill(rig, 5);
    log_advance_start(rig->log, 4);
    rig_restart(rig);
    struct outcome truncated = {0};
    struct outcome deleted = {0};
    log_truncate(rig->log, 4, outcome_set, &truncated);
    store_delete(rig->store, rig->log, outcome_set, &deleted);
    rig->log = rig_create(rig, "t", 0);
    ck_assert(deleted.known && deleted.err == 0 && truncated.err == -ECANCELED);
    rig_put(rig, "k", "new");
    rig_crash(rig, LOSE_NOTHING);
    ck_assert(rig_start(rig));
    ck_assert_str_eq(rig_records(rig), "0:k=new");
    rig_settle(rig);
    ck_assert_int_eq(rig_count_files(rig, "/a", "-delete"), 0);
    rig_free(rig);
}
