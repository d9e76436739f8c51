#include "group/load.h"

#include <errno.h>
#include <inttypes.h>

#include "group/replay.h"
#include "os/file.h"
#include "os/note.h"
#include "replica/commit.h"

enum {
    RETRY_MS = 10000,
    BYTES_PER_ITEM = 128, /* A large record counts as several against a slice. */
};

struct load {
    struct os *os;
    struct shard *shard; /* NULL once cancelled, while a read is still out. */
    void (*loaded)(struct shard *shard);
    int64_t started_ms;
    int64_t next_offset; /* Of the first batch that has not been opened. */
    int64_t end_offset;
    struct list link;
    struct commit_wait wait;
    struct task task;
    struct timer retry;

    bool reading;
    struct file_range range;
    struct blob *chunk;
    int read_error;

    struct slice unread; /* The part of chunk that follows the open batch. */
    bool batch_is_open;
    struct record_reader reader;
    struct replay replay;
};

static struct load *first_in_line(const struct groups *groups)
{
    return LIST_FIRST_ITEM(&groups->loads, struct load, link);
}

static void join_line(struct load *load)
{
    struct groups *groups = load->shard->owner;
    list_append(&groups->loads, &load->link);
    if (first_in_line(groups) == load)
        task_yield(&load->task);
}

static void leave_line(struct load *load)
{
    struct groups *groups = load->shard->owner;
    bool had_turn = first_in_line(groups) == load;
    list_remove(&load->link);
    if (had_turn && first_in_line(groups))
        task_yield(&first_in_line(groups)->task);
}

static enum records_status close_batch(struct load *load)
{
    if (!load->batch_is_open)
        return RECORDS_OK;
    load->batch_is_open = false;
    return record_reader_close(&load->reader);
}

static void drop_chunk(struct load *load)
{
    blob_unref(load->chunk);
    load->chunk = NULL;
    load->unread = SLICE_NULL;
}

static void load_free(struct load *load)
{
    close_batch(load);
    drop_chunk(load);
    replay_end(&load->replay);
    free(load);
}

/* Serving what was read so far would take consumers back to old offsets, so nothing is served. */
static void retry_later(struct load *load, int err)
{
    note_error(load->os,
               "Cannot read __consumer_offsets-%d at offset %" PRId64 ": %s. Its groups wait, and "
               "we try again in %d s; stopping this broker lets another replica serve them",
               load->shard->index, load->next_offset,
               err == -EBADMSG ? "the batch is damaged" : os_error_text(err), RETRY_MS / 1000);
    drop_chunk(load);
    leave_line(load);
    timer_start(&load->retry, RETRY_MS);
}

static void read_range(void *arg)
{
    struct load *load = arg;
    struct file_range range = load->range;
    ssize_t len =
        file_read(load->os, range.file->fd, load->chunk->bytes, range.len, range.position);
    load->read_error = len < 0 ? (int)len : (size_t)len < range.len ? -EIO : 0;
}

/* Returns whether the load is still wanted. */
static bool end_read(struct load *load)
{
    load->reading = false;
    if (load->shard)
        return true;
    load_free(load);
    return false;
}

static void on_range_read(void *arg)
{
    struct load *load = arg;
    shared_file_unpin(load->range.file);
    if (!end_read(load))
        return;

    struct batch_header first;
    load->unread = (struct slice){load->chunk->bytes, load->chunk->size};
    if (load->read_error)
        retry_later(load, load->read_error);
    else if (batch_peek(load->unread, &first) != BATCH_WHOLE)
        retry_later(load, -EBADMSG);
    else
        task_yield(&load->task);
}

static void on_range_found(void *arg, int err, struct log_chunk found)
{
    struct load *load = arg;
    if (!err && found.range.len && load->shard) {
        load->range = found.range;
        load->chunk = blob_new(found.range.len);
        os_submit(load->os, LANE_URGENT, read_range, on_range_read, load);
        return;
    }
    if (!err)
        shared_file_unpin(found.range.file);
    if (!end_read(load))
        return;

    if (err && err != -EAGAIN && err != -ERANGE) {
        retry_later(load, err);
        return;
    }
    if (!err)
        load->next_offset = load->end_offset; /* Compaction left nothing here. */
    task_yield(&load->task);
}

static void read_chunk(struct load *load)
{
    struct shard *shard = load->shard;
    struct log_query query = {
        .offset = load->next_offset,
        .limit_offset = load->end_offset,
        .max_bytes = (size_t)shard->owner->config->offsets_load_buffer_size,
        .whole_first_batch = true,
    };
    load->reading = true;
    log_read_cold(shard->log, query, on_range_found, load);
}

