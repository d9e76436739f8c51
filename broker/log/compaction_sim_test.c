#include <inttypes.h>

#include "log/log_testing.h"
#include "wire/downconvert.h"
#include "wire/marker.h"

#define COMPACTED "log.cleanup.policy=compact\nlog.cleaner.backoff.ms=100\n"

static struct rig *compacted_rig(uint64_t seed, const char *settings)
{
    char *all = xprintf(COMPACTED "%s", settings);
    struct rig *rig = rig_new(seed, all);
    free(all);
    rig->topic.min_cleanable_dirty_ratio = 0;
    return rig;
}

/* Puts a record in a segment of its own, which compaction leaves alone. */
static void close_segment(struct rig *rig)
{
    int64_t segment_ms = rig->topic.segment_ms;
    rig->topic.segment_ms = 1;
    rig_run_for(rig, 2);
    rig_put(rig, "end", "");
    rig->topic.segment_ms = segment_ms;
}

static void compact(struct rig *rig)
{
    close_segment(rig);
    rig_run_for(rig, 1000);
}

UNIT_TEST(each_key_keeps_its_newest_record_and_a_tombstone_its_time)
{
    struct rig *rig = compacted_rig(1, "log.cleaner.delete.retention.ms=5000");
    rig_put(rig, "a", "1");
    rig_put(rig, "b", "1");
    rig_put(rig, NULL, "no key");
    rig_put(rig, "a", "2");
    rig_put(rig, "b", NULL);
    compact(rig);
    ck_assert_str_eq(rig_records(rig), "3:a=2 4:b=- 5:end=");
    ck_assert_str_eq(rig_text(rig, "/a/cleaner-offset-checkpoint"), "0\n1\nt 0 5\n");
    rig_run_for(rig, 3000);
    ck_assert_str_eq(rig_records(rig), "3:a=2 4:b=- 5:end=");
    rig_run_for(rig, 2000);
    ck_assert_str_eq(rig_records(rig), "3:a=2 5:end=");
    rig_free(rig);
}

UNIT_TEST(the_dirty_ratio_and_both_lags_decide_when)
{
    struct rig *rig = compacted_rig(1, "log.cleaner.min.compaction.lag.ms=5000");
    for (const char *key = "abcdea"; *key; key++)
        rig_put(rig, (char[]){*key, 0}, "1");
    compact(rig);
    ck_assert_str_eq(rig_records(rig), "0:a=1 1:b=1 2:c=1 3:d=1 4:e=1 5:a=1 6:end=");
    rig_run_for(rig, 5000);
    ck_assert_str_eq(rig_records(rig), "1:b=1 2:c=1 3:d=1 4:e=1 5:a=1 6:end=");

    rig->topic.min_compaction_lag_ms = 0;
    rig->topic.min_cleanable_dirty_ratio = 0.5;
    rig_put(rig, "b", "2");
    compact(rig);
    rig_put(rig, "c", "2");
    ck_assert_str_eq(rig_records(rig), "1:b=1 2:c=1 3:d=1 4:e=1 5:a=1 6:end= 7:b=2 8:end= 9:c=2");
    rig->topic.max_compaction_lag_ms = 3000;
    rig_run_for(rig, 4000);
    ck_assert_str_eq(rig_records(rig), "3:d=1 4:e=1 5:a=1 7:b=2 8:end= 9:c=2");
    rig_free(rig);
}

UNIT_TEST(nothing_uncommitted_replaces_a_record)
{
    struct rig *rig = compacted_rig(1, "");
    rig_put(rig, "a", "1");
    rig_put(rig, "a", "2");
    close_segment(rig);
    log_set_high_watermark(rig->log, 1);
    rig_run_for(rig, 1000);
    ck_assert_str_eq(rig_records(rig), "0:a=1 1:a=2 2:end=");
    rig_free(rig);
}

