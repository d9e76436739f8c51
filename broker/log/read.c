/* Readers near the end are served from the tail. For the rest, a worker finds the batches and
 * checks them, which also brings them into the page cache. */
#include <errno.h>

#include "log/index.h"
#include "log/internal.h"

static bool is_outside(const struct log *log, int64_t offset)
{
    return offset < log->offsets.start || offset > log->offsets.end;
}

int log_read(struct log *log, struct log_query query, struct log_chunk *chunk)
{
    *chunk = (struct log_chunk){0};
    if (is_outside(log, query.offset))
        return -ERANGE;
    query.limit_offset = min_i64(query.limit_offset, log->offsets.end);
    if (query.offset >= query.limit_offset)
        return 0;
    if (!query.max_bytes && !query.whole_first_batch) {
        chunk->more = true;
        return 0;
    }
    struct segment *segment = log_active(log);
    if (query.offset < segment->base)
        segment = log->state.segments.items[log_segment_at(log, query.offset)];
    struct open_segment *open = segment->open;
    if (!open || open->file.fd < 0 || log->writes_held || log->truncation ||
        !tail_find(&open->tail, segment->base, query, chunk))
        return -EAGAIN;
    if (chunk->range.len) {
        chunk->range.file = &segment_use(log, segment)->file;
        shared_file_pin(chunk->range.file);
        if (query.with_aborted)
            aborts_collect(&log->state.transactions.aborts, query.offset, chunk);
    }
    return 0;
}

struct cold_read {
    struct log_query query;
    struct log_call *call;
    uint32_t generation;
    struct log_chunk chunk;
    log_read_cb *done;
    void *arg;
};

struct read_job {
    struct job job;
    struct cold_read *read;
    uint32_t shape;
    struct log_query query;
    struct segment segment;
    int64_t end_offset;
    int64_t position; /* By the pending index entries, or -1. */

    bool found; /* A batch at or after the offset, even if beyond the limit. */
    struct log_chunk chunk;
    bool bad_index;
    VEC(struct damage) damage;
};

static bool holds(const struct damage *damage, int64_t offset)
{
    return offset >= damage->offset && offset < damage->end_offset;
}

/* The first batch that holds the offset or a later one, unless damage comes first. */
static bool find_first(struct read_job *reading, struct scanner *scanner, struct scanned *batch)
{
    for (;;) {
        while (scanner_next(scanner, batch))
            if (batch->header.last_offset >= reading->query.offset)
                return true;
        if (!scanner_at_damage(scanner))
            return false;
        struct damage damage = scanner_skip_damage(scanner);
        VEC_PUSH(&reading->damage, damage);
        if (damage.end_offset > reading->query.offset)
            return false;
    }
}

static void gather(struct read_job *reading, struct scanner *scanner, struct scanned *batch)
{
    const struct log_query *query = &reading->query;
    struct log_chunk *chunk = &reading->chunk;
    chunk->range.position = batch->position;
    chunk->end_offset = batch->header.last_offset + 1;
    chunk->more = true;
    do {
        const struct batch_header *header = &batch->header;
        if (header->base_offset >= query->limit_offset) {
            chunk->more = false;
        } else if (chunk->range.len + header->size <= query->max_bytes ||
                   (!chunk->range.len && query->whole_first_batch)) {
            chunk->range.len += header->size;
            chunk->end_offset = header->last_offset + 1;
            chunk->more = header->last_offset + 1 < query->limit_offset;
        } else {
            if (!chunk->range.len && query->partial_first_batch)
                chunk->range.len = query->max_bytes;
            return;
        }
    } while (chunk->more && chunk->range.len < query->max_bytes && scanner_next(scanner, batch));
}

