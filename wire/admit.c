#include "wire/admit.h"

#include <inttypes.h>

#include "wire/batch_builder.h"

enum {
    FIRST_VERSION_OF_FORMAT_2 = 3,
    FIRST_VERSION_OF_ZSTD = 7,
    MAX_FAULTS = 1000,
    /* For each byte, against 1 for a plain one. */
    DECOMPRESSING_EFFORT = 4,
    REBUILDING_EFFORT = 512,
    /* How far records may expand: by this factor over max.message.bytes, within these bounds. */
    EXPANSION_FACTOR = 32,
    EXPANSION_FLOOR_BYTES = 128 * 1024 * 1024,
    EXPANSION_CEILING_BYTES = 1024 * 1024 * 1024,
};

struct check {
    const struct admit_rules *rules;
    struct admit_allowance *allowance;
    struct arena *arena;
    struct admission result;
    struct batch_header first;
    int32_t record_count;
    int64_t max_timestamp;
    bool offsets_in_order;
    struct batch_builder *builder; /* Takes each record, if the batch is being rebuilt. */
};

/* Evaluates to false. */
#define REFUSE(check, code, ...)     \
    ((check)->result.error = (code), \
     (check)->result.message = arena_printf((check)->arena, __VA_ARGS__), false)

static enum codec stored_codec(const struct batch_header *header, const struct admit_rules *rules)
{
    return rules->keep_codec ? header->codec : rules->codec;
}

static bool needs_rebuilding(const struct batch_header *header, const struct admit_rules *rules)
{
    return header->magic < BATCH_MAGIC || stored_codec(header, rules) != header->codec;
}

static size_t expansion_limit(const struct check *c)
{
    int64_t scaled = (int64_t)c->rules->max_message_bytes * EXPANSION_FACTOR;
    size_t limit = (size_t)min_i64(max_i64(scaled, EXPANSION_FLOOR_BYTES), EXPANSION_CEILING_BYTES);
    /* Rebuilding holds all of a batch's records at once, and so will compaction. */
    if (c->builder || c->rules->keys_required)
        limit = min_size(limit, c->allowance->held_bytes);
    return limit;
}

/* Twice the floor, as a batch that is rebuilt may be read twice. */
struct admit_allowance admit_allowance_for(size_t records_bytes, size_t held_bytes)
{
    return (struct admit_allowance){
        .expansion_bytes = 2 * (size_t)EXPANSION_FLOOR_BYTES + records_bytes * EXPANSION_FACTOR,
        .kept_bytes = held_bytes + records_bytes,
        .held_bytes = held_bytes,
    };
}

bool admit_expands(struct slice records, const struct admit_rules *rules)
{
    struct batch_header header;
    return batch_peek(records, &header) == BATCH_WHOLE &&
           (header.codec != CODEC_NONE || needs_rebuilding(&header, rules));
}

size_t admit_effort(struct slice records, const struct admit_rules *rules)
{
    struct batch_header header;
    if (batch_peek(records, &header) != BATCH_WHOLE)
        return 0;
    if (needs_rebuilding(&header, rules))
        return header.codec == CODEC_NONE ? records.len * REBUILDING_EFFORT : ADMIT_SLOW_EFFORT;
    if (header.codec == CODEC_NONE || records.len >= ADMIT_SLOW_EFFORT)
        return records.len;
    struct slice compressed = {records.data + BATCH_HEADER_BYTES, header.size - BATCH_HEADER_BYTES};
    size_t bound = decompressed_size_bound(header.codec, compressed);
    return records.len + min_size(bound, ADMIT_SLOW_EFFORT) * DECOMPRESSING_EFFORT;
}

