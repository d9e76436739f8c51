#include "integration-tests/sim/cluster/ledger.h"

#include <inttypes.h>

#include "integration-tests/sim/cluster/cluster.h"

struct topic_traits *topic_traits(struct cluster *cluster, struct slice topic)
{
    struct topic_traits *traits = map_get(&cluster->books.traits, topic);
    if (traits)
        return traits;
    traits = ARENA_NEW(&cluster->sim->arena, struct topic_traits, 1);
    traits->name = arena_copy(&cluster->sim->arena, topic).data;
    traits->internal = traits->compacted = slice_starts_with(topic, SLICE("__"));
    map_add(&cluster->books.traits, slice_from(traits->name), traits);
    return traits;
}

struct ledger *ledger_new(struct cluster *cluster, struct slice topic, struct uuid topic_id,
                          int32_t index)
{
    struct arena *arena = &cluster->sim->arena;
    struct ledger *ledger = ARENA_NEW(arena, struct ledger, 1);
    ledger->cluster = cluster;
    ledger->name = arena_printf(arena, "%.*s-%d", SLICE_ARGS(topic), index).data;
    ledger->topic = topic_traits(cluster, topic);
    ledger->topic_id = topic_id;
    ledger->index = index;
    ledger->state.leader = ledger->state.leader_epoch = ledger->last_leader = -1;
    VEC_PUSH(&cluster->books.ledgers, ledger);
    return ledger;
}

struct ledger *ledger_find(struct cluster *cluster, struct slice topic, int32_t index)
{
    LEDGERS_EACH (ledger, cluster)
        if (ledger->index == index && slice_is(topic, ledger->topic->name))
            return ledger;
    return NULL;
}

struct ledger *ledger_find_by_id(struct cluster *cluster, struct uuid topic_id, int32_t index)
{
    VEC_EACH (ledger, &cluster->books.ledgers)
        if ((*ledger)->index == index && uuid_equal((*ledger)->topic_id, topic_id))
            return *ledger;
    return NULL;
}

bool ledger_has_led_since(const struct ledger *ledger, int32_t broker_id, int32_t epoch)
{
    return epoch >= 0 && epoch == ledger_newest_epoch(ledger) &&
           ledger->leaders.items[epoch] == broker_id;
}

enum marker ledger_outcome(const struct ledger *ledger, int64_t offset)
{
    const struct committed *records = ledger->records.items;
    if (!records[offset].transactional)
        return MARKER_COMMIT;
    for (int64_t at = offset; at < ledger_end(ledger); at++)
        if (records[at].marker && records[at].producer_id == records[offset].producer_id)
            return records[at].marker;
    return MARKER_NONE;
}

uint64_t record_ids_take(struct cluster *cluster, int count)
{
    uint64_t first = cluster->books.placements.count + 1;
    for (int i = 0; i < count; i++)
        VEC_PUSH(&cluster->books.placements, (struct placement){0});
    return first;
}

bool record_is_committed(const struct cluster *cluster, uint64_t record_id)
{
    return cluster->books.placements.items[record_id - 1].ledger;
}

void ledger_report_loss(const struct ledger *ledger, const char *format, ...)
{
    if (ledger->cluster->may_lose_records || ledger->deleted)
        return;
    va_list args;
    va_start(args, format);
    char *text = xvprintf(format, args);
    va_end(args);
    sim_fail(ledger->cluster->sim, "%s: %s", ledger->name, text);
}

static void place(struct ledger *ledger, const char *witness, int64_t offset, uint64_t record_id)
{
    struct books *books = &ledger->cluster->books;
    if (record_id == 0 || record_id > books->placements.count)
        sim_fail(ledger->cluster->sim,
                 "%s: %s has a record at offset %" PRId64 " that nobody wrote", ledger->name,
                 witness, offset);
    struct placement *placement = &books->placements.items[record_id - 1];
    /* A retry cannot be recognised once its first copy was deleted, with or without its topic. */
    bool forgotten = placement->ledger == ledger ? placement->offset < ledger->highest_start
                                                 : placement->ledger && ledger->topic->transient;
    if (placement->ledger && !forgotten)
        ledger_report_loss(ledger,
                           "%s has record %" PRIu64 " at offset %" PRId64
                           ", but it is stored already, in %s at offset %" PRId64,
                           witness, record_id, offset, placement->ledger->name, placement->offset);
    *placement = (struct placement){ledger, offset};
}

static void check_foretold(const struct ledger *ledger, int64_t offset, enum marker outcome)
{
    enum marker foretold = ledger->records.items[offset].foretold;
    if (foretold && outcome && foretold != outcome)
        ledger_report_loss(ledger,
                           "a reader was made to %s offset %" PRId64 ", whose transaction was %s",
                           foretold == MARKER_ABORT ? "skip" : "read", offset,
                           outcome == MARKER_ABORT ? "aborted" : "committed");
}