UNIT_TEST(a_damaged_batch_stops_compaction_and_is_not_compacted_away)
{
    struct rig *rig = compacted_rig(1, "");
    for (const char *key = "aba"; *key; key++)
        rig_put(rig, (char[]){*key, 0}, "1");
    rig_restart(rig);
    int64_t size = rig_file(rig, 0, ".log")->contents.size;
    flip_byte(rig_file(rig, 0, ".log"), size / 3 + BATCH_HEADER_BYTES);
    compact(rig);

    struct log_gap gap;
    ck_assert(log_first_gap(rig->log, &gap) && gap.offset == 1 && gap.end_offset == 2);
    ck_assert_int_eq(rig_file(rig, 0, ".log")->contents.size, size);
    rig_free(rig);
}

UNIT_TEST(a_segment_of_several_steps_is_compacted_whole)
{
    struct rig *rig = compacted_rig(1, "");
    const char *large = arena_printf(&rig->sim->arena, "%0600000d", 0).data;
    for (const char *key = "abc"; *key; key++) {
        rig_put(rig, (char[]){*key, 0}, "1");
        rig_put(rig, "large", large);
    }
    rig_put(rig, "large", "no more");
    compact(rig);
    ck_assert_str_eq(rig_records(rig), "0:a=1 2:b=1 4:c=1 6:large=no more 7:end=");
    rig_free(rig);
}

static struct batch three_records(struct rig *rig, const struct batch_header *like, const char *key)
{
    struct batch_builder builder;
    batch_builder_begin(&builder, like);
    batch_builder_append(&builder, sim_wall_ms(rig->sim), slice_from(key), SLICE("old"));
    batch_builder_append(&builder, sim_wall_ms(rig->sim), slice_from(key), SLICE("new"));
    batch_builder_append(&builder, sim_wall_ms(rig->sim), SLICE("end"), SLICE("old"));
    return batch_builder_finish(&builder);
}

static struct batch_header first_header(struct rig *rig)
{
    struct buf bytes = {0};
    struct batch_header header;
    ck_assert_int_eq(rig_read_from(rig, 0, &bytes), 0);
    ck_assert_int_eq(batch_peek(buf_slice(&bytes), &header), BATCH_WHOLE);
    buf_free(&bytes);
    return header;
}

UNIT_TEST(a_rebuilt_batch_keeps_its_codec_offsets_and_sequence)
{
    for (enum codec codec = CODEC_NONE; codec <= CODEC_ZSTD; codec++) {
        struct rig *rig = compacted_rig(1, "");
        struct batch_header like = producer_header(7, 0, 40);
        like.codec = codec;
        ck_assert_int_eq(rig_append(rig, three_records(rig, &like, "a"), &(struct log_appended){0}),
                         0);
        rig_put(rig, "end", "");
        compact(rig);
        ck_assert_str_eq(rig_records(rig), "1:a=new 3:end= 4:end=");
        struct batch_header kept = first_header(rig);
        ck_assert(kept.codec == codec && kept.base_offset == 0 && kept.last_offset == 2 &&
                  kept.base_sequence == 40);
        rig_free(rig);
    }
}

UNIT_TEST(a_batch_that_states_false_offsets_is_left_as_it_is)
{
    struct rig *rig = compacted_rig(1, "");
    struct batch batch = three_records(rig, NULL, "a");
    store_i32(batch.data + BATCH_AT_LAST_OFFSET_DELTA, 1);
    batch_seal(batch.data, batch.size);
    ck_assert_int_eq(rig_append(rig, batch, &(struct log_appended){0}), KAFKA_NONE);
    rig_put(rig, "b", "1");
    compact(rig);
    ck_assert_str_eq(rig_records(rig), "0:a=old 1:a=new 2:end=old 2:b=1 3:end=");
    rig_free(rig);
}

UNIT_TEST(a_producers_last_batch_stays_as_a_header)
{
    struct rig *rig = compacted_rig(1, "");
    for (int32_t sequence = 0; sequence < 2; sequence++) {
        struct batch_header like = producer_header(7, 0, sequence);
        ck_assert_int_eq(
            rig_append(rig, rig_batch(rig, &like, "a", "1"), &(struct log_appended){0}), 0);
    }
    rig_put(rig, "a", "2");
    compact(rig);
    struct batch_header kept = first_header(rig);
    ck_assert(kept.size == BATCH_HEADER_BYTES && kept.producer_id == 7 && kept.base_sequence == 1);
    rig_free(rig);
}

