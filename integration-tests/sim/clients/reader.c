#include "integration-tests/sim/clients/reader.h"

#include <inttypes.h>

#include "wire/readers.h"

enum {
    FETCH_WAIT_MS = 500
};

static void out_of_range(struct reader *reader)
{
    const struct ledger *ledger = reader->target->ledger;
    if (reader->position >= ledger->highest_start)
        ledger_report_loss(ledger,
                           "%s had read up to %" PRId64 ", which broker%d calls out of range",
                           reader->line.name, reader->position, reader->line.broker_id);
    reader->position = ledger->highest_start;
}

/* As a consumer decides: a listed transaction lasts from its first offset to its producer's next
 * marker. */
static bool is_listed_as_aborted(const struct ledger *ledger,
                                 const struct fetch_response_partition *partition,
                                 const struct batch_header *header)
{
    int64_t began = header->base_offset;
    while (began > 0 && !(ledger->records.items[began - 1].marker &&
                          ledger->records.items[began - 1].producer_id == header->producer_id))
        began--;
    WIRE_EACH (aborted, partition, aborted_transactions)
        if (aborted->producer_id == header->producer_id && aborted->first_offset >= began &&
            aborted->first_offset <= header->base_offset)
            return true;
    return false;
}

static void check_isolation(const struct reader *reader,
                            const struct fetch_response_partition *partition,
                            const struct batch_header *header)
{
    struct ledger *ledger = reader->target->ledger;
    bool skipped = is_listed_as_aborted(ledger, partition, header);
    ledger->cluster->tallies[TALLY_ABORTED_SKIPPED] += skipped;
    ledger_witness_outcome(ledger, header->base_offset, skipped ? MARKER_ABORT : MARKER_COMMIT);
}

static void consume(struct reader *reader, const struct fetch_response_partition *partition)
{
    struct ledger *ledger = reader->target->ledger;
    int64_t *tally = &ledger->cluster->tallies[TALLY_READ];
    struct batch_header header;
    for (struct slice rest = partition->records.bytes;
         rest.len && batch_peek(rest, &header) == BATCH_WHOLE;
         rest = slice_skip(rest, header.size)) {
        if (header.base_offset >= partition->high_watermark)
            sim_fail(reader->site->sim, "%s: %s is given records above the high watermark",
                     ledger->name, reader->line.name);
        if (header.leader_epoch > reader->asked_epoch)
            sim_fail(reader->site->sim, "%s: %s asks in epoch %d, and is given records of epoch %d",
                     ledger->name, reader->line.name, reader->asked_epoch, header.leader_epoch);
        ledger_witness_batch(ledger, reader->line.name, (struct slice){rest.data, header.size},
                             &reader->position, INT64_MAX);
        if (reader->committed_only && header.transactional && !header.control &&
            header.record_count)
            check_isolation(reader, partition, &header);
        *tally += header.record_count;
    }
}

static void fetched(void *arg, const struct peer_reply *reply)
{
    struct reader *reader = arg;
    if (!line_answered(&reader->line, reply)) {
        site_back_off(reader->site, &reader->timer);
        return;
    }
    const struct fetch_response *response = reply->body;
    if (response->error_code || response->responses_count != 1 ||
        response->responses->partitions_count != 1)
        sim_fail(reader->site->sim, "a reply to Fetch does not name its one partition");
    const struct fetch_response_partition *partition = response->responses->partitions;
    if (!partition->error_code) {
        consume(reader, partition);
        site_schedule(reader->site, &reader->timer, 0, reader->pause_ms);
        return;
    }
    if (partition->error_code == KAFKA_OFFSET_OUT_OF_RANGE)
        out_of_range(reader);
    else
        line_expect_retriable(&reader->line, "Fetch", partition->error_code);
    site_back_off(reader->site, &reader->timer);
}