/* Whether the request's version can carry this batch, as the index-th of its partition. */
static bool check_placement(struct check *c, const struct batch_header *header, size_t index)
{
    int16_t version = c->rules->produce_version;
    if (version >= FIRST_VERSION_OF_FORMAT_2 && header->magic != BATCH_MAGIC)
        return REFUSE(c, KAFKA_INVALID_RECORD,
                      "Produce v%d carries only batches of format 2, not of format %d.", version,
                      header->magic);
    if (version < FIRST_VERSION_OF_ZSTD && header->codec == CODEC_ZSTD)
        return REFUSE(c, KAFKA_UNSUPPORTED_COMPRESSION_TYPE,
                      "zstd needs Produce v7 or later, not v%d. Upgrade the client, or choose "
                      "another codec.",
                      version);
    if (index > 0 && (header->magic == BATCH_MAGIC || header->magic != c->first.magic ||
                      header->codec != CODEC_NONE || c->first.codec != CODEC_NONE))
        return REFUSE(c, KAFKA_INVALID_RECORD,
                      "A request may carry only one batch for each partition.");
    return true;
}

/* Cuts off an incomplete tail, which Kafka ignores too. */
static bool check_framing(struct check *c, struct slice *records)
{
    struct slice rest = *records;
    size_t count = 0;
    for (;; count++) {
        struct batch_header header;
        enum batch_state state = batch_peek(rest, &header);
        if (state == BATCH_MALFORMED)
            return REFUSE(c, KAFKA_CORRUPT_MESSAGE, "A batch has an impossible length or format.");
        if (state != BATCH_WHOLE)
            break;
        if (!check_placement(c, &header, count))
            return false;
        if (count == 0)
            c->first = header;
        rest = slice_skip(rest, header.size);
    }
    records->len -= rest.len;
    return count > 0 || REFUSE(c, KAFKA_INVALID_RECORD, "The records hold no whole batch.");
}

static bool check_size(struct check *c, size_t size, const char *when)
{
    return (int64_t)size <= c->rules->max_message_bytes ||
           REFUSE(c, KAFKA_MESSAGE_TOO_LARGE,
                  "The batch has %zu bytes%s, but max.message.bytes is %d. Send smaller batches, "
                  "or raise that setting.",
                  size, when, c->rules->max_message_bytes);
}

static bool check_header(struct check *c, const struct batch_header *header, struct slice batch)
{
    if (header->magic == BATCH_MAGIC && header->base_offset != 0)
        return REFUSE(c, KAFKA_INVALID_RECORD,
                      "The batch's base offset must be 0, not %" PRId64 ".", header->base_offset);
    if (!check_size(c, header->size, ""))
        return false;
    if (!batch_crc_ok(batch))
        return REFUSE(c, KAFKA_CORRUPT_MESSAGE, "The batch fails its CRC.");
    if (header->log_append_time && c->rules->log_append_time)
        return REFUSE(c, KAFKA_INVALID_TIMESTAMP,
                      "Only the broker may mark a batch as LogAppendTime.");
    if (header->magic < BATCH_MAGIC)
        return true;
    if (header->record_count < 1 || header->record_count != header->last_offset + 1)
        return REFUSE(c, KAFKA_INVALID_RECORD,
                      "The batch claims %d records and a last offset delta of %" PRId64
                      ". It needs at least one record, and an offset for each.",
                      header->record_count, header->last_offset);
    if (header->control)
        return REFUSE(c, KAFKA_INVALID_RECORD, "Only the broker may write control batches.");
    if (header->producer_id > NO_PRODUCER_ID && header->base_sequence < 0)
        return REFUSE(c, KAFKA_INVALID_RECORD,
                      "A batch with a producer id needs a sequence of 0 or more, not %d.",
                      header->base_sequence);
    return true;
}

/* A bad timestamp decides the error code, whatever else is wrong. */
static void add_fault(struct check *c, enum kafka_error error, struct slice message)
{
    struct admission *result = &c->result;
    if (result->error != KAFKA_INVALID_TIMESTAMP) {
        result->error = error;
        result->message = message;
    }
    size_t count = (size_t)result->faults_count;
    if ((count & (count - 1)) == 0) { /* The list is full at each power of two. */
        struct record_fault *larger = ARENA_NEW(c->arena, struct record_fault, 2 * count + 1);
        if (count)
            memcpy(larger, result->faults, count * sizeof *larger);
        result->faults = larger;
    }
    result->faults[result->faults_count++] = (struct record_fault){c->record_count, message};
}