UNIT_TEST(segments_of_formats_0_and_1_are_served_and_compacted)
{
    for (int variant = 0; variant < 4; variant++) {
        struct rig *rig = compacted_rig(1, "");
        struct batch_header like = batch_header_defaults;
        like.codec = variant / 2 ? CODEC_GZIP : CODEC_NONE;
        struct batch batch = three_records(rig, &like, "a");
        struct buf old = {0};
        ck_assert_int_eq(downconvert(batch_bytes(batch), (int8_t)(variant % 2), 0, 9999, &old), 0);
        ck_assert_int_eq(rig_stop(rig), 0);
        rig_run_for(rig, 10);
        rig_write_file(rig, "/a/t-0/00000000000000000000.log", buf_slice(&old));
        ck_assert(rig_start(rig));
        ck_assert_int_eq(first_header(rig).magic, variant % 2);
        ck_assert_str_eq(rig_records(rig), "0:a=old 1:a=new 2:end=old");
        compact(rig);
        ck_assert_str_eq(rig_records(rig), "1:a=new 2:end=old 3:end=");
        buf_free(&old);
        blob_unref(batch.owner);
        rig_free(rig);
    }
}

static void put_keys(struct rig *rig, int count, int distinct)
{
    for (int i = 0; i < count; i++)
        rig_put(rig, arena_printf(&rig->sim->arena, "%03d", i % distinct).data, "v");
}

UNIT_TEST(more_keys_than_the_budget_holds_take_several_passes)
{
    struct rig *rig = compacted_rig(1, "");
    rig->config->log_cleaner_dedupe_buffer_size = 16 * 16;
    put_keys(rig, 300, 100);
    int64_t size = log_size_bytes(rig->log);
    close_segment(rig);
    int64_t end_size = log_size_bytes(rig->log) - size;
    rig_run_for(rig, 5000);
    ck_assert_int_eq(log_size_bytes(rig->log), size / 3 + end_size);
    ck_assert_int_eq(first_header(rig).base_offset, 200);
    rig_free(rig);
}

UNIT_TEST(compaction_keeps_to_its_rate)
{
    struct rig *rig = compacted_rig(1, "log.cleaner.io.max.bytes.per.second=1000");
    put_keys(rig, 100, 1);
    int64_t size = log_size_bytes(rig->log);
    close_segment(rig);
    rig_run_for(rig, size - 200);
    ck_assert_int_gt(log_size_bytes(rig->log), size);
    rig_run_for(rig, 1000);
    ck_assert_str_eq(rig_records(rig), "99:000=v 100:end=");
    rig_free(rig);
}

enum {
    KEYS = 6,
    WRITERS = 2
};

/* Of each key, the offset of its newest committed record, or -1 if that is a tombstone. */
struct history {
    struct rig *rig;
    int64_t newest[KEYS];
    int64_t newest_at[KEYS];
    int64_t pending[WRITERS][KEYS]; /* Offset plus one; negative for a tombstone. */
    int32_t sequences[WRITERS];
};

static void commit_record(struct history *history, int key, int64_t signed_offset)
{
    int64_t offset = llabs(signed_offset) - 1;
    if (!signed_offset || offset < history->newest_at[key])
        return;
    history->newest_at[key] = offset;
    history->newest[key] = signed_offset > 0 ? offset : -1;
}

static void end_transaction(struct history *history, int writer)
{
    struct rig *rig = history->rig;
    struct marker marker = {.producer_id = writer, .commits = sim_chance(rig->sim, 50)};
    struct batch batch = marker_build(&marker, sim_wall_ms(rig->sim));
    ck_assert_int_eq(
        log_append(rig->log, batch, 0, APPEND_FROM_COORDINATOR, &(struct log_appended){0}), 0);
    blob_unref(batch.owner);
    for (int key = 0; key < KEYS; key++) {
        if (marker.commits)
            commit_record(history, key, history->pending[writer][key]);
        history->pending[writer][key] = 0;
    }
}

