/* odradek explain: where a partition stands, what it survives, and what to do if it is stuck. */
#include <inttypes.h>

#include "tools/cli/output.h"
#include "tools/cluster/brokers.h"
#include "tools/cluster/offsets.h"
#include "tools/cluster/survey.h"
#include "tools/cluster/transactions.h"
#include "tools/commands.h"

struct inquiry {
    struct arena *arena;
    const struct picture *picture;
    const struct seen_topic *topic;
    int64_t *high_watermarks;
    const struct blocker *blockers;
    int64_t **log_ends; /* For each of the picture's brokers; NULL if none answers. */
};

static int64_t log_end(const struct inquiry *inquiry, int32_t broker_id, size_t index)
{
    const struct seen_broker *broker = picture_broker(inquiry->picture, broker_id);
    if (!broker || !inquiry->log_ends)
        return UNKNOWN;
    return inquiry->log_ends[broker - inquiry->picture->brokers.items][index];
}

static json_t *replica_json(const struct inquiry *inquiry, size_t index, int32_t id)
{
    const struct seen_partition *partition = &inquiry->topic->partitions.items[index];
    bool up = picture_broker(inquiry->picture, id) != NULL;
    int64_t end = log_end(inquiry, id, index);
    int64_t leaders_end = log_end(inquiry, partition->leader, index);
    const char *role = up && id == partition->leader ? "leader" : "follower";
    if (ids_contain(partition->assignment.adding, id))
        role = "arriving";
    /* The brokers are asked in turn, so a follower may seem to be ahead. */
    int64_t lag = end < 0 || leaders_end < 0 ? UNKNOWN : max_i64(leaders_end - end, 0);
    return json_pack("{s:i, s:s, s:b, s:o, s:o}", "broker", id, "role", up ? role : "down",
                     "in_sync", up && ids_contain(partition->isr, id), "end_offset",
                     json_known(end), "lag", json_known(lag));
}

static struct ids those_down(const struct inquiry *inquiry, struct ids brokers)
{
    struct ids down = {0};
    IDS_EACH (id, brokers) {
        if (!picture_broker(inquiry->picture, *id))
            down = ids_with(inquiry->arena, down, *id);
    }
    return down;
}

static const char *offline_advice(const struct inquiry *inquiry, size_t index)
{
    const struct seen_partition *partition = &inquiry->topic->partitions.items[index];
    struct ids replicas = partition->assignment.replicas;
    struct arena *arena = inquiry->arena;
    struct ids down = those_down(inquiry, replicas);
    struct ids last_in_sync = those_down(inquiry, partition->isr);
    if (down.count == replicas.count)
        return arena_printf(arena, "Start %s.", brokers_text(arena, down)).data;
    if (!picture_broker(inquiry->picture, inquiry->picture->controller_id))
        return "There is no controller to elect a leader. See the brokers' logs.";
    if (last_in_sync.count == 0 && down.count == 0)
        return "The controller should elect a leader at once. If it does not, see its log.";
    /* One that left the ISR when that fell to one member still holds every committed record. */
    struct ids others = ids_minus(arena, down, last_in_sync);
    const char *second_choice =
        last_in_sync.count && others.count
            ? arena_printf(arena, " Failing that, start %s.", brokers_text(arena, others)).data
            : "";
    return arena_printf(
               arena,
               "Start %s, which may alone hold the last records.%s If that cannot be done, "
               "odradek elect %s %zu --unclean goes on without them.",
               brokers_text(arena, last_in_sync.count ? last_in_sync : down), second_choice,
               inquiry->topic->name, index)
        .data;
}

