#include "log/log_testing.h"

#include <errno.h>
#include <inttypes.h>

#include "os/file.h"
#include "wire/marker.h"

static struct os *enter(struct rig *rig)
{
    return process_enter(rig->process);
}

void outcome_set(void *outcome, int err)
{
    ck_assert(!((struct outcome *)outcome)->known);
    *(struct outcome *)outcome = (struct outcome){true, err};
}

int rig_await(struct rig *rig, struct outcome *outcome)
{
    INVARIANT(!outcome->known);
    enter(rig);
    SIM_AWAIT(rig->sim, RIG_PATIENCE_MS, outcome->known);
    enter(rig);
    return outcome->err;
}

void rig_settle(struct rig *rig)
{
    struct os *os = enter(rig);
    SIM_AWAIT(rig->sim, RIG_PATIENCE_MS, !os->jobs_running && list_empty(&os->tasks));
    enter(rig);
}

void rig_run_for(struct rig *rig, int64_t duration_ms)
{
    enter(rig);
    sim_run_for(rig->sim, duration_ms);
    enter(rig);
}

static void on_log_lost(void *arg, struct log *log)
{
    struct rig *rig = arg;
    rig->logs_lost++;
    if (log == rig->log)
        rig->log = NULL;
}

static void on_dir_failed(void *arg, UNUSED const char *path, UNUSED size_t dirs_left)
{
    ((struct rig *)arg)->dirs_failed++;
}

struct start {
    struct rig *rig;
    struct outcome outcome;
    struct log *log;
};

static void on_loaded(void *arg, const struct problem *problem)
{
    struct start *start = arg;
    if (problem)
        start->rig->problem = *problem;
    outcome_set(&start->outcome, problem ? -EIO : 0);
}

bool rig_start(struct rig *rig)
{
    rig->store =
        store_open(enter(rig), rig->config,
                   (struct store_observer){on_log_lost, on_dir_failed, rig}, &rig->problem);
    if (!rig->store)
        return false;
    struct start start = {.rig = rig};
    store_load(rig->store, 1, "cluster", on_loaded, &start);
    if (rig_await(rig, &start.outcome)) {
        rig_stop(rig);
        return false;
    }
    size_t cursor = 0;
    for (struct log *log; (log = store_next(rig->store, &cursor));)
        log_configure(log, &rig->topic);
    rig->log = store_find(rig->store, SLICE("t"), 0);
    return true;
}

int rig_stop(struct rig *rig)
{
    struct outcome closed = {0};
    if (!rig->store)
        return 0;
    store_close(rig->store, true, outcome_set, &closed);
    rig_await(rig, &closed);
    rig_settle(rig);
    store_free(rig->store);
    rig->store = NULL;
    rig->log = NULL;
    return closed.err;
}

void rig_crash(struct rig *rig, enum loss loss)
{
    rig->disk->off = true;
    rig_stop(rig);
    disk_restart(rig->disk, loss);
}

void rig_restart(struct rig *rig)
{
    INVARIANT(rig_stop(rig) == 0);
    INVARIANT(rig_start(rig));
}

struct rig *rig_new(uint64_t seed, const char *settings)
{
    struct rig *rig = NEW(struct rig);
    rig->sim = sim_new(seed);
    struct host *host = sim_add_host(rig->sim, "broker");
    rig->disk = host->disk;
    rig->process = process_start(host);
    struct config_input input = {
        .file_name = "rig",
        .text =
            arena_printf(&rig->sim->arena, "zookeeper.connect=zk:2181\nlog.dirs=/a\n%s", settings),
    };
    rig->config = config_load(&input, &rig->problem);
    ck_assert_msg(rig->config, "%s", rig->problem.text);
    rig->topic = rig->config->topic_defaults;
    ck_assert_msg(rig_start(rig), "%s", rig->problem.text);
    rig->log = rig_create(rig, "t", 0);
    ck_assert_ptr_nonnull(rig->log);
    return rig;
}

void rig_free(struct rig *rig)
{
    rig_stop(rig);
    VEC_EACH (file, &rig->process->files)
        INVARIANT(!*file);
    process_exit(rig->process);
    config_free(rig->config);
    sim_free(rig->sim);
    free(rig);
}

static void on_created(void *arg, int err, struct log *log)
{
    struct start *start = arg;
    start->log = log;
    if (log)
        log_configure(log, &start->rig->topic);
    outcome_set(&start->outcome, err);
}

struct log *rig_create(struct rig *rig, const char *topic, int32_t partition)
{
    struct start start = {.rig = rig};
    store_create(rig->store, slice_from(topic), partition, os_random_uuid(enter(rig)), on_created,
                 &start);
    rig_await(rig, &start.outcome);
    return store_find(rig->store, slice_from(topic), partition);
}

