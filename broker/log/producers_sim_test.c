/* Idempotent producers and their transactions, as one log sees them. */
#include <errno.h>

#include "log/log_testing.h"
#include "wire/marker.h"

enum {
    PRODUCER = 7,
    OTHER = 8,
    NOT_A_RETRY = -1
};

static enum kafka_error send_as(struct rig *rig, struct batch_header like, int64_t *first_copy)
{
    struct log_appended appended = {0};
    enum kafka_error error = rig_append(rig, rig_batch(rig, &like, "k", "v"), &appended);
    *first_copy = appended.duplicate ? appended.base_offset : NOT_A_RETRY;
    rig_settle(rig);
    return error;
}

static enum kafka_error send(struct rig *rig, int16_t epoch, int32_t sequence)
{
    int64_t first_copy;
    enum kafka_error error = send_as(rig, producer_header(PRODUCER, epoch, sequence), &first_copy);
    ck_assert_int_eq(first_copy, NOT_A_RETRY);
    return error;
}

static int64_t retry(struct rig *rig, int32_t sequence)
{
    int64_t first_copy;
    send_as(rig, producer_header(PRODUCER, 0, sequence), &first_copy);
    return first_copy;
}

static struct rig *rig_with_batches(int32_t count, const char *settings)
{
    struct rig *rig = rig_new(1, settings);
    rig->topic.segment_bytes = 250;
    for (int32_t sequence = 0; sequence < count; sequence++)
        ck_assert_int_eq(send(rig, 0, sequence), KAFKA_NONE);
    log_set_high_watermark(rig->log, count);
    return rig;
}

static void assert_remembers_five_up_to(struct rig *rig, int32_t last)
{
    for (int32_t sequence = last - 4; sequence <= last; sequence++)
        ck_assert_int_eq(retry(rig, sequence), sequence);
    ck_assert_int_eq(send(rig, 0, last - 5), KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER);
    ck_assert_int_eq(send(rig, 0, last + 2), KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER);
    ck_assert_int_eq(log_offsets(rig->log)->next, last + 1);
}

UNIT_TEST(sequences_follow_on_within_an_epoch_and_start_again_in_the_next)
{
    struct rig *rig = rig_new(1, "");
    ck_assert_int_eq(send(rig, 1, INT32_MAX), KAFKA_NONE);
    ck_assert_int_eq(send(rig, 1, 1), KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER);
    ck_assert_int_eq(send(rig, 1, 0), KAFKA_NONE);
    ck_assert_int_eq(send(rig, 0, 1), KAFKA_INVALID_PRODUCER_EPOCH);
    ck_assert_int_eq(send(rig, 2, 1), KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER);
    ck_assert_int_eq(send(rig, 2, 0), KAFKA_NONE);
    ck_assert_int_eq(log_offsets(rig->log)->end, 3);
    rig_free(rig);
}

UNIT_TEST(a_clean_start_scans_no_segment_and_knows_the_last_five_batches)
{
    struct rig *rig = rig_with_batches(10, "");
    ck_assert_int_eq(rig_stop(rig), 0);
    /* Two reads tell the format of the last batches. */
    rig->disk->fault =
        (struct disk_fault){DISK_READ, ".log", .skip = 2, .count = INT64_MAX, .err = -EIO};
    ck_assert(rig_start(rig) && store_was_clean(rig->store));
    ck_assert_int_eq(rig->disk->faults_injected, 0);
    assert_remembers_five_up_to(rig, 9);
    rig_free(rig);
}

UNIT_TEST(a_truncation_brings_earlier_batches_back_to_mind)
{
    struct rig *rig = rig_with_batches(14, "");
    ck_assert_int_eq(rig_truncate(rig, 8), 0);
    assert_remembers_five_up_to(rig, 7);
    ck_assert_int_eq(send(rig, 0, 8), KAFKA_NONE);
    rig_free(rig);
}

UNIT_TEST(a_producer_outlives_its_deleted_batches_until_it_expires)
{
    struct rig *rig = rig_with_batches(10, "log.retention.check.interval.ms=100\n"
                                           "producer.id.expiration.ms=5000\n"
                                           "producer.id.expiration.check.interval.ms=100");
    rig->topic.retention_bytes = 0;
    rig_run_for(rig, 1000);
    rig_crash(rig, LOSE_EVERYTHING);
    ck_assert(rig_start(rig));
    ck_assert_int_eq(log_offsets(rig->log)->start, 10);
    assert_remembers_five_up_to(rig, 9);
    rig_run_for(rig, 5000);
    ck_assert_int_eq(send(rig, 0, 77), KAFKA_NONE);
    rig_free(rig);
}

