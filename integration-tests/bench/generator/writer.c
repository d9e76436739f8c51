#include <inttypes.h>

#include "integration-tests/bench/generator/load.h"

enum {
    PRODUCE_VERSION = 11,
    MAX_IN_FLIGHT = 5,
    PIECES_PER_REQUEST = 3,
};

/* The schedule starts once the first batch has shown that the partition works. */
static int64_t scheduled_ns(const struct partition *p, int64_t number)
{
    return p->first_due_ns + (number - 1) * NS_PER_SECOND / p->writer.load->options.rate;
}

static int64_t last_batch(const struct partition *p)
{
    const struct load *load = p->writer.load;
    if (load->options.batches)
        return load->options.batches;
    return load->input_ended ? p->begun : INT64_MAX;
}

static int64_t window_end(const struct partition *p)
{
    return min_i64(p->acknowledged ? p->acknowledged + MAX_IN_FLIGHT : 1, last_batch(p));
}

int64_t writer_due_ns(const struct partition *p)
{
    bool paced = p->writer.load->options.rate && p->acknowledged;
    return paced && p->writer.fd >= 0 && p->begun < window_end(p) ? scheduled_ns(p, p->begun)
                                                                  : INT64_MAX;
}

bool writer_is_done(const struct partition *p)
{
    return p->acknowledged == last_batch(p);
}

static void skip_bytes(struct iovec *piece, size_t count)
{
    for (; count > 0; piece++) {
        size_t len = min_size(count, piece->iov_len);
        *piece = (struct iovec){(char *)piece->iov_base + len, piece->iov_len - len};
        count -= len;
    }
}

void writer_send(struct partition *p)
{
    const struct load *load = p->writer.load;
    while (p->begun < window_end(p) &&
           (!load->options.rate || !p->begun || scheduled_ns(p, p->begun) <= load->now_ns))
        p->begun++;
    size_t count = (size_t)(p->begun - p->sent);
    if (count == 0 || p->writer.fd < 0)
        return;

    struct batch batches[MAX_IN_FLIGHT];
    struct iovec pieces[MAX_IN_FLIGHT * PIECES_PER_REQUEST] = {0};
    for (size_t i = 0; i < count; i++) {
        struct iovec *piece = &pieces[i * PIECES_PER_REQUEST];
        batches[i] = payload_batch(load, p->sent + (int64_t)i);
        piece[0] = (struct iovec){p->envelope.data, p->batch_at};
        piece[1] = (struct iovec){batches[i].data, batches[i].size};
        piece[2] = (struct iovec){p->envelope.data + p->batch_at, p->envelope.len - p->batch_at};
    }
    skip_bytes(pieces, p->partly_sent_bytes);
    size_t taken = link_write(&p->writer, pieces, count * PIECES_PER_REQUEST);
    size_t request_bytes = p->envelope.len + load->pool[0].size;
    p->sent += (int64_t)((p->partly_sent_bytes + taken) / request_bytes);
    p->partly_sent_bytes = (p->partly_sent_bytes + taken) % request_bytes;
    for (size_t i = 0; i < count; i++)
        blob_unref(batches[i].owner);
}

static void count_acknowledgement(struct partition *p, int64_t base_offset)
{
    struct load *load = p->writer.load;
    const struct options *options = &load->options;
    struct tally *tally = &load->tally;
    if (base_offset != p->acknowledged * options->records)
        die("batch %" PRId64 " of partition %d was stored at offset %" PRId64, p->acknowledged,
            p->index, base_offset);

    if (p->acknowledged)
        tally->longest_pause_ns =
            max_i64(tally->longest_pause_ns, load->now_ns - p->last_acknowledged_ns);
    if (options->rate && p->acknowledged)
        VEC_PUSH(&tally->latencies_ns, load->now_ns - scheduled_ns(p, p->acknowledged));
    else if (options->rate)
        p->first_due_ns =
            load->now_ns + NS_PER_SECOND / options->rate * p->index / options->partitions;
    p->last_acknowledged_ns = load->now_ns;
    p->acknowledged++;
    tally->batches++;
}

static void on_response(struct link *link, struct slice frame)
{
    struct partition *p = CONTAINER_OF(link, struct partition, writer);
    uint64_t scratch[128];
    struct arena arena;
    arena_init(&arena, scratch, sizeof scratch);
    const struct produce_response *response =
        decode_response(API_PRODUCE, PRODUCE_VERSION, frame, &arena);
    if (response->responses_count != 1 || response->responses->partition_responses_count != 1)
        die("a Produce response is not about one partition");
    const struct produce_response_partition *answer = response->responses->partition_responses;
    if (answer->error_code)
        leaders_blame(link, p, answer->error_code);
    else
        count_acknowledgement(p, answer->base_offset);
    arena_free(&arena);
}

static void on_room(struct link *link)
{
    writer_send(CONTAINER_OF(link, struct partition, writer));
}

static void on_lost(struct link *link)
{
    struct partition *p = CONTAINER_OF(link, struct partition, writer);
    if (p->acknowledged && link->load->options.producer_id == NO_PRODUCER_ID)
        die("partition %d lost its leader, and without a producer id a retry is unsafe", p->index);
    p->sent = p->acknowledged;
    p->partly_sent_bytes = 0;
    leaders_seek(link->load);
}

void writer_init(struct partition *p, struct load *load)
{
    link_init(&p->writer, load, (struct link_handler){on_response, on_room, on_lost});

    /* All batches are of one size. A file range stands in for them, and so marks their place. */
    struct shared_file no_file = {.pins = 1};
    struct produce_request_partition partition = {
        .index = p->index,
        .records.range = {&no_file, 0, load->pool[0].size},
    };
    struct produce_request_topic topic = {slice_from(load->options.topic), &partition, 1};
    struct produce_request request = {SLICE_NULL, -1, 30000, &topic, 1};
    struct request_header header = {API_PRODUCE, PRODUCE_VERSION, 0, SLICE("bench")};
    struct chain frame = {0};
    frame_write_request(&frame, &header, &request);
    buf_append(&p->envelope, frame.memory.data, frame.memory.len);
    p->batch_at = frame.splices.items->at;
    chain_free(&frame);
}