/* NULL if there is nothing to do. */
static const char *advice(const struct inquiry *inquiry, size_t index, enum health health)
{
    const struct seen_partition *partition = &inquiry->topic->partitions.items[index];
    struct arena *arena = inquiry->arena;
    struct ids replicas = partition->assignment.replicas;
    struct ids down = those_down(inquiry, replicas);
    if (health == OFFLINE)
        return offline_advice(inquiry, index);
    if (down.count > 0)
        return arena_printf(
                   arena,
                   "Start %s. To replace one that is lost for good: odradek reassign drain %d",
                   brokers_text(arena, down), down.items[0])
            .data;
    if (health != HEALTHY)
        return arena_printf(arena,
                            "Wait for %s to catch up. If the lag does not fall, see its log.",
                            brokers_text(arena, ids_minus(arena, replicas, partition->isr)))
            .data;
    if (replicas.count > 0 && partition->leader != replicas.items[0] &&
        ids_contain(partition->isr, replicas.items[0]))
        return arena_printf(arena, "Broker %d is its preferred leader: odradek elect %s %zu",
                            replicas.items[0], inquiry->topic->name, index)
            .data;
    return NULL;
}

static const char *blocker_text(const struct inquiry *inquiry, size_t index)
{
    const struct blocker *blocker = &inquiry->blockers[index];
    const char *id = blocker->transactional_id;
    if (id)
        return arena_printf(inquiry->arena,
                            "Transaction %s has been open for %" PRId64
                            " s. To end it: odradek txn abort %s",
                            id, blocker->open_ms / 1000, shell_word(inquiry->arena, id))
            .data;
    if (blocker->hanging)
        return arena_printf(inquiry->arena,
                            "A transaction hangs there. To end it: odradek txn abort --topic %s "
                            "--partition %zu",
                            inquiry->topic->name, index)
            .data;
    return "A transaction is open there, and its coordinator does not answer.";
}

static json_t *blocker_json(const struct inquiry *inquiry, size_t index)
{
    const struct blocker *blocker = inquiry->blockers ? &inquiry->blockers[index] : NULL;
    if (!blocker || !blocker->producer)
        return json_null();
    return json_pack("{s:o, s:I, s:I, s:o, s:b, s:o}", "transaction",
                     json_text(blocker->transactional_id), "producer",
                     (json_int_t)blocker->producer->producer_id, "first_offset",
                     (json_int_t)blocker->producer->current_txn_start_offset, "open_ms",
                     json_known(blocker->open_ms), "hanging", blocker->hanging, "advice",
                     json_text(blocker_text(inquiry, index)));
}

static json_t *explanation_json(const struct inquiry *inquiry, size_t index)
{
    const struct seen_topic *topic = inquiry->topic;
    const struct seen_partition *partition = &topic->partitions.items[index];
    enum health health = partition_health(inquiry->picture, topic, partition);
    int64_t in_sync = (int64_t)partition_live_isr(inquiry->picture, partition);
    int64_t minimum = (int64_t)partition_minimum(topic, partition);
    bool known = topic->min_insync_replicas != UNKNOWN;

    json_t *logs = json_array();
    IDS_EACH (id, partition->assignment.replicas)
        json_array_append_new(logs, replica_json(inquiry, index, *id));
    bool refused = health >= BELOW_MINIMUM;
    json_t *json = partition_json(inquiry->picture, topic, index);
    json_object_update_new(
        json,
        json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "logs", logs, "high_watermark",
                  json_known(inquiry->high_watermarks ? inquiry->high_watermarks[index] : UNKNOWN),
                  "minimum_isr", json_known(known ? minimum : UNKNOWN), "acks_all",
                  known || refused ? json_boolean(!refused) : json_null(),
                  "failures_while_writable",
                  json_known(known && !refused ? in_sync - minimum : UNKNOWN),
                  "failures_while_readable", json_known(health == OFFLINE ? UNKNOWN : in_sync - 1),
                  "advice", json_text(advice(inquiry, index, health))));
    json_object_set_new(json, "open_transaction", blocker_json(inquiry, index));
    return json;
}

