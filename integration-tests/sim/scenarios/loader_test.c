/* The coordinators' loader, set to read an ordinary partition that broker 1 leads. */
#include "replica/loader.h"

#include <errno.h>

#include "broker.h"
#include "integration-tests/sim/scenarios/script.h"
#include "replica/partition.h"

enum {
    SMALL_BUFFER_BYTES = 200,
    LARGE_BUFFER_BYTES = 1 << 20,
};

struct load {
    struct loader *loader;
    int64_t next_offset;
    bool understands_nothing;
    bool ended;
};

static struct list line;

static bool on_record(void *arg, UNUSED const struct batch_header *batch,
                      const struct record *record)
{
    struct load *load = arg;
    if (load->ended || record->offset != load->next_offset++)
        sim_fail(script.sim, "offset %d is loaded out of turn", (int)record->offset);
    return !load->understands_nothing;
}

static void on_loaded(void *arg)
{
    struct load *load = arg;
    ck_assert(!load->ended);
    load->ended = true;
}

static void set_stage(void)
{
    begin(3, IDS(1, 2, 3), "replica.lag.time.max.ms=60000\n");
    list_init(&line);
}

static struct load *start_load(size_t buffer_bytes, int64_t patience_ms)
{
    struct load *load = ARENA_NEW(&script.sim->arena, struct load, 1);
    process_enter(broker(1)->process);
    load->loader = loader_start(&(struct loader_options){
        .partition = partition_get(broker(1)->broker->replicas, SLICE(TOPIC), 0),
        .line = &line,
        .buffer_bytes = buffer_bytes,
        .commit_patience_ms = patience_ms,
        .on_record = on_record,
        .on_loaded = on_loaded,
        .arg = load,
    });
    return load;
}

static void cancel(struct load *load)
{
    process_enter(broker(1)->process);
    loader_cancel(load->loader);
    load->ended = true;
}

static void expect_all(const struct load *load)
{
    AWAIT(load->ended);
    ck_assert_int_eq(load->next_offset, offsets_on(1).end);
}

SCENARIO(a_load_waits_at_a_damaged_batch_and_goes_on_once_that_is_restored)
{
    set_stage();
    struct hold *repair = hold((struct hold){API_FETCH, .from = broker(1)});
    damage_batch(1, 2);
    struct load *first = start_load(LARGE_BUFFER_BYTES, INT64_MAX);
    struct load *second = start_load(SMALL_BUFFER_BYTES, INT64_MAX);
    HOLDS_FOR(25000, !first->ended && !second->ended);
    ck_assert(has_noted(1, "cannot read orders-0 at offset 2: the batch is damaged"));
    ck_assert_int_eq(first->next_offset, 2);
    ck_assert_int_eq(second->next_offset, 2); /* The first has not kept its place in the line. */

    hold_release(repair);
    expect_all(first);
    expect_all(second);
}

/* The log checks a range, and the loader then reads it for itself. */
static void await_logs_own_read(void)
{
    struct disk *disk = broker(1)->host->disk;
    disk->fault = (struct disk_fault){DISK_READ, ".log", .skip = 1, .count = 1, .err = -EIO};
    AWAIT(!disk->fault.skip);
}

SCENARIO(a_read_that_fails_is_made_again)
{
    set_stage();
    struct load *load = start_load(LARGE_BUFFER_BYTES, INT64_MAX);
    await_logs_own_read();
    expect_all(load);
    ck_assert(has_noted(1, "cannot read orders-0 at offset 0: Input/output error"));
}

SCENARIO(a_batch_that_rots_after_the_log_has_checked_it_is_not_loaded)
{
    set_stage();
    struct load *load = start_load(LARGE_BUFFER_BYTES, INT64_MAX);
    await_logs_own_read();
    broker(1)->host->disk->fault.count = 0;
    damage_batch(1, 2);
    AWAIT(has_noted(1, "at offset 2: the batch is damaged"));
    ck_assert_int_eq(load->next_offset, 2);
    expect_all(load);
}

static int64_t most_records_in_a_turn(int count, int value_bytes)
{
    set_stage();
    struct parcel parcel = parcel_new(script.cluster, count);
    parcel.value_bytes = value_bytes;
    call(1, API_PRODUCE, parcel_request(&parcel, &script.sim->arena, SLICE(TOPIC), 0, -1, LAG_MS));
    ck_assert_int_gt(offsets_on(1).high_watermark, count);

    struct load *load = start_load(LARGE_BUFFER_BYTES, INT64_MAX);
    int64_t most = 0, before = 0;
    AWAIT((most = max_i64(most, load->next_offset - before), before = load->next_offset,
           load->ended));
    expect_all(load);
    return most;
}

UNIT_TEST(one_batch_of_many_records_or_of_large_ones_takes_several_turns)
{
    ck_assert_int_le(most_records_in_a_turn(5000, 8), 2000);
    ck_assert_int_le(most_records_in_a_turn(100, 10000), 50);
}

SCENARIO(a_load_that_is_cancelled_at_any_step_falls_silent_and_lets_the_next_one_go)
{
    set_stage();
    for (int steps = 0;; steps++) {
        struct load *load = start_load(SMALL_BUFFER_BYTES, LAG_MS);
        struct load *next = start_load(SMALL_BUFFER_BYTES, LAG_MS);
        for (int step = 0; step < steps && !load->ended; step++)
            sim_step(script.sim, INT64_MAX);
        bool was_too_late = load->ended;
        if (!was_too_late) {
            ck_assert_int_eq(next->next_offset, 0);
            cancel(load);
        }
        expect_all(next);
        if (was_too_late)
            break;
    }
    stop(1); /* Which fails over any timer or job that is left. */
}

SCENARIO(a_load_that_is_cancelled_between_two_tries_makes_no_more)
{
    set_stage();
    damage_batch(1, 2);
    struct load *load = start_load(LARGE_BUFFER_BYTES, INT64_MAX);
    AWAIT(has_noted(1, "cannot read"));
    cancel(load);
    stop(1);
}

SCENARIO(an_uncommitted_tail_is_awaited_for_as_long_as_the_coordinator_says)
{
    set_stage();
    struct hold *replication = hold((struct hold){API_FETCH, .from = broker(2)});
    ck_assert_int_eq(finish_write(start_write(1, 1)), KAFKA_NONE);
    struct load *patient = start_load(LARGE_BUFFER_BYTES, INT64_MAX);
    struct load *hasty = start_load(LARGE_BUFFER_BYTES, LAG_MS);
    HOLDS_FOR(LAG_MS - 1, !hasty->next_offset);
    expect_all(hasty);
    HOLDS_FOR(LAG_MS, !patient->next_offset);

    hold_release(replication);
    expect_all(patient);
}

SCENARIO(records_in_no_known_format_are_counted_in_an_error)
{
    set_stage();
    struct load *load = start_load(SMALL_BUFFER_BYTES, INT64_MAX);
    load->understands_nothing = true;
    expect_all(load);
    ck_assert(has_noted(1, "skipped 4 records of orders-0"));
}