static void write_in_transaction(struct rig *rig, int64_t producer_id, int32_t sequence)
{
    struct batch_header like = producer_header(producer_id, 0, sequence);
    like.transactional = true;
    ck_assert_int_eq(send_as(rig, like, &(int64_t){0}), KAFKA_NONE);
}

static enum kafka_error mark(struct rig *rig, struct marker marker)
{
    struct batch batch = marker_build(&marker, sim_wall_ms(rig->sim));
    enum kafka_error error =
        log_append(rig->log, batch, 0, APPEND_FROM_COORDINATOR, &(struct log_appended){0});
    blob_unref(batch.owner);
    rig_settle(rig);
    return error;
}

static int64_t stable_at(struct rig *rig, int64_t high_watermark)
{
    log_set_high_watermark(rig->log, high_watermark);
    return log_offsets(rig->log)->last_stable;
}

/* 0 plain, 1 PRODUCER, 2 OTHER, 3 PRODUCER, 4 PRODUCER aborts, 5 OTHER commits, 6 PRODUCER. */
static struct rig *rig_with_transactions(void)
{
    struct rig *rig = rig_new(1, "");
    rig->topic.segment_bytes = 250;
    rig_put(rig, "k", "plain");
    write_in_transaction(rig, PRODUCER, 0);
    write_in_transaction(rig, OTHER, 0);
    write_in_transaction(rig, PRODUCER, 1);
    ck_assert_int_eq(mark(rig, (struct marker){PRODUCER, 0, 3, false}), KAFKA_NONE);
    ck_assert_int_eq(mark(rig, (struct marker){OTHER, 0, 3, true}), KAFKA_NONE);
    write_in_transaction(rig, PRODUCER, 2);
    return rig;
}

UNIT_TEST(a_transaction_holds_readers_back_until_its_marker_is_committed)
{
    struct rig *rig = rig_with_transactions();
    ck_assert_int_eq(stable_at(rig, 4), 1);
    ck_assert_int_eq(stable_at(rig, 5), 2);
    ck_assert_int_eq(stable_at(rig, 7), 6);
    ck_assert(log_transaction_is_open(rig->log, PRODUCER, 0));
    ck_assert(!log_transaction_is_open(rig->log, PRODUCER, 1));
    ck_assert(!log_transaction_is_open(rig->log, OTHER, 0));
    rig_restart(rig);
    struct log_transaction oldest;
    ck_assert(log_oldest_transaction(rig->log, &oldest) && oldest.first_offset == 6);
    ck_assert_int_eq(log_offsets(rig->log)->last_stable, 6);
    rig_free(rig);
}

UNIT_TEST(stale_markers_and_plain_batches_within_a_transaction_are_refused)
{
    struct rig *rig = rig_with_transactions();
    ck_assert_int_eq(send(rig, 0, 3), KAFKA_INVALID_TXN_STATE);
    ck_assert_int_eq(mark(rig, (struct marker){PRODUCER, 0, 2, true}),
                     KAFKA_TRANSACTION_COORDINATOR_FENCED);
    ck_assert_int_eq(mark(rig, (struct marker){PRODUCER, 1, 3, false}), KAFKA_NONE);
    ck_assert_int_eq(mark(rig, (struct marker){PRODUCER, 0, 3, true}),
                     KAFKA_INVALID_PRODUCER_EPOCH);
    ck_assert_int_eq(stable_at(rig, 8), 8);
    rig_free(rig);
}

UNIT_TEST(aborts_survive_restarts_and_a_damaged_index_but_not_their_markers_truncation)
{
    struct rig *rig = rig_with_transactions();
    stable_at(rig, 7);
    ck_assert_str_eq(rig_committed_records(rig), "0:k=plain 2:k=v");
    rig_restart(rig);
    ck_assert_str_eq(rig_committed_records(rig), "0:k=plain 2:k=v");
    ck_assert_int_eq(rig_stop(rig), 0);
    ck_assert_int_eq(rig_file(rig, 3, ".txnindex")->contents.size, 34);
    flip_byte(rig_file(rig, 3, ".txnindex"), 20);
    ck_assert(rig_start(rig));
    ck_assert_str_eq(rig_committed_records(rig), "0:k=plain 2:k=v");

    ck_assert_int_eq(rig_truncate(rig, 4), 0);
    ck_assert_int_eq(stable_at(rig, 4), 1);
    ck_assert_ptr_null(rig_file(rig, 3, ".txnindex"));
    ck_assert_int_eq(mark(rig, (struct marker){PRODUCER, 0, 3, true}), KAFKA_NONE);
    ck_assert_int_eq(mark(rig, (struct marker){OTHER, 0, 3, false}), KAFKA_NONE);
    stable_at(rig, 6);
    ck_assert_str_eq(rig_committed_records(rig), "0:k=plain 1:k=v 3:k=v");
    rig_free(rig);
}
