#include "replica/loader.h"

#include <errno.h>
#include <inttypes.h>

#include "os/file.h"
#include "os/note.h"
#include "replica/partition.h"
#include "replica/waiter.h"
#include "wire/base/plural.h"

enum {
    RETRY_MS = 10000,
    ITEMS_PER_SLICE = 2000, /* About 1 ms of work. */
    BYTES_PER_ITEM = 128,   /* A large record counts as several. */
};

struct loader {
    struct os *os;
    struct loader_options options;
    bool cancelled; /* While a read was out. */
    int64_t started_ms;
    int64_t next_offset; /* Of the first batch that has not been opened. */
    int64_t end_offset;
    int64_t records_read;
    int64_t records_skipped;

    struct waiter waiter;
    bool awaits_commit;
    struct timer patience;
    struct list link;
    struct task turn;
    struct timer retry;

    bool reading;
    struct file_range range;
    struct blob *chunk;
    int read_error;

    struct slice unread; /* The part of chunk that follows the open batch. */
    bool batch_is_open;
    struct record_reader reader;
};

static struct loader *first_in_line(const struct loader *loader)
{
    return LIST_FIRST_ITEM(loader->options.line, struct loader, link);
}

static void join_line(void *arg)
{
    struct loader *loader = arg;
    list_append(loader->options.line, &loader->link);
    if (first_in_line(loader) == loader)
        task_yield(&loader->turn);
}

static void leave_line(struct loader *loader)
{
    bool had_turn = first_in_line(loader) == loader;
    list_remove(&loader->link);
    if (had_turn && first_in_line(loader))
        task_yield(&first_in_line(loader)->turn);
}

static enum records_status close_batch(struct loader *loader)
{
    if (!loader->batch_is_open)
        return RECORDS_OK;
    loader->batch_is_open = false;
    return record_reader_close(&loader->reader);
}

static void drop_chunk(struct loader *loader)
{
    blob_unref(loader->chunk);
    loader->chunk = NULL;
    loader->unread = SLICE_NULL;
}

static void loader_free(struct loader *loader)
{
    close_batch(loader);
    drop_chunk(loader);
    free(loader);
}

/* Serving what was read so far would take clients back to an old state, so nothing is served. */
static void retry_later(struct loader *loader, int err)
{
    note_error(loader->os,
               "cannot read %s-%d at offset %" PRId64 ": %s. Its clients wait, and we try again "
               "in %d s; stopping this broker lets another replica serve them",
               PARTITION_ARGS(loader->options.partition), loader->next_offset,
               err == -EBADMSG ? "the batch is damaged" : os_error_text(err), RETRY_MS / 1000);
    drop_chunk(loader);
    leave_line(loader);
    timer_start(&loader->retry, RETRY_MS);
}

static void read_range(void *arg)
{
    struct loader *loader = arg;
    struct file_range range = loader->range;
    ssize_t len =
        file_read(loader->os, range.file->fd, loader->chunk->bytes, range.len, range.position);
    loader->read_error = len < 0 ? (int)len : (size_t)len < range.len ? -EIO : 0;
}

/* Returns whether the load is still wanted. */
static bool end_read(struct loader *loader)
{
    loader->reading = false;
    if (!loader->cancelled)
        return true;
    loader_free(loader);
    return false;
}

static void on_range_read(void *arg)
{
    struct loader *loader = arg;
    shared_file_unpin(loader->range.file);
    if (!end_read(loader))
        return;

    struct batch_header first;
    loader->unread = (struct slice){loader->chunk->bytes, loader->chunk->size};
    if (loader->read_error)
        retry_later(loader, loader->read_error);
    else if (batch_peek(loader->unread, &first) != BATCH_WHOLE)
        retry_later(loader, -EBADMSG);
    else
        task_yield(&loader->turn);
}

static void on_range_found(void *arg, int err, struct log_chunk found)
{
    struct loader *loader = arg;
    if (!err && found.range.len && !loader->cancelled) {
        loader->range = found.range;
        loader->chunk = blob_new(found.range.len);
        os_submit(loader->os, LANE_URGENT, read_range, on_range_read, loader);
        return;
    }
    if (!err)
        shared_file_unpin(found.range.file);
    if (!end_read(loader))
        return;

    if (err && err != -EAGAIN && err != -ERANGE) {
        retry_later(loader, err);
        return;
    }
    if (!err)
        loader->next_offset = loader->end_offset; /* Compaction left nothing here. */
    task_yield(&loader->turn);
}

static void read_chunk(struct loader *loader)
{
    struct log_query query = {
        .offset = loader->next_offset,
        .limit_offset = loader->end_offset,
        .max_bytes = loader->options.buffer_bytes,
        .whole_first_batch = true,
    };
    loader->reading = true;
    log_read_cold(loader->options.partition->log, query, on_range_found, loader);
}