static bool timestamp_allowed(const struct admit_rules *rules, int64_t timestamp)
{
    if (rules->log_append_time || timestamp == NO_TIMESTAMP)
        return true;
    /* The differences wrap as Kafka's do, so that the default limits refuse nothing. */
    uint64_t age = (uint64_t)rules->now_ms - (uint64_t)timestamp;
    return (int64_t)age <= rules->timestamp_before_max_ms &&
           (int64_t)-age <= rules->timestamp_after_max_ms;
}

static void check_record(struct check *c, const struct record *record)
{
    const struct admit_rules *rules = c->rules;
    if (rules->keys_required && !record->key.data)
        add_fault(c, KAFKA_INVALID_RECORD,
                  SLICE("The topic is compacted, so each record needs a key."));
    else if (!timestamp_allowed(rules, record->timestamp))
        add_fault(c, KAFKA_INVALID_TIMESTAMP,
                  arena_printf(c->arena,
                               "Timestamp %" PRId64 " is too far from the broker's time, %" PRId64
                               ". Check the producer's clock, or raise "
                               "message.timestamp.%s.max.ms.",
                               record->timestamp, rules->now_ms,
                               record->timestamp < rules->now_ms ? "before" : "after"));
}

static bool refuse_expansion(struct check *c)
{
    c->result.expands_too_far = true;
    c->result.error = KAFKA_MESSAGE_TOO_LARGE;
    c->result.message = SLICE("The records are too large once decompressed. Send smaller batches, "
                              "or raise max.message.bytes and odradek.memory.budget.bytes.");
    return false;
}

static bool refuse_unreadable(struct check *c, enum records_status status)
{
    static const enum kafka_error errors[] = {
        [RECORDS_MALFORMED] = KAFKA_INVALID_RECORD,
        [RECORDS_BAD_CRC] = KAFKA_CORRUPT_MESSAGE,
        [RECORDS_UNDECODABLE] = KAFKA_UNKNOWN_SERVER_ERROR,
    };
    c->result.faults_count = 0;
    if (status == RECORDS_TOO_LARGE)
        return refuse_expansion(c);
    return REFUSE(c, errors[status], "The batch is refused: %s.", records_status_text(status));
}

/* Records can grow to three times their size, when their deltas count from a new base. */
static bool add_within_limit(struct check *c, const struct record *record)
{
    batch_builder_add(c->builder, record);
    return batch_builder_size(c->builder) <= expansion_limit(c);
}

static bool read_records(struct check *c, struct slice batch)
{
    struct record_reader reader;
    struct record record;
    size_t allowed = min_size(expansion_limit(c), c->allowance->expansion_bytes);
    record_reader_open_within(&reader, batch, allowed, c->allowance->held_bytes);
    /* A producer's claim of LogAppendTime is dropped, so the records' own timestamps count. */
    reader.header.log_append_time = false;
    while (c->result.faults_count < MAX_FAULTS && record_reader_next(&reader, &record)) {
        check_record(c, &record);
        c->max_timestamp = max_i64(c->max_timestamp, record.timestamp);
        if (record.offset != c->record_count)
            c->offsets_in_order = false;
        record.offset = c->record_count++;
        if (c->builder && !add_within_limit(c, &record))
            reader.status = RECORDS_TOO_LARGE;
    }
    c->allowance->expansion_bytes -= allowed - reader.bytes_allowed;
    enum records_status status = record_reader_close(&reader);
    return status == RECORDS_OK || refuse_unreadable(c, status);
}

