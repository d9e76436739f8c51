#include "txn/state.h"

#include "txn/records.h"
#include "wire/base/unit_testing.h"

enum {
    PRODUCER_ID = 40,
    FRESH_ID = 41,
    NOW_MS = 5000,
};

static struct txn_state at(enum txn_phase phase, int16_t epoch)
{
    struct txn_state state = txn_state_unused;
    state.producer_id = PRODUCER_ID;
    state.producer_epoch = epoch;
    state.phase = phase;
    return state;
}

static struct txn_command init_by(int64_t producer_id, int16_t epoch)
{
    return (struct txn_command){.kind = TXN_INIT,
                                .producer_id = producer_id,
                                .producer_epoch = epoch,
                                .timeout_ms = 100,
                                .fresh_producer_id = NO_PRODUCER_ID};
}

static struct txn_command end_by(int16_t epoch, bool commits)
{
    return (struct txn_command){
        .kind = TXN_END, .producer_id = PRODUCER_ID, .producer_epoch = epoch, .commits = commits};
}

static struct txn_step step(struct txn_state state, struct txn_command command)
{
    return txn_step(&state, false, &command, NOW_MS);
}

static struct txn_step add(struct txn_state state, struct txn_partition *items, size_t count)
{
    return step(state, (struct txn_command){.kind = TXN_ADD,
                                            .producer_id = PRODUCER_ID,
                                            .producer_epoch = state.producer_epoch,
                                            .partitions = {items, count}});
}

UNIT_TEST(a_new_id_needs_a_producer_id_and_starts_at_epoch_zero)
{
    struct txn_command command = init_by(-1, -1);
    ck_assert_int_eq(step(txn_state_unused, command).action, TXN_NEED_PRODUCER_ID);
    command.fresh_producer_id = FRESH_ID;
    struct txn_state next = step(txn_state_unused, command).next;
    ck_assert(next.producer_id == FRESH_ID && next.producer_epoch == 0 && next.phase == TXN_EMPTY);
}

UNIT_TEST(a_newcomer_aborts_the_open_transaction_under_a_new_epoch)
{
    struct txn_step fencing = step(at(TXN_ONGOING, 3), init_by(-1, -1));
    ck_assert_int_eq(fencing.action, TXN_STORE);
    ck_assert_int_eq(fencing.error, KAFKA_CONCURRENT_TRANSACTIONS);
    ck_assert(fencing.next.phase == TXN_PREPARE_ABORT && fencing.next.producer_epoch == 4);
    ck_assert_int_eq(step(fencing.next, end_by(3, true)).error, KAFKA_PRODUCER_FENCED);
}

UNIT_TEST(a_fenced_producer_cannot_abort_its_successors_transaction)
{
    struct txn_step refused = step(at(TXN_ONGOING, 5), init_by(PRODUCER_ID, 2));
    ck_assert(refused.action == TXN_ANSWER && refused.error == KAFKA_PRODUCER_FENCED);
}

UNIT_TEST(a_repeated_bump_gives_the_same_epoch)
{
    struct txn_state bumped = step(at(TXN_COMPLETE_ABORT, 3), init_by(PRODUCER_ID, 3)).next;
    ck_assert_int_eq(bumped.producer_epoch, 4);
    ck_assert_int_eq(step(bumped, init_by(PRODUCER_ID, 3)).next.producer_epoch, 4);

    struct txn_state taken_over = step(bumped, init_by(-1, -1)).next;
    ck_assert_int_eq(step(taken_over, init_by(PRODUCER_ID, 4)).error, KAFKA_PRODUCER_FENCED);
}

UNIT_TEST(the_last_epoch_gives_way_to_a_new_producer_id)
{
    struct txn_command command = init_by(PRODUCER_ID, INT16_MAX - 1);
    struct txn_state exhausted = at(TXN_EMPTY, INT16_MAX - 1);
    ck_assert_int_eq(step(exhausted, command).action, TXN_NEED_PRODUCER_ID);
    command.fresh_producer_id = FRESH_ID;
    struct txn_state next = step(exhausted, command).next;
    ck_assert(next.producer_id == FRESH_ID && next.producer_epoch == 0);

    struct txn_state repeated = step(next, init_by(PRODUCER_ID, INT16_MAX - 1)).next;
    ck_assert(repeated.producer_id == FRESH_ID && repeated.producer_epoch == 0);
}