static void write_history(struct history *history, int count)
{
    struct rig *rig = history->rig;
    for (int i = 0; i < count; i++) {
        int writer = (int)sim_between(rig->sim, -1, WRITERS - 1);
        int key = (int)sim_between(rig->sim, 0, KEYS - 1);
        bool deletes = sim_chance(rig->sim, 25);
        struct batch_header like = batch_header_defaults;
        if (writer >= 0) {
            like = producer_header(writer, 0, history->sequences[writer]++);
            like.transactional = true;
        }
        struct log_appended appended;
        struct batch batch =
            rig_batch(rig, &like, (char[]){(char)('a' + key), 0}, deletes ? NULL : "v");
        INVARIANT(rig_append(rig, batch, &appended) == KAFKA_NONE);
        int64_t signed_offset = deletes ? -appended.end_offset : appended.end_offset;
        if (writer < 0)
            commit_record(history, key, signed_offset);
        else
            history->pending[writer][key] = signed_offset;
        if (writer >= 0 && sim_chance(rig->sim, 40))
            end_transaction(history, writer);
    }
    for (int writer = 0; writer < WRITERS; writer++)
        end_transaction(history, writer);
    rig_settle(rig);
}

/* Returns how many records a reader of committed ones sees. */
static int check_history(const struct history *history)
{
    struct rig *rig = history->rig;
    log_set_high_watermark(rig->log, INT64_MAX);
    ck_assert_int_eq(log_offsets(rig->log)->last_stable, log_offsets(rig->log)->end);
    int64_t seen[KEYS];
    memset(seen, -1, sizeof seen);
    int count = 0;
    for (char *text = (char *)rig_committed_records(rig); *text; count++) {
        int64_t offset = strtoll(text, &text, 10);
        if (strncmp(text, ":end", 4) != 0)
            seen[text[1] - 'a'] = text[3] == '-' ? -1 : offset;
        text += strcspn(text, " ");
    }
    ck_assert_mem_eq(seen, history->newest, sizeof seen);
    return count;
}

/* False if compaction makes fewer changes to the disk than that. */
static bool cut_power_in_compaction(uint64_t seed, int64_t nth)
{
    struct rig *rig = compacted_rig(seed, "log.cleaner.delete.retention.ms=300");
    struct history history = {.rig = rig};
    memset(history.newest, -1, sizeof history.newest);
    rig->topic.flush_messages = 1;
    rig->topic.segment_bytes = 500;
    rig->config->log_cleaner_dedupe_buffer_size = seed % 2 ? 1 : 1000;
    write_history(&history, 25);
    rig->topic.segment_bytes = 1200;
    disk_cut_power_at(rig->disk, nth);
    log_set_high_watermark(rig->log, INT64_MAX);
    rig_run_for(rig, 1500);
    bool was_cut = rig->disk->off;
    rig_crash(rig, (enum loss)((seed + (uint64_t)nth) % LOSS_KINDS));
    ck_assert(rig_start(rig));
    rig->config->log_cleaner_enable = false;
    check_history(&history);

    rig->config->log_cleaner_enable = true;
    write_history(&history, 5);
    compact(rig);
    rig->config->log_cleaner_enable = false;
    rig_settle(rig);
    ck_assert_int_le(check_history(&history), KEYS + 1);
    ck_assert_int_eq(
        rig_count_files(rig, "/a/t-0", ".swap") + rig_count_files(rig, "/a/t-0", ".cleaned"), 0);
    rig_free(rig);
    return was_cut;
}

UNIT_TEST(a_power_cut_at_any_step_of_compaction_changes_no_keys_committed_value)
{
    for (uint64_t seed = rig_first_seed(); seed < rig_first_seed() + rig_seed_count() / 30;
         seed++) {
        int64_t nth = 1;
        while (cut_power_in_compaction(seed, nth))
            nth++;
        ck_assert_int_gt(nth, 50);
    }
}