/* records has passed check_framing(). */
static bool check_batches(struct check *c, struct slice records)
{
    c->record_count = 0;
    c->max_timestamp = NO_TIMESTAMP;
    c->offsets_in_order = true;
    struct batch_header header = c->first;
    do {
        struct slice batch = {records.data, header.size};
        if (!check_header(c, &header, batch) || !read_records(c, batch))
            return false;
        records = slice_skip(records, header.size);
    } while (batch_peek(records, &header) == BATCH_WHOLE);
    return c->result.error == KAFKA_NONE;
}

static void rebuild(struct check *c, struct slice records)
{
    struct batch_header like = c->first.magic == BATCH_MAGIC ? c->first : batch_header_defaults;
    like.codec = stored_codec(&c->first, c->rules);
    like.log_append_time = c->rules->log_append_time;
    like.max_timestamp = c->rules->now_ms;
    like.delete_horizon_ms = NO_TIMESTAMP;
    struct batch_builder builder;
    batch_builder_begin(&builder, &like);
    builder.codec_level = c->rules->keep_codec ? CODEC_DEFAULT_LEVEL : c->rules->codec_level;

    c->builder = &builder;
    bool accepted = check_batches(c, records);
    c->builder = NULL;
    if (!accepted) {
        batch_builder_discard(&builder);
        return;
    }
    struct batch batch = batch_builder_finish(&builder);
    if (check_size(c, batch.size, " once converted to the topic's format and codec"))
        c->result.batch = batch;
    else
        blob_unref(batch.owner);
}

/* Most batches already say the right thing, and keep their CRC. */
static void stamp_in_place(struct check *c, char *batch)
{
    bool log_append_time = c->rules->log_append_time;
    int64_t max_timestamp = log_append_time ? c->rules->now_ms : c->max_timestamp;
    if (c->first.max_timestamp != max_timestamp || c->first.log_append_time != log_append_time) {
        int attributes = load_i16(batch + BATCH_AT_ATTRIBUTES) & ~BATCH_LOG_APPEND_TIME;
        attributes |= log_append_time ? BATCH_LOG_APPEND_TIME : 0;
        store_i16(batch + BATCH_AT_ATTRIBUTES, (int16_t)attributes);
        store_i64(batch + BATCH_AT_MAX_TIMESTAMP, max_timestamp);
        batch_seal(batch, c->first.size);
    }
    c->result.batch = (struct batch){NULL, batch, c->first.size};
}

static void keep_if_possible(struct check *c, char *batch, struct slice records)
{
    if (!check_batches(c, records))
        return;
    if (c->offsets_in_order)
        stamp_in_place(c, batch);
    else if (c->first.codec == CODEC_NONE)
        rebuild(c, records); /* Kafka takes such a batch too, but stores the wrong offsets. */
    else
        (void)REFUSE(c, KAFKA_UNKNOWN_SERVER_ERROR,
                     "The records' offset deltas must count up from 0.");
}

static void check_and_convert(struct check *c, char *records, size_t len)
{
    struct slice whole = {records, len};
    if (!check_framing(c, &whole))
        return;
    if (needs_rebuilding(&c->first, c->rules))
        rebuild(c, whole);
    else
        keep_if_possible(c, records, whole);
}

struct admission admit_records(char *records, size_t len, const struct admit_rules *rules,
                               struct arena *arena)
{
    struct admit_allowance unlimited = {SIZE_MAX, SIZE_MAX, SIZE_MAX};
    struct admit_allowance *allowance = rules->allowance ? rules->allowance : &unlimited;
    struct check c = {.rules = rules, .allowance = allowance, .arena = arena};
    size_t arena_bytes = arena->heap_bytes;
    if (allowance->kept_bytes && allowance->expansion_bytes)
        check_and_convert(&c, records, len);
    else
        refuse_expansion(&c);

    size_t kept =
        arena->heap_bytes - arena_bytes + (c.result.batch.owner ? c.result.batch.size : 0);
    allowance->kept_bytes -= min_size(kept, allowance->kept_bytes);
    return c.result;
}
