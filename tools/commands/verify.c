/* odradek verify: read every replica, and compare them batch by batch. */
#include <inttypes.h>

#include "tools/cli/output.h"
#include "tools/cluster/brokers.h"
#include "tools/cluster/compare.h"
#include "tools/cluster/offsets.h"
#include "tools/cluster/survey.h"
#include "tools/commands.h"
#include "wire/readers.h"

enum {
    FETCH_VERSION = 11,
    FETCH_BYTES = 4 * 1024 * 1024,
    FETCH_TIMEOUT_MS = 30000,
};

/* Goes through one replica's batches. */
struct cursor {
    int32_t broker_id;
    struct arena arena;
    struct slice unread;
    int64_t next_offset;
    struct slice batch; /* Null while it has none in hand. */
    struct batch_header header;
};

struct check {
    struct cli *cli;
    const struct seen_topic *topic;
    int32_t index;
    bool compacted;
    struct cursor *cursors;
    size_t count;
    int64_t start; /* What every replica holds, and has committed. */
    int64_t end;
    int64_t difference;
    const char *fault; /* NULL while all is well. */
};

static void note_fault(struct check *check, int64_t offset, struct slice text)
{
    if (!check->fault) {
        check->difference = offset;
        check->fault = text.data;
    }
}

static bool fetch(struct check *check, struct cursor *cursor)
{
    struct fetch_request request;
    fetch_request_init(&request);
    arena_free(&cursor->arena);
    request.replica_id = DEBUGGING_REPLICA_ID;
    WIRE_ARRAY(&cursor->arena, &request, topics, fetch_request_topic, 1)->topic =
        slice_from(check->topic->name);
    struct fetch_request_partition *asked =
        WIRE_ARRAY(&cursor->arena, request.topics, partitions, fetch_request_partition, 1);
    asked->partition = check->index;
    asked->fetch_offset = cursor->next_offset;
    asked->partition_max_bytes = FETCH_BYTES;

    struct problem problem = {"its answer is incomplete"};
    struct call call = {cursor->broker_id, API_FETCH,        FETCH_VERSION,
                        &request,          FETCH_TIMEOUT_MS, &cursor->arena};
    const struct fetch_response *response = brokers_try_call(check->cli, call, &problem);
    if (response && response->responses_count == 1 && response->responses->partitions_count == 1) {
        const struct fetch_response_partition *answer = response->responses->partitions;
        cursor->unread = answer->records.bytes;
        if (!answer->error_code) {
            check->end = min_i64(check->end, answer->high_watermark);
            return true;
        }
        problem_set(&problem, "it answers %s", kafka_error_name(answer->error_code));
    }
    note_fault(check, UNKNOWN,
               arena_printf(&check->cli->arena,
                            "broker %d cannot be read from offset %" PRId64 ": %s",
                            cursor->broker_id, cursor->next_offset, problem.text));
    return false;
}

/* Leaves cursor->batch null at the end, and after a fault. */
static void advance(struct check *check, struct cursor *cursor)
{
    cursor->batch = SLICE_NULL;
    if (cursor->next_offset >= check->end)
        return;
    if (batch_peek(cursor->unread, &cursor->header) != BATCH_WHOLE &&
        (!fetch(check, cursor) || cursor->unread.len == 0))
        return;
    if (batch_peek(cursor->unread, &cursor->header) != BATCH_WHOLE ||
        cursor->header.last_offset < cursor->next_offset) {
        note_fault(
            check, cursor->next_offset,
            arena_printf(&check->cli->arena, "broker %d has a malformed batch", cursor->broker_id));
        return;
    }
    cursor->batch = (struct slice){cursor->unread.data, cursor->header.size};
    cursor->unread = slice_skip(cursor->unread, cursor->header.size);
    cursor->next_offset = add_saturating(cursor->header.last_offset, 1);
}

/* The one whose batch ends first, or NULL. */
static struct cursor *hindmost(struct check *check)
{
    struct cursor *found = NULL;
    for (struct cursor *cursor = check->cursors; cursor < check->cursors + check->count; cursor++) {
        if (cursor->batch.data && (!found || cursor->next_offset < found->next_offset))
            found = cursor;
    }
    return found && found->next_offset <= check->end ? found : NULL;
}

static bool is_level_with(const struct cursor *cursor, int64_t next_offset)
{
    return cursor->batch.data && cursor->next_offset == next_offset;
}

static void compare(struct check *check, const struct cursor *first, const struct cursor *other)
{
    int64_t offset = check->compacted ? UNKNOWN : first->header.base_offset;
    bool level = is_level_with(other, first->next_offset);
    if (level)
        offset = batches_first_difference(first->batch, other->batch, check->compacted);
    struct arena *arena = &check->cli->arena;
    if (level && (other == first || offset >= 0) && !batch_crc_ok(other->batch))
        note_fault(
            check, offset >= 0 ? offset : other->header.base_offset,
            arena_printf(arena, "broker %d has a batch that fails its checksum", other->broker_id));
    else if (offset >= 0)
        note_fault(
            check, offset,
            arena_printf(arena, "brokers %d and %d differ", first->broker_id, other->broker_id));
}

