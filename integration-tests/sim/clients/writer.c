#include "integration-tests/sim/clients/writer.h"

#include <inttypes.h>

#include "integration-tests/sim/clients/produce.h"

enum {
    MAX_IN_FLIGHT = 5
};

struct writer {
    struct site *site;
    struct target *target;
    struct writer_options options;
    struct line line;
    struct timer timer;
    bool backing_off;
    int hurried_batches;

    struct parcel parcels[MAX_IN_FLIGHT]; /* Unacknowledged, oldest first. */
    int parcel_count;
    int sent_count;
    int32_t newest_epoch_when_sent;
    int64_t producer_id;
    int32_t next_sequence;
    bool asking_for_id;

    uint64_t finish_from_id; /* 0 unless finishing. */
    bool finished;
};

static void back_off(struct writer *writer)
{
    /* What is in flight stays so, and may yet race its own retry. */
    if (writer->sent_count > 1)
        line_hang_up(&writer->line);
    writer->sent_count = 0;
    if (!writer->options.idempotent)
        writer->parcel_count = 0;
    writer->backing_off = true;
    site_back_off(writer->site, &writer->timer);
}

static void id_received(void *arg, const struct peer_reply *reply)
{
    struct writer *writer = arg;
    const struct init_producer_id_response *response = reply->body;
    writer->asking_for_id = false;
    if (!line_answered(&writer->line, reply))
        return;
    if (response->error_code) {
        line_expect_retriable(&writer->line, "InitProducerId", response->error_code);
        return;
    }
    struct books *books = &writer->site->cluster->books;
    VEC_EACH (id, &books->producer_ids)
        if (*id == response->producer_id)
            sim_fail(writer->site->sim, "producer id %" PRId64 " is given out twice", *id);
    VEC_PUSH(&books->producer_ids, response->producer_id);
    writer->producer_id = response->producer_id;
    writer->next_sequence = 0;
}

static void ask_for_id(struct writer *writer)
{
    struct init_producer_id_request request = {.producer_id = -1, .producer_epoch = -1};
    if (!writer->asking_for_id)
        line_send(&writer->line, site_any_broker(writer->site), API_INIT_PRODUCER_ID, &request,
                  writer->site->timeout_ms, id_received, writer);
    writer->asking_for_id = true;
}

/* All before the oldest batch was acknowledged, so the true leader must know where we stand,
 * unless the batches that told it so are gone. */
static void sequence_refused(struct writer *writer)
{
    const struct ledger *ledger = writer->target->ledger;
    if (!ledger_has_led_since(ledger, writer->line.broker_id, writer->newest_epoch_when_sent))
        return;
    if (!ledger->topic->compacted && !ledger->highest_start)
        ledger_report_loss(ledger, "broker%d refuses the sequence %d of %s", writer->line.broker_id,
                           writer->parcels[0].sequence, writer->line.name);
    writer->producer_id = NO_PRODUCER_ID;
    writer->parcel_count = 0;
}

static void acknowledged(struct writer *writer, int64_t base_offset)
{
    const struct parcel *parcel = &writer->parcels[0];
    if (writer->options.acks == -1)
        parcel_acknowledged(parcel, writer->target->ledger, writer->line.name, base_offset);
    if (writer->finish_from_id && parcel->first_id >= writer->finish_from_id)
        writer->finished = true;
    writer->sent_count--;
    memmove(writer->parcels, writer->parcels + 1, (size_t)--writer->parcel_count * sizeof *parcel);
}

static void answered(void *arg, const struct peer_reply *reply)
{
    struct writer *writer = arg;
    if (!line_answered(&writer->line, reply)) {
        back_off(writer);
        return;
    }
    const struct produce_response_partition *answer = parcel_answer(writer->site->sim, reply->body);
    if (!answer->error_code) {
        acknowledged(writer, answer->base_offset);
        return;
    }
    sim_trace(writer->site->sim, writer->line.name, "broker%d answers %s for %s",
              writer->line.broker_id, kafka_error_name(answer->error_code),
              writer->target->ledger->name);
    if (answer->error_code == KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER && writer->options.idempotent)
        sequence_refused(writer);
    else
        line_expect_retriable(&writer->line, "Produce", answer->error_code);
    struct cluster *cluster = writer->site->cluster;
    const struct disk *disk = cluster->nodes[writer->line.broker_id].host->disk;
    cluster->tallies[TALLY_DISK_FULL] +=
        answer->error_code == KAFKA_STORAGE_ERROR && !disk->faults_injected;
    back_off(writer);
}