int rig_delete(struct rig *rig, struct log *log)
{
    struct outcome outcome = {0};
    if (log == rig->log)
        rig->log = NULL;
    store_delete(rig->store, log, outcome_set, &outcome);
    return rig_await(rig, &outcome);
}

int rig_truncate(struct rig *rig, int64_t offset)
{
    struct outcome outcome = {0};
    log_truncate(rig->log, offset, outcome_set, &outcome);
    return rig_await(rig, &outcome);
}

int rig_restart_at(struct rig *rig, int64_t offset)
{
    struct outcome outcome = {0};
    log_restart_at(rig->log, offset, outcome_set, &outcome);
    return rig_await(rig, &outcome);
}

enum kafka_error rig_append(struct rig *rig, struct batch batch, struct log_appended *appended)
{
    enter(rig);
    enum kafka_error error = log_append(rig->log, batch, rig->epoch, APPEND_FROM_CLIENT, appended);
    blob_unref(batch.owner);
    return error;
}

static uint64_t from_environment(const char *name, uint64_t otherwise)
{
    int64_t value;
    return slice_to_i64(slice_from(getenv(name)), &value) ? (uint64_t)value : otherwise;
}

uint64_t rig_seed_count(void)
{
    return from_environment("LOG_SEEDS", 60);
}

uint64_t rig_first_seed(void)
{
    return from_environment("LOG_FIRST_SEED", 0);
}

struct batch_header producer_header(int64_t producer_id, int16_t epoch, int32_t sequence)
{
    struct batch_header header = batch_header_defaults;
    header.producer_id = producer_id;
    header.producer_epoch = epoch;
    header.base_sequence = sequence;
    return header;
}

struct batch rig_batch(struct rig *rig, const struct batch_header *like, const char *key,
                       const char *value)
{
    struct batch_builder builder;
    batch_builder_begin(&builder, like);
    batch_builder_append(&builder, enter(rig)->wall_ms, slice_from(key), slice_from(value));
    return batch_builder_finish(&builder);
}

void rig_put(struct rig *rig, const char *key, const char *value)
{
    struct log_appended appended;
    INVARIANT(rig_append(rig, rig_batch(rig, NULL, key, value), &appended) == KAFKA_NONE);
    SIM_AWAIT(rig->sim, RIG_PATIENCE_MS, log_offsets(rig->log)->end >= appended.end_offset);
    log_set_high_watermark(rig->log, appended.end_offset);
}

void rig_fill(struct rig *rig, int count)
{
    for (int i = 0; i < count; i++) {
        char value[101];
        snprintf(value, sizeof value, "%0100" PRId64, log_offsets(rig->log)->next);
        rig_put(rig, NULL, value);
        rig_run_for(rig, 1);
    }
    rig_settle(rig);
}

struct cold {
    struct outcome outcome;
    struct log_chunk chunk;
    struct timestamp_hit hit;
};

static void on_read(void *arg, int err, struct log_chunk chunk)
{
    struct cold *cold = arg;
    cold->chunk = chunk;
    outcome_set(&cold->outcome, err);
}

int rig_read(struct rig *rig, struct log_query query, struct buf *bytes, struct log_chunk *chunk)
{
    struct cold cold = {0};
    int err = log_read(rig->log, query, &cold.chunk);
    while (err == -EAGAIN) {
        cold = (struct cold){0};
        log_read_cold(rig->log, query, on_read, &cold);
        err = rig_await(rig, &cold.outcome);
    }
    struct file_range range = cold.chunk.range;
    if (range.len && file_read(enter(rig), range.file->fd, buf_extend(bytes, range.len), range.len,
                               range.position) != (ssize_t)range.len)
        err = -EIO;
    shared_file_unpin(range.file);
    *chunk = cold.chunk;
    return err;
}

int rig_read_from(struct rig *rig, int64_t offset, struct buf *bytes)
{
    struct log_query query = {
        .limit_offset = log_offsets(rig->log)->end, .max_bytes = 3000, .whole_first_batch = true};
    int err = 0;
    for (struct log_chunk chunk = {.more = true, .end_offset = offset}; chunk.more && !err;) {
        query.offset = chunk.end_offset;
        err = rig_read(rig, query, bytes, &chunk);
    }
    return err;
}

