/* Runs a seeded history against a log and against a plain list of batches, and cuts the power at
 * every step of it. LOG_SEEDS=N runs more histories, and LOG_FIRST_SEED=N other ones. */
#include <errno.h>
#include <inttypes.h>

#include "log/log_testing.h"

enum {
    PRODUCERS = 3
};

struct entry_of_model {
    struct batch_header header;
    struct slice bytes;
};

struct model {
    struct rig *rig;
    uint64_t seed;
    VEC(struct entry_of_model) batches; /* Those before the start too. */
    int64_t end;
    int64_t durable;     /* No power cut may take the log below it. */
    int64_t start_limit; /* Nor may anything raise its start above this. */
    bool restarting;
};

#define EXPECT(model, condition)                                                               \
    ((condition) ? (void)0                                                                     \
                 : sim_fail((model)->rig->sim, "seed %" PRIu64 ", line %d: %s", (model)->seed, \
                            __LINE__, #condition))

static int64_t between(struct model *model, int64_t low, int64_t high)
{
    return sim_between(model->rig->sim, low, high);
}

static bool alive(const struct model *model)
{
    return model->rig->log && !model->rig->disk->off;
}

static const struct log_offsets *offsets(const struct model *model)
{
    return log_offsets(model->rig->log);
}

static void forget_from(struct model *model, int64_t end)
{
    while (model->batches.count &&
           model->batches.items[model->batches.count - 1].header.last_offset >= end)
        model->batches.count--;
    model->end = end;
}

/* The nth last batch of a producer, counted from 0, if it is still in the log. */
static const struct entry_of_model *recent_batch(struct model *model, int64_t producer_id, int nth)
{
    for (size_t i = model->batches.count; i-- > 0;) {
        const struct entry_of_model *entry = &model->batches.items[i];
        if (entry->header.producer_id == producer_id && nth-- == 0)
            return entry;
    }
    return NULL;
}

static struct batch make_batch(struct model *model)
{
    struct batch_header like = batch_header_defaults;
    like.producer_id = between(model, -1, PRODUCERS - 1);
    if (like.producer_id >= 0) {
        const struct entry_of_model *last = recent_batch(model, like.producer_id, 0);
        like.producer_epoch = 0;
        like.base_sequence = last ? batch_last_sequence(&last->header) + 1 : 0;
    }
    struct batch_builder builder;
    batch_builder_begin(&builder, &like);
    char value[300];
    memset(value, (int)between(model, 'a', 'z'), sizeof value);
    for (int64_t n = between(model, 1, 4); n > 0; n--)
        batch_builder_append(&builder, sim_wall_ms(model->rig->sim) - between(model, 0, 50),
                             SLICE_NULL, (struct slice){value, (size_t)between(model, 0, 300)});
    return batch_builder_finish(&builder);
}

static void append(struct model *model)
{
    struct rig *rig = model->rig;
    struct batch batch = make_batch(model);
    struct log_appended appended;
    if (sim_chance(rig->sim, 50)) {
        EXPECT(model, !log_append(rig->log, batch, rig->epoch, APPEND_FROM_CLIENT, &appended));
        EXPECT(model, !appended.duplicate && appended.base_offset == model->end);
    } else {
        batch_assign(batch.data, model->end, rig->epoch);
        EXPECT(model, log_replicate(rig->log, batch.owner, batch_bytes(batch), rig->epoch) ==
                          (int64_t)batch.size);
    }
    struct entry_of_model entry = {.bytes = arena_copy(&rig->sim->arena, batch_bytes(batch))};
    batch_peek(entry.bytes, &entry.header);
    VEC_PUSH(&model->batches, entry);
    model->end = entry.header.last_offset + 1;
    blob_unref(batch.owner);
}

static void append_some(struct model *model)
{
    if (sim_chance(model->rig->sim, 15))
        log_begin_epoch(model->rig->log, ++model->rig->epoch);
    for (int64_t n = between(model, 1, 6); n > 0; n--)
        append(model);
    if (sim_chance(model->rig->sim, 70))
        rig_run_for(model->rig, between(model, 0, 5));
}

/* Once a producer's batches may have been deleted, what is remembered depends on snapshots. */
static void check_retries(struct model *model)
{
    for (int64_t producer_id = 0; producer_id < PRODUCERS; producer_id++) {
        for (int nth = 0; nth < 5; nth++) {
            const struct entry_of_model *entry = recent_batch(model, producer_id, nth);
            if (!entry || entry->header.base_offset < offsets(model)->start)
                break;
            struct blob *copy = blob_new(entry->bytes.len);
            memcpy(copy->bytes, entry->bytes.data, copy->size);
            struct log_appended first;
            EXPECT(model,
                   !rig_append(model->rig, (struct batch){copy, copy->bytes, copy->size}, &first));
            EXPECT(model, first.duplicate && first.base_offset == entry->header.base_offset);
        }
    }
}

static void check_read(struct model *model)
{
    struct log_query query = {
        .offset = between(model, offsets(model)->start, offsets(model)->end),
        .limit_offset = between(model, offsets(model)->start, offsets(model)->end),
        .max_bytes = (size_t)between(model, 0, 3000),
        .whole_first_batch = sim_chance(model->rig->sim, 50),
    };
    struct buf got = {0};
    struct log_chunk chunk;
    int err = rig_read(model->rig, query, &got, &chunk);
    struct slice rest = buf_slice(&got);
    bool left_out = false;
    VEC_EACH (entry, &model->batches) {
        if (err || entry->header.last_offset < query.offset || query.offset >= query.limit_offset ||
            entry->header.base_offset >= query.limit_offset)
            continue;
        if (!rest.len) {
            EXPECT(model,
                   got.len || (!query.whole_first_batch && entry->bytes.len > query.max_bytes));
            left_out = true;
            break;
        }
        EXPECT(model, slice_starts_with(rest, entry->bytes));
        rest = slice_skip(rest, entry->bytes.len);
        EXPECT(model, got.len <= query.max_bytes || (query.whole_first_batch && !rest.len));
    }
    if (err)
        EXPECT(model, !alive(model) || (err == -ERANGE && query.offset < offsets(model)->start));
    else
        EXPECT(model, !rest.len && chunk.more == left_out);
    buf_free(&got);
}

static void check_timestamp(struct model *model)
{
    int64_t start = offsets(model)->start;
    int64_t timestamp = sim_wall_ms(model->rig->sim) - between(model, 0, 300);
    struct timestamp_hit hit;
    int err = rig_find_timestamp(model->rig, timestamp, &hit);
    if (!alive(model) || start != offsets(model)->start)
        return;
    int64_t expected = -1;
    VEC_EACH (entry, &model->batches) {
        struct record_reader reader;
        record_reader_open(&reader, entry->bytes, RECORDS_MAX_BYTES);
        for (struct record record; expected < 0 && record_reader_next(&reader, &record);)
            if (record.offset >= start && record.timestamp >= timestamp)
                expected = record.offset;
        record_reader_close(&reader);
    }
    EXPECT(model, !err && hit.offset == expected);
}

static void check_all(struct model *model)
{
    rig_settle(model->rig);
    if (!alive(model))
        return;
    int64_t start = offsets(model)->start;
    EXPECT(model, offsets(model)->end == model->end && start <= model->start_limit);
    check_retries(model);
    struct buf got = {0};
    struct buf expected = {0};
    VEC_EACH (entry, &model->batches) {
        if (entry->header.last_offset < start || start == model->end)
            continue;
        buf_append(&expected, entry->bytes.data, entry->bytes.len);
        /* A crash can take the start offset back to where the epochs are forgotten. */
        int32_t epoch = log_epoch_at(model->rig->log, entry->header.last_offset);
        EXPECT(model, epoch == entry->header.leader_epoch ||
                          (epoch == -1 && entry->header.last_offset < model->start_limit));
    }
    int err = rig_read_from(model->rig, start, &got);
    if (alive(model) && start == offsets(model)->start)
        EXPECT(model, !err && slice_equal(buf_slice(&got), buf_slice(&expected)));
    buf_free(&got);
    buf_free(&expected);
    if (alive(model))
        check_timestamp(model);
}

static void truncate_log(struct model *model)
{
    int64_t offset = between(model, min_i64(offsets(model)->start + 4, model->end), model->end);
    int64_t end = offset;
    VEC_EACH (entry, &model->batches)
        if (entry->header.base_offset < offset && entry->header.last_offset >= offset)
            end = entry->header.base_offset;
    model->durable = min_i64(model->durable, end);
    /* As a follower would, which keeps retention away from what is cut. */
    log_set_high_watermark(model->rig->log, min_i64(end, offsets(model)->high_watermark));
    bool cuts = offset < model->end;
    if (rig_truncate(model->rig, offset) != 0)
        return;
    forget_from(model, end);
    if (cuts)
        model->durable = end;
    EXPECT(model, offsets(model)->next == end);
}

static void start_over(struct model *model)
{
    int64_t offset = between(model, 0, model->end + 50);
    model->durable = 0;
    model->start_limit = max_i64(model->start_limit, offset);
    model->restarting = true;
    if (sim_chance(model->rig->sim, 50)) {
        if (rig_restart_at(model->rig, offset) != 0)
            return;
    } else {
        if (rig_delete(model->rig, model->rig->log) != 0)
            return;
        offset = 0;
        model->rig->log = rig_create(model->rig, "t", 0);
    }
    model->restarting = false;
    model->batches.count = 0;
    model->end = model->durable = model->start_limit = offset;
}

static void commit(struct model *model)
{
    log_set_high_watermark(model->rig->log, between(model, 0, model->end));
    model->start_limit = max_i64(model->start_limit, offsets(model)->high_watermark);
    if (sim_chance(model->rig->sim, 30))
        log_advance_start(model->rig->log, between(model, 0, model->end));
}

static void stop_and_start(struct model *model)
{
    if (rig_stop(model->rig) == 0)
        model->durable = model->end;
    if (!model->rig->disk->off && rig_start(model->rig))
        EXPECT(model, store_was_clean(model->rig->store));
}

static void reopen_after(struct model *model, enum loss loss)
{
    struct rig *rig = model->rig;
    rig_crash(rig, loss);
    /* Recovery itself may be cut short. */
    if (sim_chance(rig->sim, 30)) {
        disk_cut_power_at(rig->disk, between(model, 1, 30));
        rig_start(rig);
        rig_crash(rig, (enum loss)between(model, 0, LOSS_KINDS - 1));
    }
    EXPECT(model, rig_start(rig));
    if (!rig->log) {
        EXPECT(model, model->restarting || model->end == 0);
        rig->log = rig_create(rig, "t", 0);
    }
    bool empty = offsets(model)->start == offsets(model)->end;
    EXPECT(model, offsets(model)->end >= model->durable);
    EXPECT(model, offsets(model)->end <= model->end || (model->restarting && empty));
    forget_from(model, offsets(model)->end);
    /* What a log that has gone empty knows of its producers is open, so these start anew. */
    if (empty || offsets(model)->start > 0) {
        check_all(model);
        EXPECT(model, rig_restart_at(rig, model->end) == 0);
        model->batches.count = 0;
        model->start_limit = model->end;
    }
    model->restarting = false;
    model->durable = model->end;
    check_all(model);
}

static void take_step(struct model *model)
{
    int64_t choice = between(model, 0, 99);
    if (choice < 50)
        append_some(model);
    else if (choice < 65)
        check_read(model);
    else if (choice < 78)
        commit(model);
    else if (choice < 85)
        truncate_log(model);
    else if (choice < 92)
        check_all(model);
    else if (choice < 95)
        rig_run_for(model->rig, 200);
    else if (choice < 98)
        stop_and_start(model);
    else
        start_over(model);
    if (model->rig->log && model->rig->topic.flush_messages == 1 && !model->restarting &&
        alive(model))
        model->durable = max_i64(model->durable, offsets(model)->end);
}

static struct model model_new(uint64_t seed)
{
    struct rig *rig = rig_new(seed, "log.retention.check.interval.ms=50\n"
                                    "log.flush.offset.checkpoint.interval.ms=70\n"
                                    "log.flush.start.offset.checkpoint.interval.ms=90\n"
                                    "replica.high.watermark.checkpoint.interval.ms=110\n"
                                    "log.index.interval.bytes=500\n");
    rig->topic.segment_bytes = SIM_PICK(rig->sim, 1500, 4000, 20000);
    rig->topic.retention_bytes = SIM_PICK(rig->sim, -1, -1, 0, 6000);
    rig->topic.flush_messages = sim_chance(rig->sim, 40) ? 1 : INT64_MAX;
    rig->process->slowest_job_ms = SIM_PICK(rig->sim, 0, 2, 10);
    if (seed % 2)
        process_give_io_threads(rig->process);
    return (struct model){.rig = rig, .seed = seed};
}

static void model_free(struct model *model)
{
    VEC_FREE(&model->batches);
    rig_free(model->rig);
}

UNIT_TEST(a_log_matches_its_model_through_any_history)
{
    uint64_t first = rig_first_seed();
    for (uint64_t seed = first; seed < first + rig_seed_count(); seed++) {
        struct model model = model_new(seed);
        for (int life = 0; life < 5; life++) {
            disk_cut_power_at(model.rig->disk, between(&model, 1, 1500));
            for (int step = 0; step < 60 && alive(&model); step++)
                take_step(&model);
            EXPECT(&model, alive(&model) || model.rig->disk->off);
            reopen_after(&model, (enum loss)between(&model, 0, LOSS_KINDS - 1));
        }
        model_free(&model);
    }
}

/* Rolls, retention, a truncation, a clean stop and a deletion, with the power going at the nth
 * change to the disk. False if there were not that many. */
static bool cut_power_at(uint64_t seed, int64_t nth)
{
    static void (*const steps[])(struct model *) = {
        append_some, append_some, append_some,    append_some, truncate_log, append_some,
        commit,      check_all,   stop_and_start, append_some, start_over,   append_some,
    };
    struct model model = model_new(seed);
    model.rig->topic.segment_bytes = 1500;
    disk_cut_power_at(model.rig->disk, nth);
    for (size_t i = 0; i < COUNT_OF(steps) && alive(&model); i++) {
        steps[i](&model);
        if (alive(&model) && model.rig->topic.flush_messages == 1 && !model.restarting)
            model.durable = max_i64(model.durable, offsets(&model)->end);
    }
    bool was_cut = model.rig->disk->off;
    reopen_after(&model, (enum loss)((seed + (uint64_t)nth) % LOSS_KINDS));
    model_free(&model);
    return was_cut;
}

UNIT_TEST(a_power_cut_at_any_step_loses_nothing_that_was_promised)
{
    uint64_t first = rig_first_seed();
    for (uint64_t seed = first; seed < first + rig_seed_count() / 15; seed++) {
        int64_t nth = 1;
        while (cut_power_at(seed, nth))
            nth++;
        ck_assert_int_gt(nth, 100);
    }
}