static void compare_all(struct check *check)
{
    struct cursor *const last = check->cursors + check->count;
    for (struct cursor *cursor = check->cursors; cursor < last; cursor++) {
        cursor->next_offset = check->start;
        advance(check, cursor);
    }
    for (struct cursor *behind; !check->fault && (behind = hindmost(check));) {
        int64_t next_offset = behind->next_offset;
        /* A sound batch is the better yardstick: it shows which record of a damaged one changed. */
        struct cursor *yardstick = behind;
        while (yardstick < last &&
               !(is_level_with(yardstick, next_offset) && batch_crc_ok(yardstick->batch)))
            yardstick++;
        for (struct cursor *cursor = check->cursors; cursor < last; cursor++) {
            if (cursor != yardstick)
                compare(check, yardstick < last ? yardstick : behind, cursor);
        }
        for (struct cursor *cursor = check->cursors; cursor < last; cursor++) {
            if (is_level_with(cursor, next_offset))
                advance(check, cursor);
        }
    }
    for (struct cursor *cursor = check->cursors; cursor < last; cursor++)
        arena_free(&cursor->arena);
}

/* Where one live broker's logs of a topic begin and end. */
struct bounds {
    int64_t *starts;
    int64_t *ends;
};

static json_t *verify_partition(struct check check, const struct picture *picture,
                                const struct bounds *bounds)
{
    struct arena *arena = &check.cli->arena;
    struct ids replicas = check.topic->partitions.items[check.index].assignment.replicas;
    struct ids compared = {0};
    check.cursors = ARENA_NEW(arena, struct cursor, replicas.count);
    IDS_EACH (id, replicas) {
        const struct seen_broker *broker = picture_broker(picture, *id);
        const struct bounds *own = broker ? &bounds[broker - picture->brokers.items] : NULL;
        if (!own || own->starts[check.index] < 0 || own->ends[check.index] < 0)
            continue;
        check.start = max_i64(check.start, own->starts[check.index]);
        check.end = min_i64(check.end, own->ends[check.index]);
        check.cursors[check.count++].broker_id = *id;
        compared = ids_with(arena, compared, *id);
    }
    compare_all(&check);
    if (compared.count < replicas.count)
        note_fault(&check, UNKNOWN,
                   arena_printf(arena, "%s cannot be read",
                                brokers_text(arena, ids_minus(arena, replicas, compared))));
    return json_pack("{s:o, s:i, s:o, s:o, s:o, s:o, s:o}", "topic", json_text(check.topic->name),
                     "partition", check.index, "compared", zk_json_ids(compared), "from",
                     json_known(check.count ? check.start : UNKNOWN), "to",
                     json_known(check.count ? max_i64(check.end, check.start) : UNKNOWN),
                     "differs_at", json_known(check.difference), "problem", json_text(check.fault));
}

static void verify_topic(struct cli *cli, const struct picture *picture,
                         const struct seen_topic *topic, json_t *rows)
{
    struct slice policy =
        settings_value(survey_settings(cli, topic->name), SLICE("cleanup.policy"));
    struct check check = {
        .cli = cli,
        .topic = topic,
        .end = INT64_MAX,
        .difference = UNKNOWN,
        .compacted = policy.data && memmem(policy.data, policy.len, "compact", strlen("compact"))};
    struct bounds *bounds = ARENA_NEW(&cli->arena, struct bounds, picture->brokers.count);
    VEC_EACH (broker, &picture->brokers)
        bounds[broker - picture->brokers.items] =
            (struct bounds){offsets_of_broker(cli, picture, topic, broker->id, LOG_START),
                            offsets_of_broker(cli, picture, topic, broker->id, LOG_END)};
    for (; (size_t)check.index < topic->partitions.count; check.index++)
        json_array_append_new(rows, verify_partition(check, picture, bounds));
}

static int run(struct cli *cli)
{
    struct picture picture = survey(cli, cli_argument(cli, 0));
    json_t *rows = json_array(), *faulty = json_array();
    for (struct seen_topic **topic = picture_topics(&picture, &cli->arena); *topic; topic++)
        verify_topic(cli, &picture, *topic, rows);
    picture_free(&picture);

    size_t total = json_array_size(rows);
    int64_t offsets = 0;
    for (size_t i = 0; i < total; i++) {
        json_t *row = json_array_get(rows, i);
        offsets += number_in(row, "to") - number_in(row, "from");
        if (text_in(row, "problem"))
            json_array_append(faulty, row);
    }
    size_t faults = json_array_size(faulty);
    if (cli->json) {
        print_json(json_incref(rows));
    } else if (faults > 0) {
        print_table(faulty, "topic partition differs_at problem");
        say(TONE_BAD, "%zu of %zu partition%s did not pass.", faults, total, plural(total));
    } else {
        say(TONE_GOOD, "The replicas agree: %zu partition%s, %" PRId64 " offset%s.", total,
            plural(total), offsets, plural((size_t)offsets));
    }
    json_decref(rows);
    json_decref(faulty);
    return faults ? EXIT_UNWELL : EXIT_FINE;
}

const struct command verify_command = {
    .name = "verify",
    .arguments = "[TOPIC]",
    .summary = "Compare the replicas' contents, and name the first offset that differs",
    .details =
        "It reads what every replica holds below its high watermark, and checks each batch's\n"
        "checksum. Exits with 1 if replicas differ or one cannot be read.",
    .example = "verify orders",
    .run = run,
};
