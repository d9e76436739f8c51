/* A log directory on a simulated disk, which a broker recovers, reads, cleans, appends to and
 * truncates. Each part is a file: its path below the directory, a NUL, and its contents. */
#include "cluster/session_file.h"
#include "integration-tests/fuzz/fuzz.h"
#include "integration-tests/fuzz/parts.h"
#include "log/layout.h"
#include "log/log_testing.h"
#include "os/file.h"
#include "wire/samples_testing.h"

#define LOG_DIR "/a"
#define SETTINGS                                                                                  \
    "log.cleanup.policy=compact\nlog.cleaner.backoff.ms=100\nlog.cleaner.min.cleanable.ratio=0\n" \
    "log.cleaner.dedupe.buffer.size=65536\nlog.segment.bytes=1000\n"

enum {
    CLEANING_MS = 250,
    MOST_READS = 20,
};

static void write_file(struct rig *rig, struct slice part)
{
    const char *end = memchr(part.data, '\0', part.len);
    if (!end || part.data[0] == '/' || strstr(part.data, "//") || end == part.data ||
        end[-1] == '/')
        return;
    struct os *os = process_enter(rig->process);
    char *path = xprintf(LOG_DIR "/%s", part.data);
    char *slash = strrchr(path, '/');
    *slash = '\0';
    dir_create(os, path);
    *slash = '/';
    int fd = file_open(os, path, FILE_WRITE | FILE_CREATE);
    if (fd >= 0) {
        INVARIANT(file_close(os, fd) == 0);
        rig_write_file(rig, path, slice_skip(part, (size_t)(end + 1 - part.data)));
    }
    free(path);
}

static void read_log(struct rig *rig)
{
    struct buf bytes = {0};
    struct log_chunk chunk = {.more = true, .end_offset = log_offsets(rig->log)->start};
    for (int i = 0, err = 0; i < MOST_READS && chunk.more && !err && rig->log; i++) {
        struct log_query query = {chunk.end_offset, log_offsets(rig->log)->end, .max_bytes = 500,
                                  .whole_first_batch = true, .with_aborted = true};
        err = rig_read(rig, query, &bytes, &chunk);
        free(chunk.aborted);
    }
    buf_free(&bytes);
    struct timestamp_hit hit;
    if (rig->log)
        rig_find_timestamp(rig, sim_wall_ms(rig->sim), &hit);
    if (rig->log)
        rig_find_timestamp(rig, LARGEST_TIMESTAMP, &hit);
}

static void append(struct rig *rig)
{
    struct log_appended appended;
    struct batch_header like = producer_header(7, 0, 0);
    rig->epoch = (int32_t)max_i64(0, log_latest_epoch(rig->log));
    log_epoch_end(rig->log, rig->epoch - 1);
    rig_append(rig, rig_batch(rig, &like, "k", "v"), &appended);
    rig_settle(rig);
}

static void clean(struct rig *rig)
{
    log_set_high_watermark(rig->log, log_offsets(rig->log)->end);
    rig_run_for(rig, CLEANING_MS);
}

static void truncate_half(struct rig *rig)
{
    const struct log_offsets *offsets = log_offsets(rig->log);
    rig_truncate(rig, offsets->start + (offsets->end - offsets->start) / 2);
}

static void run(struct slice input)
{
    static void (*const uses[])(struct rig *) = {read_log, append, clean, read_log, truncate_half};
    struct rig *rig = rig_new(1, SETTINGS);
    rig->sim->aborts_on_failure = true;
    rig_stop(rig);
    disk_wipe(rig->disk);
    INVARIANT(dir_create(process_enter(rig->process), LOG_DIR) == 0);
    for (struct slice part; parts_next(&input, &part);)
        write_file(rig, part);

    session_file_read(process_enter(rig->process), LOG_DIR);
    if (rig_start(rig))
        for (size_t i = 0; i < COUNT_OF(uses) && rig->log; i++)
            uses[i](rig);
    rig_free(rig);
}

static void mend_checksums(const char *path, struct buf *contents)
{
    if (strstr(path, ".log"))
        reseal(contents);
    if (strstr(path, ".snapshot") && contents->len >= SNAPSHOT_AT_COUNT)
        store_i32(contents->data + SNAPSHOT_AT_CRC,
                  (int32_t)crc32c(slice_skip(buf_slice(contents), SNAPSHOT_AT_COUNT)));
}

static void change_file(struct buf *part)
{
    size_t path_bytes = strlen(buf_text(part)) + 1;
    if (path_bytes > part->len || fuzz_one_in(8)) {
        fuzz_mutate_bytes(part);
        return;
    }
    struct buf contents = {0};
    buf_append(&contents, part->data + path_bytes, part->len - path_bytes);
    fuzz_mutate_bytes(&contents);
    if (!fuzz_one_in(4))
        mend_checksums(part->data, &contents);
    part->len = path_bytes;
    buf_append(part, contents.data, contents.len);
    buf_free(&contents);
}

static void mutate(struct buf *input)
{
    parts_mutate(input, change_file);
}

FUZZ_TARGET("log_files", run, .mutate = mutate)
