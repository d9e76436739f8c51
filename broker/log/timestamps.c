/* Finds offsets by time. */
#include <errno.h>

#include "log/index.h"
#include "log/internal.h"
#include "wire/readers.h"
#include "wire/record.h"

static const struct timestamp_hit no_hit = {-1, -1, -1};

struct search {
    int64_t asked;
    int64_t timestamp;
    int64_t from_offset;
    struct timestamp_hit hit;
    struct log_call *call;
    log_timestamp_cb *done;
    void *arg;
};

struct search_job {
    struct job job;
    struct search *search;
    uint32_t shape;
    struct segment segment;
    int64_t timestamp;
    int64_t from_offset;
    int64_t end_offset;

    struct timestamp_hit hit;
    bool bad_index;
    bool damaged;
    struct damage damage;
};

/* Goes past the batch of the last time entry before the timestamp, if that batch bears it out. */
static bool skip_by_index(struct search_job *searching, struct scanner *scanner, int64_t timestamp)
{
    struct job *job = &searching->job;
    struct time_entry entry;
    if (!index_find_time(&job->io, job->folder, &searching->segment, timestamp, &entry) ||
        entry.offset >= searching->end_offset)
        return true;
    int64_t position =
        index_find_position(&job->io, job->folder, &searching->segment, entry.offset);
    bool sound = scanner_seek(scanner, position, entry.offset);
    for (struct scanned batch; scanner_next_sound(scanner, &batch);) {
        if (batch.header.last_offset < entry.offset)
            continue;
        if (batch.header.max_timestamp == entry.timestamp)
            return sound;
        break;
    }
    scanner_seek(scanner, 0, searching->segment.base);
    return false;
}

/* Returns whether the search is over. */
static bool search_batch(struct search_job *searching, const struct scanned *batch)
{
    if (batch->header.max_timestamp < searching->timestamp ||
        batch->header.last_offset < searching->from_offset)
        return false;
    struct record_reader reader;
    record_reader_open(&reader, batch->bytes, RECORDS_MAX_BYTES);
    for (struct record record; searching->hit.offset < 0 && record_reader_next(&reader, &record);)
        if (record.timestamp >= searching->timestamp && record.offset >= searching->from_offset)
            searching->hit =
                (struct timestamp_hit){record.offset, record.timestamp, batch->header.leader_epoch};
    record_reader_close(&reader);
    return searching->hit.offset >= 0;
}

static void do_search(struct job *job)
{
    struct search_job *searching = (struct search_job *)job;
    const struct segment *segment = &searching->segment;
    struct scanner scanner;
    scanner_open(&scanner, &job->io, segment_path(&job->io, job->folder, segment->base, ".log"),
                 segment->base, segment->written, searching->end_offset);
    searching->bad_index = !skip_by_index(searching, &scanner, searching->timestamp);
    for (bool over = false; !over;) {
        struct scanned batch;
        if (scanner_next(&scanner, &batch)) {
            over = search_batch(searching, &batch);
        } else if (scanner_at_damage(&scanner)) {
            searching->damage = scanner_skip_damage(&scanner);
            over = searching->damaged = searching->damage.end_offset > searching->from_offset;
        } else {
            over = true;
        }
    }
    scanner_close(&scanner);
}

static void continue_search(struct log *log, struct search *search);

static void finish_search(struct job *job)
{
    struct search_job *searching = (struct search_job *)job;
    struct search *search = searching->search;
    struct log *log = job->log;
    if (!log_is_live(log) || log->shape != searching->shape) {
        log_call_finish(search->call, -EAGAIN);
    } else if (!job_succeeded(job)) {
        log_call_finish(search->call, job->io.err);
    } else if (searching->damaged) {
        log_note_damage(log, searching->damage);
        log_call_finish(search->call, -EBADMSG);
    } else {
        if (searching->bad_index)
            log_note_bad_index(log, searching->segment.base);
        search->hit = searching->hit;
        search->from_offset = searching->end_offset;
        continue_search(log, search);
    }
}

static void continue_search(struct log *log, struct search *search)
{
    size_t count = log->state.segments.count;
    size_t number = log_segment_at(log, search->from_offset);
    while (number < count &&
           (log->state.segments.items[number]->max_timestamp < search->timestamp ||
            !log->state.segments.items[number]->written))
        number++;
    if (search->hit.offset >= 0 || number == count || search->from_offset >= log->offsets.end) {
        log_call_finish(search->call, 0);
        return;
    }
    struct search_job *searching = job_new(sizeof *searching, log->dir, log);
    searching->search = search;
    searching->shape = log->shape;
    searching->segment = segment_outline(log->state.segments.items[number]);
    searching->timestamp = search->timestamp;
    searching->from_offset = search->from_offset;
    searching->end_offset = log_segment_end(log, number);
    searching->hit = no_hit;
    job_submit(&searching->job, LANE_URGENT, do_search, finish_search);
}

static void deliver(void *arg, int err)
{
    struct search *search = arg;
    if (err == -EAGAIN)
        log_find_timestamp(search->call->log, search->asked, search->done, search->arg);
    else
        search->done(search->arg, err, err ? no_hit : search->hit);
    free(search);
}

void log_find_timestamp(struct log *log, int64_t timestamp, log_timestamp_cb *done, void *arg)
{
    struct search *search = NEW(struct search);
    *search = (struct search){
        .asked = timestamp,
        .timestamp = max_i64(timestamp, 0),
        .from_offset = log->offsets.start,
        .hit = no_hit,
        .call = log_call_new(log, deliver, search),
        .done = done,
        .arg = arg,
    };
    if (timestamp == LARGEST_TIMESTAMP)
        for (size_t i = log_segment_at(log, log->offsets.start); i < log->state.segments.count; i++)
            search->timestamp =
                max_i64(search->timestamp, log->state.segments.items[i]->max_timestamp);
    if (log->reshaping)
        list_append(&log->parked_reads, &search->call->link);
    else
        continue_search(log, search);
}

size_t log_offsets_before(const struct log *log, int64_t timestamp, int64_t *offsets, size_t max)
{
    size_t count = 0;
    bool reached = timestamp == LATEST_TIMESTAMP || timestamp >= log->store->os->wall_ms;
    if (reached && log_active(log)->written && max)
        offsets[count++] = log->offsets.end;
    for (size_t i = log->state.segments.count; i-- > 0 && count < max;) {
        const struct segment *segment = log->state.segments.items[i];
        reached |= timestamp == EARLIEST_TIMESTAMP ? i == 0 : segment->modified_ms <= timestamp;
        if (reached && segment->has_file)
            offsets[count++] = max_i64(segment->base, log->offsets.start);
    }
    return count;
}