void ledger_witness_outcome(struct ledger *ledger, int64_t offset, enum marker outcome)
{
    check_foretold(ledger, offset, outcome);
    ledger->records.items[offset].foretold = outcome;
    check_foretold(ledger, offset, ledger_outcome(ledger, offset));
}

static void check_transaction_before(const struct ledger *ledger, int64_t marker_offset)
{
    const struct committed *records = ledger->records.items, *marker = &records[marker_offset];
    for (int64_t at = marker_offset - 1; at >= 0; at--) {
        if (records[at].producer_id != marker->producer_id)
            continue;
        if (records[at].marker)
            return;
        check_foretold(ledger, at, marker->marker);
    }
}

void ledger_witness(struct ledger *ledger, const char *witness, int64_t offset,
                    struct committed seen)
{
    if (offset < 0)
        sim_fail(ledger->cluster->sim, "%s: %s has a record without an offset", ledger->name,
                 witness);
    while (ledger_end(ledger) <= offset)
        VEC_PUSH(&ledger->records, (struct committed){.leader_epoch = -1});
    struct committed *known = &ledger->records.items[offset];
    if (!known->record_id && !ledger->topic->internal && !seen.marker)
        place(ledger, witness, offset, seen.record_id);
    if (!known->record_id || (known->leader_epoch < 0 && known->record_id == seen.record_id))
        *known = seen;
    if (seen.marker)
        check_transaction_before(ledger, offset);

    if (known->record_id != seen.record_id ||
        (seen.leader_epoch >= 0 && known->leader_epoch != seen.leader_epoch))
        ledger_report_loss(ledger,
                           "%s has record %" PRIu64 " of epoch %d at offset %" PRId64
                           ", where record %" PRIu64 " of epoch %d was committed",
                           witness, seen.record_id, seen.leader_epoch, offset, known->record_id,
                           known->leader_epoch);
}

static bool may_be_compacted(const struct ledger *ledger, int64_t offset)
{
    if (!ledger->topic->compacted || offset >= ledger_end(ledger))
        return false;
    const struct committed *records = ledger->records.items;
    if (ledger->topic->internal || records[offset].marker ||
        ledger_outcome(ledger, offset) == MARKER_ABORT)
        return true;
    for (int64_t at = offset + 1; at < ledger_end(ledger); at++)
        if (!records[at].marker &&
            records[at].record_id % RECORD_KEYS == records[offset].record_id % RECORD_KEYS &&
            ledger_outcome(ledger, at) == MARKER_COMMIT)
            return true;
    return false;
}

void ledger_witness_gap(struct ledger *ledger, const char *witness, int64_t *next, int64_t limit)
{
    for (; *next < limit; ++*next) {
        if (may_be_compacted(ledger, *next))
            ledger->cluster->tallies[TALLY_COMPACTED]++;
        else
            ledger_report_loss(ledger, "%s lacks the record at offset %" PRId64, witness, *next);
    }
}

static struct committed describe(const struct ledger *ledger, const struct batch_header *header,
                                 const struct record *record)
{
    struct committed seen = {.leader_epoch = header->leader_epoch,
                             .transactional = header->transactional,
                             .producer_id = header->producer_id};
    /* A marker's key is a version and a type. */
    if (header->control)
        seen.marker = load_i16(record->key.data + sizeof(int16_t)) ? MARKER_COMMIT : MARKER_ABORT;
    if (ledger->topic->internal || header->control)
        seen.record_id = hash_bytes(record->value, hash_bytes(record->key, 0)) | 1;
    else if (record->value.data && record->value.len >= sizeof(uint64_t))
        seen.record_id = (uint64_t)load_i64(record->value.data);
    else if (!record->value.data && record->headers.len >= sizeof(uint64_t))
        seen.record_id =
            (uint64_t)load_i64(record->headers.data + record->headers.len - sizeof(uint64_t));
    return seen;
}

void ledger_witness_batch(struct ledger *ledger, const char *witness, struct slice batch,
                          int64_t *next, int64_t limit)
{
    if (!batch_crc_ok(batch))
        sim_fail(ledger->cluster->sim, "%s: %s has a damaged batch at offset %" PRId64,
                 ledger->name, witness, *next);
    struct record_reader reader;
    struct record record;
    record_reader_open(&reader, batch, RECORDS_MAX_BYTES);
    while (record_reader_next(&reader, &record) && record.offset < limit) {
        if (record.offset < *next)
            continue;
        ledger->cluster->tallies[TALLY_TOMBSTONE_KEPT] +=
            !record.value.data && reader.header.delete_horizon_ms >= 0;
        ledger_witness_gap(ledger, witness, next, record.offset);
        ledger_witness(ledger, witness, (*next)++, describe(ledger, &reader.header, &record));
    }
    ledger_witness_gap(ledger, witness, next, min_i64(reader.header.last_offset + 1, limit));
    enum records_status status = record_reader_close(&reader);
    if (status != RECORDS_OK)
        sim_fail(ledger->cluster->sim, "%s: %s has a bad batch at offset %" PRId64 ": %s",
                 ledger->name, witness, *next, records_status_text(status));
}