/* As a client tells: from an aborted transaction's first offset to the next abort marker. */
static bool is_hidden(struct log_chunk *chunk, const struct batch_header *header,
                      struct slice batch)
{
    struct marker marker;
    bool aborts = header->control && marker_read(batch, &marker) && !marker.commits;
    bool hidden = header->control;
    for (size_t i = 0; i < chunk->aborted_count; i++) {
        struct aborted_txn *aborted = &chunk->aborted[i];
        if (aborted->producer_id != header->producer_id ||
            aborted->first_offset > header->last_offset)
            continue;
        hidden |= header->transactional;
        if (aborts)
            aborted->first_offset = INT64_MAX;
    }
    return hidden;
}

static void describe_records(struct buf *text, struct slice bytes, struct log_chunk *chunk)
{
    for (struct record_reader reader; bytes.len; bytes = slice_skip(bytes, reader.header.size)) {
        record_reader_open(&reader, bytes, RECORDS_MAX_BYTES);
        bool hidden = is_hidden(chunk, &reader.header, bytes);
        for (struct record record; !hidden && record_reader_next(&reader, &record);)
            buf_printf(text, "%s%" PRId64 ":%.*s=%.*s%s", text->len ? " " : "", record.offset,
                       SLICE_ARGS(record.key), SLICE_ARGS(record.value),
                       record.value.data ? "" : "-");
        INVARIANT(record_reader_close(&reader) == RECORDS_OK);
    }
}

static const char *describe_log(struct rig *rig, bool committed)
{
    const struct log_offsets *offsets = log_offsets(rig->log);
    struct log_query query = {
        .limit_offset = committed ? offsets->last_stable : offsets->end,
        .max_bytes = 400,
        .whole_first_batch = true,
        .with_aborted = committed,
    };
    struct buf bytes = {0};
    struct buf text = {0};
    for (struct log_chunk chunk = {.more = true, .end_offset = offsets->start}; chunk.more;
         bytes.len = 0) {
        query.offset = chunk.end_offset;
        INVARIANT(rig_read(rig, query, &bytes, &chunk) == 0);
        describe_records(&text, buf_slice(&bytes), &chunk);
        free(chunk.aborted);
    }
    const char *kept = arena_copy(&rig->sim->arena, buf_slice(&text)).data;
    buf_free(&bytes);
    buf_free(&text);
    return kept;
}

const char *rig_records(struct rig *rig)
{
    return describe_log(rig, false);
}

const char *rig_committed_records(struct rig *rig)
{
    return describe_log(rig, true);
}

static void on_hit(void *arg, int err, struct timestamp_hit hit)
{
    struct cold *cold = arg;
    cold->hit = hit;
    outcome_set(&cold->outcome, err);
}

int rig_find_timestamp(struct rig *rig, int64_t timestamp, struct timestamp_hit *hit)
{
    struct cold cold = {0};
    log_find_timestamp(rig->log, timestamp, on_hit, &cold);
    rig_await(rig, &cold.outcome);
    *hit = cold.hit;
    return cold.outcome.err;
}

struct inode *rig_file(struct rig *rig, int64_t offset, const char *suffix)
{
    return disk_find(
        rig->disk, arena_printf(&rig->sim->arena, "/a/t-0/%020" PRId64 "%s", offset, suffix).data);
}

int rig_count_files(struct rig *rig, const char *folder, const char *suffix)
{
    struct inode *dir = disk_find(rig->disk, folder);
    INVARIANT(dir);
    int count = 0;
    VEC_EACH (entry, &dir->entries) {
        size_t len = strlen(entry->name);
        count += len >= strlen(suffix) && strcmp(entry->name + len - strlen(suffix), suffix) == 0;
    }
    return count;
}

const char *rig_text(struct rig *rig, const char *path)
{
    struct inode *file = disk_find(rig->disk, path);
    ck_assert_msg(file, "%s is missing", path);
    char *text = arena_alloc(&rig->sim->arena, (size_t)file->contents.size + 1, 1);
    contents_peek(&file->contents, text, (size_t)file->contents.size, 0);
    return text;
}

void rig_write_file(struct rig *rig, const char *path, struct slice bytes)
{
    struct os *os = enter(rig);
    int fd = file_open(os, path, FILE_WRITE | FILE_CREATE | FILE_TRUNCATE);
    struct iovec part = {(void *)bytes.data, bytes.len};
    INVARIANT(fd >= 0 && file_write(os, fd, &part, 1, 0) == 0 && file_close(os, fd) == 0);
}

void flip_byte(struct inode *file, int64_t position)
{
    char byte;
    contents_peek(&file->contents, &byte, 1, position);
    byte = (char)~byte;
    contents_write(&file->contents, &byte, 1, position);
    contents_sync(&file->contents);
}