static void finish(struct load *load)
{
    struct shard *shard = load->shard;
    if (load->replay.unreadable)
        note_error(load->os,
                   "Skipped %" PRId64 " records of __consumer_offsets-%d that are in no format of "
                   "Kafka 3.9; check the offsets of its groups",
                   load->replay.unreadable, shard->index);
    NOTE_AT(load->os, shard->groups_by_id.count ? NOTE_INFO : NOTE_DEBUG,
            "Loaded __consumer_offsets-%d in %" PRId64 " ms; groups: %u", shard->index,
            load->os->now_ms - load->started_ms, shard->groups_by_id.count);

    void (*loaded)(struct shard *) = load->loaded;
    load_cancel(shard);
    loaded(shard);
}

/* Returns 0, -EAGAIN at the end of the chunk, or -EBADMSG. */
static int open_batch(struct load *load)
{
    struct batch_header header;
    if (batch_peek(load->unread, &header) != BATCH_WHOLE)
        return -EAGAIN; /* If it is malformed, the next chunk will start with it and fail. */
    struct slice batch = {load->unread.data, header.size};
    if (header.last_offset < load->next_offset || !batch_crc_ok(batch))
        return -EBADMSG;
    load->unread = slice_skip(load->unread, header.size);
    load->next_offset = header.last_offset + 1;
    load->batch_is_open = true;
    record_reader_open(&load->reader, batch, RECORDS_MAX_BYTES);
    return 0;
}

/* As open_batch(), where 0 means that the slice is used up. */
static int replay_slice(struct load *load)
{
    for (size_t items = 0; items < ITEMS_PER_SLICE; items++) {
        struct record record;
        if (load->batch_is_open && record_reader_next(&load->reader, &record)) {
            replay_record(&load->replay, &load->reader.header, &record);
            items += (record.key.len + record.value.len) / BYTES_PER_ITEM;
            continue;
        }
        if (close_batch(load) != RECORDS_OK)
            load->replay.unreadable++;
        int err = open_batch(load);
        if (err)
            return err;
    }
    return 0;
}

static void take_turn(void *arg)
{
    struct load *load = arg;
    int err = replay_slice(load);
    if (!err) {
        task_yield(&load->task);
        return;
    }
    if (err != -EAGAIN) {
        retry_later(load, err);
        return;
    }
    drop_chunk(load);
    load->next_offset = max_i64(load->next_offset, log_offsets(load->shard->log)->start);
    if (load->next_offset < load->end_offset)
        read_chunk(load);
    else
        finish(load);
}

/* Whatever the outcome, the log is served as it is, as in Kafka; it only has to be written. */
static void on_settled(struct commit_wait *wait, UNUSED enum kafka_error error)
{
    struct load *load = CONTAINER_OF(wait, struct load, wait);
    timer_start(&load->retry, 0);
}

static void on_retry(void *arg)
{
    struct load *load = arg;
    struct shard *shard = load->shard;
    if (log_offsets(shard->log)->end >= load->end_offset)
        join_line(load);
    else
        commit_wait_start(&load->wait, shard->partition, load->end_offset, ACKS_LEADER, RETRY_MS,
                          on_settled);
}

void load_start(struct shard *shard, void (*loaded)(struct shard *shard))
{
    const struct groups *groups = shard->owner;
    const struct log_offsets *offsets = log_offsets(shard->log);
    struct load *load = NEW(struct load);
    shard->load = load;
    load->os = groups->os;
    load->shard = load->replay.shard = shard;
    load->loaded = loaded;
    load->started_ms = groups->os->now_ms;
    load->end_offset = offsets->next;
    task_init(&load->task, load->os, take_turn, load);
    timer_init(&load->retry, load->os, on_retry, load);

    /* The last leader's tail is replicated first, lest a client see an offset that the next
     * failover takes back. */
    if (offsets->high_watermark < load->end_offset)
        commit_wait_start(&load->wait, shard->partition, load->end_offset, ACKS_ALL,
                          groups->config->offsets_commit_timeout_ms, on_settled);
    else
        join_line(load);
}

void load_cancel(struct shard *shard)
{
    struct load *load = shard->load;
    if (!load)
        return;
    leave_line(load);
    commit_wait_cancel(&load->wait);
    task_cancel(&load->task);
    timer_stop(&load->retry);
    shard->load = NULL;
    load->shard = NULL;
    if (!load->reading)
        load_free(load);
}
