#include <inttypes.h>

#include "integration-tests/bench/generator/load.h"

/* The limits are the Java consumer's defaults. */
enum {
    FETCH_VERSION = 12,
    MAX_WAIT_MS = 500,
    PARTITION_MAX_BYTES = 1024 * 1024,
};

void reader_fetch(struct partition *p)
{
    const struct options *options = &p->reader.load->options;
    struct fetch_request_partition partition = fetch_request_partition_defaults;
    partition.partition = p->index;
    partition.fetch_offset = p->read * options->records;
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
    link_request(&p->reader, API_FETCH, FETCH_VERSION, &request);
}

static void check_batches(struct partition *p, struct slice batches)
{
    const struct load *load = p->reader.load;
    struct batch_header header;
    enum batch_state state;
    while ((state = batch_peek(batches, &header)) == BATCH_WHOLE) {
        struct batch sent = payload_batch(load, p->read);
        struct slice stored = {batches.data, header.size};
        if (header.base_offset != p->read * load->options.records ||
            !slice_equal(slice_skip(stored, BATCH_AT_MAGIC),
                         slice_skip(batch_bytes(sent), BATCH_AT_MAGIC)))
            die("batch %" PRId64 " of partition %d is not what was written", p->read, p->index);
        blob_unref(sent.owner);
        p->read++;
        batches = slice_skip(batches, header.size);
    }
    if (state == BATCH_MALFORMED)
        die("batch %" PRId64 " of partition %d is malformed", p->read, p->index);
}

static void on_response(struct link *link, struct slice frame)
{
    struct partition *p = CONTAINER_OF(link, struct partition, reader);
    uint64_t scratch[128];
    struct arena arena;
    arena_init(&arena, scratch, sizeof scratch);
    const struct fetch_response *response =
        decode_response(API_FETCH, FETCH_VERSION, frame, &arena);
    if (response->responses_count != 1 || response->responses->partitions_count != 1)
        die("a Fetch response is not about one partition");
    const struct fetch_response_partition *answer = response->responses->partitions;
    if (answer->error_code) {
        leaders_blame(link, p, answer->error_code);
    } else {
        check_batches(p, answer->records.bytes);
        reader_fetch(p);
    }
    arena_free(&arena);
}

static void on_lost(struct link *link)
{
    leaders_seek(link->load);
}

void reader_init(struct partition *p, struct load *load)
{
    link_init(&p->reader, load, (struct link_handler){.on_frame = on_response, .on_lost = on_lost});
}