static void fetch(void *arg)
{
    struct reader *reader = arg;
    const struct target *target = reader->target;
    if (target->leader < 0) {
        site_back_off(reader->site, &reader->timer);
        return;
    }
    struct fetch_request_partition partition;
    fetch_request_partition_init(&partition);
    partition.partition = target->index;
    partition.current_leader_epoch = reader->asked_epoch = target->leader_epoch;
    partition.fetch_offset = reader->position;
    partition.partition_max_bytes = SIM_PICK(reader->site->sim, 300, 5000, 1 << 20);
    struct fetch_request_topic topic = {
        .topic_id = target->ledger->topic_id, .partitions = &partition, .partitions_count = 1};
    struct fetch_request request;
    fetch_request_init(&request);
    request.max_wait_ms = FETCH_WAIT_MS;
    request.min_bytes = 1;
    request.isolation_level = (int8_t)reader->committed_only;
    request.topics = &topic;
    request.topics_count = 1;
    line_send(&reader->line, target->leader, API_FETCH, &request,
              FETCH_WAIT_MS + reader->site->timeout_ms, fetched, reader);
}

struct reader *reader_new(struct site *site, struct target *target)
{
    struct reader *reader = ARENA_NEW(&site->sim->arena, struct reader, 1);
    *reader = (struct reader){site, target, line_named(site, "reader"), .pause_ms = 400};
    timer_init(&reader->timer, &site->process->os, fetch, reader);
    return reader;
}

void reader_stop(struct reader *reader)
{
    process_enter(reader->site->process);
    line_hang_up(&reader->line);
    timer_stop(&reader->timer);
}

void reader_start(struct reader *reader, int64_t position)
{
    reader_stop(reader);
    reader->position = position;
    site_schedule(reader->site, &reader->timer, 0, 0);
}

struct poller {
    struct site *site;
    struct target *target;
    struct line line;
    struct timer timer;
    int32_t asked_epoch;
    int64_t floor; /* What the answer in flight must reach. */
    int64_t highest_answer;
};

static void polled(void *arg, const struct peer_reply *reply)
{
    struct poller *poller = arg;
    struct site *site = poller->site;
    if (!line_answered(&poller->line, reply)) {
        site_back_off(site, &poller->timer);
        return;
    }
    const struct list_offsets_response *response = reply->body;
    const struct list_offsets_response_partition *answer = response->topics->partitions;
    if (answer->error_code) {
        line_expect_retriable(&poller->line, "ListOffsets", answer->error_code);
        site->cluster->tallies[TALLY_END_WITHHELD] +=
            answer->error_code == KAFKA_OFFSET_NOT_AVAILABLE;
        site_back_off(site, &poller->timer);
        return;
    }
    site->cluster->tallies[TALLY_END_POLLED]++;
    if (answer->offset < poller->floor)
        ledger_report_loss(
            poller->target->ledger,
            "broker%d in epoch %d takes the end offset back from %" PRId64 " to %" PRId64,
            poller->line.broker_id, poller->asked_epoch, poller->floor, answer->offset);
    poller->highest_answer = answer->offset;
    site_schedule(site, &poller->timer, 10, 300);
}

struct list_offsets_request *end_offset_request(struct arena *arena, const struct target *target)
{
    struct list_offsets_request *request = wire_new(&list_offsets_request_type, arena, 1);
    request->replica_id = -1;
    WIRE_ARRAY(arena, request, topics, list_offsets_request_topic, 1)->name = target->topic;
    struct list_offsets_request_partition *partition =
        WIRE_ARRAY(arena, request->topics, partitions, list_offsets_request_partition, 1);
    partition->partition_index = target->index;
    partition->current_leader_epoch = target->leader_epoch;
    partition->timestamp = LATEST_TIMESTAMP;
    return request;
}

static void poll_end(void *arg)
{
    struct poller *poller = arg;
    const struct target *target = poller->target;
    if (target->leader < 0) {
        site_back_off(poller->site, &poller->timer);
        return;
    }
    /* Unless its leader has been replaced, it must show all that anyone has seen committed. */
    bool is_current = target->leader_epoch >= ledger_newest_epoch(target->ledger);
    poller->floor = is_current ? ledger_end(target->ledger) : poller->highest_answer;
    poller->asked_epoch = target->leader_epoch;
    struct arena arena = {0};
    line_send(&poller->line, target->leader, API_LIST_OFFSETS, end_offset_request(&arena, target),
              poller->site->timeout_ms, polled, poller);
    arena_free(&arena);
}

void poller_new(struct site *site, struct target *target)
{
    struct poller *poller = ARENA_NEW(&site->sim->arena, struct poller, 1);
    *poller = (struct poller){site, target, .line = line_named(site, "poller")};
    timer_init(&poller->timer, &site->process->os, poll_end, poller);
    site_back_off(site, &poller->timer);
}