static void finish(struct loader *loader)
{
    struct loader_options options = loader->options;
    if (loader->records_skipped)
        note_error(loader->os,
                   "skipped %" PRId64 " records of %s-%d that are in no format of Kafka 3.9; check "
                   "the clients that it serves",
                   loader->records_skipped, PARTITION_ARGS(options.partition));
    NOTE_AT(loader->os, loader->records_read ? NOTE_INFO : NOTE_DEBUG,
            "loaded %s-%d in %" PRId64 " ms, from %" PRId64 " record%s",
            PARTITION_ARGS(options.partition), loader->os->now_ms - loader->started_ms,
            loader->records_read, plural((uint64_t)loader->records_read));
    loader_cancel(loader);
    options.on_loaded(options.arg);
}

/* Returns 0, -EAGAIN at the end of the chunk, or -EBADMSG. */
static int open_batch(struct loader *loader)
{
    struct batch_header header;
    if (batch_peek(loader->unread, &header) != BATCH_WHOLE)
        return -EAGAIN; /* If it is malformed, the next chunk will start with it and fail. */
    struct slice batch = {loader->unread.data, header.size};
    if (header.last_offset < loader->next_offset || !batch_crc_ok(batch))
        return -EBADMSG;
    loader->unread = slice_skip(loader->unread, header.size);
    loader->next_offset = header.last_offset + 1;
    loader->batch_is_open = true;
    record_reader_open(&loader->reader, batch, RECORDS_MAX_BYTES);
    return 0;
}

/* As open_batch(), where 0 means that the slice is used up. */
static int replay_slice(struct loader *loader)
{
    const struct loader_options *options = &loader->options;
    for (size_t items = 0; items < ITEMS_PER_SLICE; items++) {
        struct record record;
        if (loader->batch_is_open && record_reader_next(&loader->reader, &record)) {
            loader->records_read++;
            if (!options->on_record(options->arg, &loader->reader.header, &record))
                loader->records_skipped++;
            items += (record.key.len + record.value.len) / BYTES_PER_ITEM;
            continue;
        }
        if (close_batch(loader) != RECORDS_OK)
            loader->records_skipped++;
        int err = open_batch(loader);
        if (err)
            return err;
    }
    return 0;
}

static void take_turn(void *arg)
{
    struct loader *loader = arg;
    int err = replay_slice(loader);
    if (!err) {
        task_yield(&loader->turn);
        return;
    }
    if (err != -EAGAIN) {
        retry_later(loader, err);
        return;
    }
    drop_chunk(loader);
    loader->next_offset = max_i64(loader->next_offset, loader->options.partition->offsets->start);
    if (loader->next_offset < loader->end_offset)
        read_chunk(loader);
    else
        finish(loader);
}

static void start_if_settled(struct waiter *waiter, unsigned events)
{
    struct loader *loader = CONTAINER_OF(waiter, struct loader, waiter);
    if (events & PARTITION_NEW_ROLE) {
        timer_stop(&loader->patience);
        return;
    }
    const struct log_offsets *offsets = waiter->partition->offsets;
    if ((loader->awaits_commit ? offsets->high_watermark : offsets->end) < loader->end_offset)
        return;
    waiter_detach(waiter);
    timer_stop(&loader->patience);
    join_line(loader);
}

static void lose_patience(void *arg)
{
    struct loader *loader = arg;
    loader->awaits_commit = false;
    start_if_settled(&loader->waiter, 0);
}

struct loader *loader_start(const struct loader_options *options)
{
    struct loader *loader = NEW(struct loader);
    loader->os = options->partition->replicas->os;
    loader->options = *options;
    loader->started_ms = loader->os->now_ms;
    loader->end_offset = options->partition->offsets->next;
    task_init(&loader->turn, loader->os, take_turn, loader);
    timer_init(&loader->retry, loader->os, join_line, loader);
    timer_init(&loader->patience, loader->os, lose_patience, loader);
    if (options->commit_patience_ms != INT64_MAX)
        timer_start(&loader->patience, options->commit_patience_ms);

    loader->awaits_commit = true;
    loader->waiter = (struct waiter){.interests = PARTITION_WRITTEN | PARTITION_COMMITTED,
                                     .wake = start_if_settled};
    waiter_attach(&loader->waiter, options->partition);
    start_if_settled(&loader->waiter, 0);
    return loader;
}

void loader_cancel(struct loader *loader)
{
    if (!loader)
        return;
    leave_line(loader);
    waiter_detach(&loader->waiter);
    timer_stop(&loader->patience);
    timer_stop(&loader->retry);
    task_cancel(&loader->turn);
    loader->cancelled = true;
    if (!loader->reading)
        loader_free(loader);
}
