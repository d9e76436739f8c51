#include <inttypes.h>

#include "integration-tests/bench/generator/load.h"

enum {
    PRODUCE_VERSION = 11,
    MAX_IN_FLIGHT = 5,
    PIECES_PER_REQUEST = 3,
};

int64_t writer_scheduled_ns(const struct writer *w, int64_t number)
{
    return w->first_due_ns + (number - 1) * NS_PER_SECOND / w->link.load->options.rate;
}

static int64_t last_batch(const struct writer *w)
{
    const struct load *load = w->link.load;
    if (load->options.batches)
        return load->options.batches;
    return load->input_ended ? w->begun : INT64_MAX;
}

static int64_t window_end(const struct writer *w)
{
    return min_i64(w->acknowledged ? w->acknowledged + MAX_IN_FLIGHT : 1, last_batch(w));
}

int64_t writer_due_ns(const struct writer *w)
{
    bool paced = w->link.load->options.rate && w->acknowledged;
    return paced && w->link.fd >= 0 && w->begun < window_end(w) ? writer_scheduled_ns(w, w->begun)
                                                                : INT64_MAX;
}

bool writer_is_done(const struct writer *w)
{
    return w->acknowledged == last_batch(w);
}

static void skip_bytes(struct iovec *piece, size_t count)
{
    for (; count > 0; piece++) {
        size_t len = min_size(count, piece->iov_len);
        *piece = (struct iovec){(char *)piece->iov_base + len, piece->iov_len - len};
        count -= len;
    }
}

void writer_send(struct writer *w)
{
    const struct load *load = w->link.load;
    const struct partition *p = w->link.partition;
    while (w->begun < window_end(w) &&
           (!load->options.rate || !w->begun || writer_scheduled_ns(w, w->begun) <= load->now_ns))
        w->begun++;
    size_t count = (size_t)(w->begun - w->sent);
    if (count == 0 || w->link.fd < 0)
        return;

    struct batch batches[MAX_IN_FLIGHT];
    struct iovec pieces[MAX_IN_FLIGHT * PIECES_PER_REQUEST] = {0};
    for (size_t i = 0; i < count; i++) {
        struct iovec *piece = &pieces[i * PIECES_PER_REQUEST];
        batches[i] = payload_batch(load, w->sent + (int64_t)i);
        piece[0] = (struct iovec){p->envelope.data, p->batch_at};
        piece[1] = (struct iovec){batches[i].data, batches[i].size};
        piece[2] = (struct iovec){p->envelope.data + p->batch_at, p->envelope.len - p->batch_at};
    }
    skip_bytes(pieces, w->partly_sent_bytes);
    size_t taken = link_write(&w->link, pieces, count * PIECES_PER_REQUEST);
    size_t request_bytes = p->envelope.len + load->pool[0].size;
    w->sent += (int64_t)((w->partly_sent_bytes + taken) / request_bytes);
    w->partly_sent_bytes = (w->partly_sent_bytes + taken) % request_bytes;
    for (size_t i = 0; i < count; i++)
        blob_unref(batches[i].owner);
}

/* Writers that share a partition interleave, so each can only demand that its offsets rise. */
static void check_offset(struct writer *w, int64_t base_offset)
{
    const struct options *options = &w->link.load->options;
    if (options->writers == 1 ? base_offset != w->least_offset : base_offset < w->least_offset)
        die("batch %" PRId64 " of partition %d was stored at offset %" PRId64, w->acknowledged,
            w->link.partition->index, base_offset);
    w->least_offset = base_offset + options->records;
}

static void count_acknowledgement(struct writer *w)
{
    struct load *load = w->link.load;
    struct partition *p = w->link.partition;
    const struct options *options = &load->options;
    struct tally *tally = &load->tally;

    if (p->acknowledged)
        tally->longest_pause_ns =
            max_i64(tally->longest_pause_ns, load->now_ns - p->last_acknowledged_ns);
    if (options->rate && w->acknowledged)
        VEC_PUSH(&tally->acknowledged_ns, load->now_ns - writer_scheduled_ns(w, w->acknowledged));
    else if (options->rate)
        w->first_due_ns =
            load->now_ns + NS_PER_SECOND / options->rate * p->index / options->partitions;
    p->last_acknowledged_ns = load->now_ns;
    p->acknowledged++;
    w->acknowledged++;
    tally->batches++;
}

static void on_response(struct link *link, struct slice frame)
{
    struct writer *w = CONTAINER_OF(link, struct writer, link);
    uint64_t scratch[128];
    struct arena arena;
    arena_init(&arena, scratch, sizeof scratch);
    const struct produce_response *response =
        decode_response(API_PRODUCE, PRODUCE_VERSION, frame, &arena);
    if (response->responses_count != 1 || response->responses->partition_responses_count != 1)
        die("a Produce response is not about one partition");
    const struct produce_response_partition *answer = response->responses->partition_responses;
    if (answer->error_code) {
        leaders_blame(link, answer->error_code);
    } else {
        check_offset(w, answer->base_offset);
        count_acknowledgement(w);
    }
    arena_free(&arena);
}

static void on_room(struct link *link)
{
    writer_send(CONTAINER_OF(link, struct writer, link));
}

static void on_lost(struct link *link)
{
    struct writer *w = CONTAINER_OF(link, struct writer, link);
    if (w->acknowledged && link->load->options.producer_id == NO_PRODUCER_ID)
        die("partition %d lost its leader, and without a producer id a retry is unsafe",
            link->partition->index);
    w->sent = w->acknowledged;
    w->partly_sent_bytes = 0;
    leaders_seek(link->load);
}

/* All batches are of one size. A file range stands in for them, and so marks their place. */
static void build_envelope(struct partition *p, const struct load *load)
{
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

void writers_init(struct partition *p, struct load *load)
{
    static const struct link_handler handler = {
        .on_open = on_room, .on_frame = on_response, .on_room = on_room, .on_lost = on_lost};
    build_envelope(p, load);
    p->writers = xcalloc((size_t)load->options.writers, sizeof *p->writers);
    WRITERS_EACH (w, p, load)
        link_init(&w->link, load, p, &handler);
}