static void do_read(struct job *job)
{
    struct read_job *reading = (struct read_job *)job;
    struct io *io = &job->io;
    const struct segment *segment = &reading->segment;
    int64_t offset = reading->query.offset;
    if (reading->position < 0)
        reading->position = index_find_position(io, job->folder, segment, offset);

    struct scanner scanner;
    scanner_open(&scanner, io, segment_path(io, job->folder, segment->base, ".log"), segment->base,
                 segment->written, reading->end_offset);
    scanner.read_ahead = min_size(scanner.read_ahead, max_size(reading->query.max_bytes, 8192));
    bool misled = !scanner_seek(&scanner, reading->position, offset);
    struct scanned batch;
    reading->found = find_first(reading, &scanner, &batch);
    reading->bad_index = misled && !reading->damage.count;
    if (reading->found)
        gather(reading, &scanner, &batch);
    scanner_close(&scanner);
}

static void start_read(struct log *log, struct cold_read *read);

static int hand_over(struct read_job *reading)
{
    struct log *log = reading->job.log;
    struct cold_read *read = reading->read;
    read->chunk = reading->chunk;
    if (!read->chunk.range.len)
        return 0;
    struct segment *segment = log->state.segments.items[log_segment_at(log, reading->segment.base)];
    int err = segment_open(log, segment);
    if (err)
        return err;
    read->chunk.range.file = &segment->open->file;
    shared_file_pin(read->chunk.range.file);
    if (read->query.with_aborted)
        aborts_collect(&log->state.transactions.aborts, read->query.offset, &read->chunk);
    return 0;
}

static void finish_read(struct job *job)
{
    struct read_job *reading = (struct read_job *)job;
    struct cold_read *read = reading->read;
    struct log *log = job->log;
    if (!log_is_live(log) || log->shape != reading->shape) {
        log_call_finish(read->call, -EAGAIN);
    } else if (!job_succeeded(job)) {
        log_call_finish(read->call, job->io.err);
    } else {
        VEC_EACH (damage, &reading->damage)
            log_note_damage(log, *damage);
        if (reading->bad_index)
            log_note_bad_index(log, reading->segment.base);
        size_t count = reading->damage.count;
        if (reading->found) {
            log_call_finish(read->call, hand_over(reading));
        } else if (count && reading->damage.items[count - 1].end_offset > read->query.offset) {
            log_call_finish(read->call, -EBADMSG);
        } else {
            read->query.offset = reading->end_offset; /* Compaction has emptied the rest. */
            start_read(log, read);
        }
    }
    VEC_FREE(&reading->damage);
}

static void start_read(struct log *log, struct cold_read *read)
{
    int64_t offset = read->query.offset;
    if (log->reshaping || log->truncation) {
        list_append(&log->parked_reads, &read->call->link);
        return;
    }
    int err = is_outside(log, offset) ? -ERANGE : 0;
    VEC_EACH (damage, &log->state.damage)
        if (!err && holds(damage, offset))
            err = -EBADMSG;
    if (err || offset >= read->query.limit_offset) {
        log_call_finish(read->call, err);
        return;
    }
    size_t number = log_segment_at(log, offset);
    const struct segment *segment = log->state.segments.items[number];
    struct read_job *reading = job_new(sizeof *reading, log->dir, log);
    reading->read = read;
    reading->shape = log->shape;
    reading->query = read->query;
    reading->segment = segment_outline(segment);
    reading->end_offset = log_segment_end(log, number);
    reading->position = index_find_pending_position(segment, offset);
    job_submit(&reading->job, LANE_URGENT, do_read, finish_read);
}

static void deliver(void *arg, int err)
{
    struct cold_read *read = arg;
    if (!err && read->generation != read->call->log->generation)
        err = -EAGAIN;
    if (err) {
        shared_file_unpin(read->chunk.range.file);
        free(read->chunk.aborted);
        read->chunk = (struct log_chunk){0};
    }
    read->done(read->arg, err, read->chunk);
    free(read);
}

void log_read_cold(struct log *log, struct log_query query, log_read_cb *done, void *arg)
{
    struct cold_read *read = NEW(struct cold_read);
    query.limit_offset = min_i64(query.limit_offset, log->offsets.end);
    *read = (struct cold_read){
        .query = query,
        .call = log_call_new(log, deliver, read),
        .generation = log->generation,
        .done = done,
        .arg = arg,
    };
    start_read(log, read);
}
