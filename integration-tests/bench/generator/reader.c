#include <inttypes.h>

#include "integration-tests/bench/generator/load.h"

/* The limits are the Java consumer's defaults. */
enum {
    FETCH_VERSION = 12,
    MAX_WAIT_MS = 500,
    PARTITION_MAX_BYTES = 1024 * 1024,
};

static void fetch(struct link *link)
{
    const struct reader *r = CONTAINER_OF(link, struct reader, link);
    const struct options *options = &link->load->options;
    struct fetch_request_partition partition = fetch_request_partition_defaults;
    partition.partition = link->partition->index;
    partition.fetch_offset = r->read * options->records;
    partition.partition_max_bytes = PARTITION_MAX_BYTES;
    struct fetch_request_topic topic = {
        .topic = slice_from(options->topic),
        .partitions = &partition,
        .partitions_count = 1,
    };
    struct fetch_request request = fetch_request_defaults;
    request.max_wait_ms = MAX_WAIT_MS;
    request.min_bytes = 1;
    request.topics = &topic;
    request.topics_count = 1;
    link_request(link, API_FETCH, FETCH_VERSION, &request);
}

static void check_batches(struct reader *r, struct slice batches)
{
    struct load *load = r->link.load;
    const struct partition *p = r->link.partition;
    struct batch_header header;
    enum batch_state state;
    while ((state = batch_peek(batches, &header)) == BATCH_WHOLE) {
        struct batch sent = payload_batch(load, r->read);
        struct slice stored = {batches.data, header.size};
        if (header.base_offset != r->read * load->options.records ||
            !slice_equal(slice_skip(stored, BATCH_AT_MAGIC),
                         slice_skip(batch_bytes(sent), BATCH_AT_MAGIC)))
            die("batch %" PRId64 " of partition %d is not what was written", r->read, p->index);
        blob_unref(sent.owner);
        if (load->options.rate && load->options.writers == 1 && r->read && p->acknowledged)
            VEC_PUSH(&load->tally.read_ns, load->now_ns - writer_scheduled_ns(p->writers, r->read));
        r->read++;
        batches = slice_skip(batches, header.size);
    }
    if (state == BATCH_MALFORMED)
        die("batch %" PRId64 " of partition %d is malformed", r->read, p->index);
}

static void on_response(struct link *link, struct slice frame)
{
    uint64_t scratch[128];
    struct arena arena;
    arena_init(&arena, scratch, sizeof scratch);
    const struct fetch_response *response =
        decode_response(API_FETCH, FETCH_VERSION, frame, &arena);
    if (response->responses_count != 1 || response->responses->partitions_count != 1)
        die("a Fetch response is not about one partition");
    const struct fetch_response_partition *answer = response->responses->partitions;
    if (answer->error_code) {
        leaders_blame(link, answer->error_code);
    } else {
        check_batches(CONTAINER_OF(link, struct reader, link), answer->records.bytes);
        fetch(link);
    }
    arena_free(&arena);
}

static void on_lost(struct link *link)
{
    leaders_seek(link->load);
}

void readers_init(struct partition *p, struct load *load)
{
    static const struct link_handler handler = {
        .on_open = fetch, .on_frame = on_response, .on_lost = on_lost};
    p->readers = xcalloc((size_t)load->options.readers, sizeof *p->readers);
    READERS_EACH (r, p, load)
        link_init(&r->link, load, p, &handler);
}