/* A leader that has not heard of a producer takes any sequence, so the first batch goes alone. */
static int window(const struct writer *writer)
{
    bool alone = writer->options.idempotent && writer->parcels[0].sequence == 0;
    return writer->parcel_count && (alone || writer->finish_from_id) ? 1 : MAX_IN_FLIGHT;
}

static void add_parcel(struct writer *writer)
{
    struct sim *sim = writer->site->sim;
    struct parcel *parcel = &writer->parcels[writer->parcel_count++];
    *parcel = parcel_new(writer->site->cluster, SIM_PICK(sim, 1, 1, 1, 2, 3));
    parcel->value_bytes = sim_chance(sim, 3) ? 1500 : SIM_PICK(sim, 8, 20, 60);
    parcel->codec = sim_chance(sim, 3) ? CODEC_SNAPPY : CODEC_NONE;
    parcel->producer_id = writer->producer_id;
    parcel->sequence = writer->next_sequence;
    writer->next_sequence += parcel->count;
}

static void send_parcels(struct writer *writer)
{
    struct site *site = writer->site;
    const struct target *target = writer->target;
    if (writer->line.broker_id != target->leader && writer->sent_count) {
        writer->sent_count = 0;
        if (!writer->options.idempotent)
            writer->parcel_count = 0;
    }
    if (writer->parcel_count < window(writer))
        add_parcel(writer);
    if (!writer->sent_count)
        writer->newest_epoch_when_sent = ledger_newest_epoch(target->ledger);

    for (; writer->sent_count < writer->parcel_count; writer->sent_count++) {
        const struct parcel *parcel = &writer->parcels[writer->sent_count];
        site->cluster->tallies[TALLY_RETRY_RECOGNISED] +=
            record_is_committed(site->cluster, parcel->first_id);
        struct arena arena = {0};
        int64_t timeout_ms = site->timeout_ms;
        line_send(&writer->line, target->leader, API_PRODUCE,
                  parcel_request(parcel, &arena, target->topic, target->index, writer->options.acks,
                                 (int32_t)timeout_ms),
                  timeout_ms + sim_between(site->sim, -100, 300), answered, writer);
        arena_free(&arena);
    }
}

static void tick(void *arg)
{
    struct writer *writer = arg;
    writer->backing_off = false;
    if (writer->finished)
        return;
    if (writer->options.idempotent && writer->producer_id == NO_PRODUCER_ID) {
        ask_for_id(writer);
    } else if (writer->target->leader < 0) {
        writer->backing_off = true;
        site_back_off(writer->site, &writer->timer);
        return;
    } else {
        send_parcels(writer);
    }
    writer->hurried_batches -= writer->hurried_batches > 0;
    bool soon = writer->hurried_batches || writer->finish_from_id;
    site_schedule(writer->site, &writer->timer, 1, soon ? 8 : writer->options.pause_ms);
}

struct writer *writer_new(struct site *site, struct target *target, struct writer_options options)
{
    struct writer *writer = ARENA_NEW(&site->sim->arena, struct writer, 1);
    *writer = (struct writer){.site = site,
                              .target = target,
                              .options = options,
                              .line = line_named(site, "writer"),
                              .producer_id = NO_PRODUCER_ID};
    timer_init(&writer->timer, &site->process->os, tick, writer);
    site_back_off(site, &writer->timer);
    return writer;
}

void writer_hurry(struct writer *writer)
{
    if (writer->backing_off || writer->hurried_batches)
        return;
    writer->hurried_batches = 2;
    site_schedule(writer->site, &writer->timer, 0, 4);
}

void writer_finish(struct writer *writer)
{
    writer->finish_from_id = record_ids_take(writer->site->cluster, 1);
}

bool writer_has_finished(const struct writer *writer)
{
    return writer->finished;
}
