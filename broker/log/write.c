/* Writes the queue of batches that append.c has reserved. One write is under way at a time. */
#include "log/internal.h"
#include "os/offload.h"

enum {
    /* Dirty pages that pile up make the kernel stall write(). */
    WRITEBACK_BYTES = 16 << 20
};

/* All that was queued for one segment when the write began. */
struct stretch {
    struct segment *segment;
    size_t count;
    size_t bytes;
};

/* The queue keeps the bytes alive meanwhile. */
struct log_write {
    struct offload offload;
    struct log *log;
    struct stretch stretch;
    struct shared_file *file;
    int64_t position;
    int err;
    struct iovec parts[];
};

static void dequeue(struct log *log, size_t count)
{
    for (size_t i = 0; i < count; i++)
        blob_unref(log->queue.items[i].owner);
    VEC_REMOVE(&log->queue, 0, count);
}

void log_drop_queue(struct log *log)
{
    dequeue(log, log->queue.count);
    VEC_FREE(&log->queue);
}

/* Offsets that were given out cannot be taken back, so the queue waits if that can help. */
static void write_failed(struct log *log, const struct segment *segment, int err)
{
    char *failure = xprintf("cannot write %s/%s-%d/" SEGMENT_NAME ".log: %s", log->dir->path,
                            log->topic, log->partition, segment->base, os_error_text(err));
    log->stalled = true;
    if (io_error_is_transient(err)) {
        dir_complain(log->dir, err, failure);
        log_retry_later(log);
    } else {
        dir_fail(log->dir, failure);
    }
    free(failure);
}

/* The oldest that has queued batches, or lacks its file; NULL if there is none. */
static struct segment *next_to_write(const struct log *log)
{
    size_t number = log->state.segments.count - 1;
    struct segment *const *segments = log->state.segments.items;
    while (number && !segments[number]->has_file &&
           (!segments[number - 1]->has_file ||
            segments[number - 1]->written < segments[number - 1]->size))
        number--;
    struct segment *segment = segments[number];
    return !segment->has_file || segment->written < segment->size ? segment : NULL;
}

/* Leaves its bytes in the store's parts. */
static struct stretch gather(struct log *log, struct segment *segment)
{
    struct stretch stretch = {.segment = segment};
    log->store->parts.count = 0;
    VEC_EACH (write, &log->queue) {
        if (write->segment != segment)
            break;
        VEC_PUSH(&log->store->parts, write->bytes);
        stretch.count++;
        stretch.bytes += write->bytes.iov_len;
    }
    return stretch;
}

static void conclude(struct log *log, struct stretch stretch, int err)
{
    if (err) {
        write_failed(log, stretch.segment, err);
        return;
    }
    stretch.segment->written += (int64_t)stretch.bytes;
    stretch.segment->modified_ms = log->store->os->wall_ms;
    log->written_offset = log->queue.items[stretch.count - 1].end_offset;
    log->written_bytes += (int64_t)stretch.bytes;
    if (log->written_bytes - log->written_back_bytes >= WRITEBACK_BYTES)
        log->chores_wanted |= 1 << CHORE_SAVE;
    dequeue(log, stretch.count);
}

static void write_parts(void *arg, UNUSED size_t thread)
{
    struct log_write *write = arg;
    write->err = file_write(write->offload.os, write->file->fd, write->parts, write->stretch.count,
                            write->position);
}

static void parts_written(void *arg)
{
    struct log_write *write = arg;
    struct log *log = write->log;
    log->writing = NULL;
    conclude(log, write->stretch, write->err);
    shared_file_unpin(write->file);
    free(write);
    task_defer(&log->task);
}

static void hand_over(struct log *log, struct stretch stretch)
{
    size_t parts_bytes = stretch.count * sizeof(struct iovec);
    struct log_write *write = log->writing = xmalloc(sizeof *write + parts_bytes);
    *write = (struct log_write){
        .offload = {.os = log->store->os, .work = write_parts, .done = parts_written, .arg = write},
        .log = log,
        .stretch = stretch,
        .file = &stretch.segment->open->file,
        .position = stretch.segment->written};
    memcpy(write->parts, log->store->parts.items, parts_bytes);
    shared_file_pin(write->file);
    offload_start(&write->offload);
}

static void write_to(struct log *log, struct segment *segment, bool may_hand_over)
{
    struct store *store = log->store;
    int err = segment_open(log, segment);
    struct stretch stretch = gather(log, segment);
    if (err)
        write_failed(log, segment, err);
    else if (stretch.count && may_hand_over && offload_call_pays(store->os, stretch.bytes))
        hand_over(log, stretch);
    else if (stretch.count)
        conclude(log, stretch,
                 file_write(store->os, segment->open->file.fd, store->parts.items, stretch.count,
                            segment->written));
}

static void write_queue(struct log *log, bool may_hand_over)
{
    for (struct segment *segment;
         !log->stalled && !log->writes_held && !log->writing && (segment = next_to_write(log));)
        write_to(log, segment, may_hand_over);
}

void log_start_writing(struct log *log)
{
    write_queue(log, true);
}

void log_finish_writing(struct log *log)
{
    if (log->writing)
        offload_finish(&log->writing->offload);
}

void log_write_queue(struct log *log)
{
    log_finish_writing(log);
    write_queue(log, false);
}