UNIT_TEST(only_new_partitions_are_stored)
{
    struct txn_partition named[] = {{SLICE("b"), 1}, {SLICE("a"), 2}, {SLICE("b"), 1}};
    struct txn_state ongoing = add(at(TXN_COMPLETE_COMMIT, 0), named, 3).next;
    ck_assert(ongoing.phase == TXN_ONGOING && ongoing.started_wall_ms == NOW_MS);
    ck_assert_uint_eq(ongoing.partitions.count, 2);
    ck_assert_int_eq(add(ongoing, named, 2).action, TXN_ANSWER);

    ck_assert_int_eq(txn_verify(&ongoing, PRODUCER_ID, 0, named[1]), KAFKA_NONE);
    ck_assert_int_eq(txn_verify(&ongoing, PRODUCER_ID, 0, (struct txn_partition){SLICE("a"), 1}),
                     KAFKA_TRANSACTION_ABORTABLE);
    free(ongoing.partitions.items);
}

UNIT_TEST(an_outcome_can_be_repeated_but_not_reversed)
{
    ck_assert_int_eq(step(at(TXN_ONGOING, 0), end_by(0, true)).next.phase, TXN_PREPARE_COMMIT);
    for (enum txn_phase phase = 0; phase < TXN_PHASE_COUNT; phase++) {
        if (phase == TXN_ONGOING)
            continue;
        bool committed = phase == TXN_PREPARE_COMMIT || phase == TXN_COMPLETE_COMMIT;
        struct txn_step repeated = step(at(phase, 0), end_by(0, true));
        ck_assert_int_eq(repeated.action, TXN_ANSWER);
        ck_assert_int_eq(repeated.error, committed ? KAFKA_NONE : KAFKA_INVALID_TXN_STATE);
    }
}

UNIT_TEST(the_next_transaction_waits_for_the_last_ones_markers)
{
    struct txn_partition named = {SLICE("a"), 0};
    struct txn_state prepared = at(TXN_PREPARE_COMMIT, 0);
    ck_assert_int_eq(add(prepared, &named, 1).action, TXN_WAIT);
    struct txn_command repeat = end_by(0, true);
    ck_assert_int_eq(txn_step(&prepared, true, &repeat, NOW_MS).action, TXN_ANSWER);
    struct txn_state ongoing = at(TXN_ONGOING, 0);
    ck_assert_int_eq(txn_step(&ongoing, true, &repeat, NOW_MS).action, TXN_WAIT);
}

UNIT_TEST(a_state_is_stored_in_kafkas_layout)
{
    struct txn_partition named[] = {{SLICE("t"), 3}, {SLICE("t"), 1}};
    struct txn_state state = add(at(TXN_EMPTY, 2), named, 2).next;
    state.timeout_ms = 256;
    struct batch_builder builder;
    batch_builder_begin(&builder, NULL);
    txn_records_add(&builder, NOW_MS, SLICE("id"), &state);
    struct batch batch = batch_builder_finish(&builder);
    struct record_reader reader;
    struct record record;
    record_reader_open(&reader, batch_bytes(batch), RECORDS_MAX_BYTES);
    ck_assert(record_reader_next(&reader, &record));

    ck_assert(slice_equal(record.key, SLICE("\0\0\0\2id")));
    ck_assert(slice_equal(record.value, SLICE("\0\0"
                                              "\0\0\0\0\0\0\0\x28\0\2\0\0\1\0\1"
                                              "\0\0\0\1\0\1t\0\0\0\2\0\0\0\1\0\0\0\3"
                                              "\0\0\0\0\0\0\x13\x88\0\0\0\0\0\0\x13\x88")));
    struct txn_record read = txn_record_read(record.key, record.value);
    ck_assert_int_eq(read.kind, TXN_RECORD_STATE);
    ck_assert_int_eq(txn_verify(&read.state, PRODUCER_ID, 2, named[0]), KAFKA_NONE);
    ck_assert_int_eq(txn_record_read(record.key, SLICE_NULL).kind, TXN_RECORD_TOMBSTONE);
    ck_assert_int_eq(txn_record_read(record.key, SLICE("\0\7")).kind, TXN_RECORD_UNREADABLE);

    record_reader_close(&reader);
    blob_unref(batch.owner);
    free(read.state.partitions.items);
    free(state.partitions.items);
}