static void print_prospects(const json_t *json, enum health health)
{
    int64_t writable = number_in(json, "failures_while_writable");
    int64_t readable = number_in(json, "failures_while_readable");
    int64_t minimum = number_in(json, "minimum_isr");
    if (health == OFFLINE) {
        say(TONE_BAD, "It can be neither read nor written.");
        return;
    }
    if (minimum == UNKNOWN)
        say(TONE_WARNING, "Whether acks=all succeeds is unknown, as no broker answers.");
    else
        say(writable < 0 ? TONE_BAD : TONE_PLAIN,
            "acks=all %s: %" PRId64 " in sync, %" PRId64 " needed.",
            writable < 0 ? "is refused" : "succeeds", readable + 1, minimum);
    if (writable >= 0)
        print(TONE_PLAIN, "It stays writable through %" PRId64 " more failure%s, and ", writable,
              plural((size_t)writable));
    say(TONE_PLAIN, "%sreadable through %" PRId64 "%s.", writable < 0 ? "It stays " : "", readable,
        writable >= 0   ? ""
        : readable == 1 ? " more failure"
                        : " more failures");
}

static void print_explanation(const struct inquiry *inquiry, size_t index, const json_t *json)
{
    static const enum tone tones[] = {TONE_GOOD, TONE_WARNING, TONE_BAD, TONE_BAD};
    const struct seen_partition *partition = &inquiry->topic->partitions.items[index];
    enum health health = partition_health(inquiry->picture, inquiry->topic, partition);
    print(tones[health], "%s-%zu is %s.", inquiry->topic->name, index,
          health == BELOW_MINIMUM ? "below its minimum ISR" : health_text(health));
    if (health != OFFLINE)
        print(TONE_PLAIN, " Broker %d leads it at epoch %d.", partition->leader,
              partition->leader_epoch);
    if (number_in(json, "high_watermark") != UNKNOWN)
        print(TONE_PLAIN, " Its high watermark is %" PRId64 ".", number_in(json, "high_watermark"));
    say_nothing();
    print_table(json_object_get(json, "logs"), "broker role in_sync end_offset lag");
    print_prospects(json, health);
    const json_t *blocker = json_object_get(json, "open_transaction");
    if (json_is_object(blocker))
        say(TONE_WARNING, "read_committed consumers stop at offset %" PRId64 ". %s",
            number_in(blocker, "first_offset"), text_in(blocker, "advice"));
    const char *text = text_in(json, "advice");
    if (text)
        say(TONE_PLAIN, "%s", text);
}

static void ask_brokers(struct cli *cli, struct inquiry *inquiry)
{
    const struct picture *picture = inquiry->picture;
    inquiry->high_watermarks = offsets_of_leaders(cli, picture, inquiry->topic, HIGH_WATERMARK);
    inquiry->blockers = blockers_find(cli, picture, inquiry->topic);
    inquiry->log_ends = ARENA_NEW(&cli->arena, int64_t *, picture->brokers.count);
    for (size_t i = 0; i < picture->brokers.count; i++)
        inquiry->log_ends[i] =
            offsets_of_broker(cli, picture, inquiry->topic, picture->brokers.items[i].id, LOG_END);
}

static int run(struct cli *cli)
{
    const char *name = cli_argument(cli, 0);
    struct picture picture = survey(cli, name);
    struct inquiry inquiry = {&cli->arena, &picture,
                              .topic = picture_topic(&picture, slice_from(name))};
    struct span span = survey_partitions(inquiry.topic, cli_argument(cli, 1));
    if (survey_minimums(cli, &picture, true))
        ask_brokers(cli, &inquiry);

    json_t *all = json_array();
    for (size_t i = span.from; i < span.to; i++) {
        json_t *json = explanation_json(&inquiry, i);
        json_array_append_new(all, json);
        if (!cli->json && i > span.from)
            say_nothing();
        if (!cli->json)
            print_explanation(&inquiry, i, json);
    }
    if (cli->json)
        print_json(all);
    else
        json_decref(all);
    picture_free(&picture);
    return EXIT_FINE;
}

const struct command explain_command = {
    .name = "explain",
    .arguments = "TOPIC [PARTITION]",
    .summary = "Show a partition's replicas, what it survives, and how to mend it",
    .example = "explain orders 0",
    .run = run,
};
