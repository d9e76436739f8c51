/* odradek reassign: plan a move of replicas, apply it, and follow or cancel it. */
#include "tools/cli/output.h"
#include "tools/cluster/brokers.h"
#include "tools/cluster/plan.h"
#include "tools/cluster/survey.h"
#include "tools/commands.h"

enum {
    TIMEOUT_MS = 30000,
    POLL_MS = 200,
    CONFIRM_MS = 10000,
    CONTROLLER_PATIENCE_MS = 60000,
};

#define APPLY_OPTION                                                        \
    {                                                                       \
        "apply", NULL, "Carry the plan out, and wait until it is done", 'a' \
    }

/* NULL while no controller answers. */
static const struct list_partition_reassignments_response *try_list(struct cli *cli,
                                                                    struct arena *arena)
{
    struct problem problem;
    const struct metadata_response *metadata =
        brokers_try(cli, &problem) ? brokers_metadata(cli, "", arena, &problem) : NULL;
    if (!metadata)
        return NULL;
    struct list_partition_reassignments_request request = {TIMEOUT_MS, .topics_count = -1};
    struct call call = {metadata->controller_id, API_LIST_PARTITION_REASSIGNMENTS, 0, &request,
                        .arena = arena};
    const struct list_partition_reassignments_response *response =
        brokers_try_call(cli, call, &problem);
    return response && !response->error_code ? response : NULL;
}

/* Rides out a change of controller. */
static const struct list_partition_reassignments_response *list(struct cli *cli,
                                                                struct arena *arena)
{
    brokers_find(cli);
    int64_t deadline_ms = cli->os->now_ms + CONTROLLER_PATIENCE_MS;
    for (; cli->os->now_ms < deadline_ms; cli_pause(cli, POLL_MS)) {
        const struct list_partition_reassignments_response *response = try_list(cli, arena);
        if (response)
            return response;
    }
    fail("no controller answers. Moves that have begun go on; see odradek status.");
}

static size_t count_moving(struct cli *cli)
{
    struct arena arena = {0};
    const struct list_partition_reassignments_response *moving = list(cli, &arena);
    size_t count = 0;
    WIRE_EACH (topic, moving, topics)
        count += (size_t)topic->partitions_count;
    arena_free(&arena);
    return count;
}

static void submit(struct cli *cli, struct alter_partition_reassignments_request *request)
{
    request->timeout_ms = TIMEOUT_MS;
    struct call call = {brokers_controller(cli), API_ALTER_PARTITION_REASSIGNMENTS, 0, request,
                        .timeout_ms = 2 * TIMEOUT_MS};
    const struct alter_partition_reassignments_response *response = brokers_call(cli, call);
    brokers_check(response->error_code, response->error_message, "reassign");
    WIRE_EACH (topic, response, responses) {
        WIRE_EACH (result, topic, partitions) {
            if (result->error_code != KAFKA_NO_REASSIGNMENT_IN_PROGRESS)
                brokers_check(result->error_code, result->error_message, "reassign %.*s-%d",
                              SLICE_ARGS(topic->name), result->partition_index);
        }
    }
}

static void begin(struct cli *cli, struct plan plan)
{
    struct alter_partition_reassignments_request request = {
        .topics =
            ARENA_NEW(&cli->arena, struct alter_partition_reassignments_request_topic, plan.count)};
    struct alter_partition_reassignments_request_partition *partitions =
        ARENA_NEW(&cli->arena, struct alter_partition_reassignments_request_partition, plan.count);
    for (size_t i = 0; i < plan.count; i++) {
        const struct move *move = &plan.moves[i];
        partitions[i] = (struct alter_partition_reassignments_request_partition){
            move->index, (int32_t *)move->to.items, (int32_t)move->to.count};
        if (i == 0 || move->topic != move[-1].topic)
            request.topics[request.topics_count++] =
                (struct alter_partition_reassignments_request_topic){slice_from(move->topic->name),
                                                                     &partitions[i], 0};
        request.topics[request.topics_count - 1].partitions_count++;
    }
    submit(cli, &request);
}

static void follow(struct cli *cli, size_t total)
{
    for (size_t shown = SIZE_MAX; shown > 0; cli_pause(cli, shown ? POLL_MS : 0)) {
        size_t moving = min_size(count_moving(cli), total);
        if (moving != shown && !cli->json)
            say(moving ? TONE_PLAIN : TONE_GOOD, "%zu of %zu moves have ended.", total - moving,
                total);
        fflush(stdout);
        shown = moving;
    }
}

static size_t count_elsewhere(struct cli *cli, struct plan plan)
{
    struct picture now = survey(cli, NULL);
    size_t count = 0;
    for (const struct move *move = plan.moves; move < plan.moves + plan.count; move++) {
        const struct seen_topic *topic = picture_topic(&now, slice_from(move->topic->name));
        count += !topic || (size_t)move->index >= topic->partitions.count ||
                 !ids_equal(topic->partitions.items[move->index].assignment.replicas, move->to);
    }
    picture_free(&now);
    return count;
}

/* A move also ends when someone cancels it. Its outcome shows a little after its end. */
static void confirm(struct cli *cli, struct plan plan)
{
    int64_t deadline_ms = cli->os->now_ms + CONFIRM_MS;
    for (size_t count; (count = count_elsewhere(cli, plan)) > 0; cli_pause(cli, POLL_MS)) {
        if (cli->os->now_ms >= deadline_ms)
            fail("%zu of the moves did not end as planned; someone may have cancelled them. Plan "
                 "again.",
                 count);
    }
}

static int carry_out(struct cli *cli, struct picture *picture, struct plan plan)
{
    json_t *rows = json_array();
    for (const struct move *move = plan.moves; move < plan.moves + plan.count; move++)
        json_array_append_new(rows, json_pack("{s:o, s:i, s:o, s:o}", "topic",
                                              json_text(move->topic->name), "partition",
                                              move->index, "from", zk_json_ids(move->from), "to",
                                              zk_json_ids(move->to)));
    bool applies = plan.count > 0 && cli_option(cli, "apply");
    if (plan.count > 0 || cli->json)
        print_rows(cli, rows, "topic partition from to");
    else
        json_decref(rows);
    if (!cli->json && plan.count == 0)
        say(TONE_PLAIN, "Nothing needs to move.");
    else if (!cli->json)
        say(TONE_PLAIN, "This copies %zu replica%s. %s", plan.copies, plural(plan.copies),
            applies ? "It goes on even if you stop watching." : "Add --apply to carry it out.");
    if (applies) {
        begin(cli, plan);
        follow(cli, plan.count);
        confirm(cli, plan);
    }
    if (applies && !cli->json)
        say(TONE_PLAIN, "odradek elect now gives leadership to the preferred replicas.");
    picture_free(picture);
    return EXIT_FINE;
}

static struct picture survey_at_rest(struct cli *cli, const char *topic)
{
    if (count_moving(cli) > 0)
        fail("replicas are moving already. See odradek reassign progress.");
    return survey(cli, topic);
}

static int run_drain(struct cli *cli)
{
    int32_t id = (int32_t)cli_number("the broker", cli_argument(cli, 0), 0, INT32_MAX);
    struct picture picture = survey_at_rest(cli, NULL);
    if (!picture_broker(&picture, id) &&
        !ids_contain(picture_missing_brokers(&picture, &cli->arena), id))
        fail("there is no broker %d. See odradek status.", id);
    struct plan plan;
    struct problem problem;
    if (!plan_drain(&picture, id, &cli->arena, &plan, &problem))
        fail("cannot drain broker %d: %s", id, problem.text);
    return carry_out(cli, &picture, plan);
}

static int run_rebalance(struct cli *cli)
{
    struct picture picture = survey_at_rest(cli, cli_argument(cli, 0));
    struct ids missing = picture_missing_brokers(&picture, &cli->arena);
    if (missing.count > 0)
        fail("cannot rebalance without %s. Start or drain what is down.",
             brokers_text(&cli->arena, missing));
    return carry_out(cli, &picture, plan_rebalance(&picture, &cli->arena));
}

static json_t *moving_json(const struct list_partition_reassignments_response *moving)
{
    json_t *rows = json_array();
    WIRE_EACH (topic, moving, topics) {
        WIRE_EACH (each, topic, partitions)
            json_array_append_new(
                rows,
                json_pack(
                    "{s:o, s:i, s:o, s:o, s:o}", "topic", zk_json_text(topic->name), "partition",
                    each->partition_index, "replicas",
                    zk_json_ids(ids_of(each->replicas, each->replicas_count)), "adding",
                    zk_json_ids(ids_of(each->adding_replicas, each->adding_replicas_count)),
                    "removing",
                    zk_json_ids(ids_of(each->removing_replicas, each->removing_replicas_count))));
    }
    return rows;
}

/* Returns how many there are. */
static size_t show_moving(struct cli *cli,
                          const struct list_partition_reassignments_response *moving)
{
    json_t *rows = moving_json(moving);
    size_t count = json_array_size(rows);
    if (count > 0 || cli->json) {
        print_rows(cli, rows, "topic partition replicas adding removing");
    } else {
        say(TONE_PLAIN, "Nothing is moving.");
        json_decref(rows);
    }
    return count;
}

static int run_progress(struct cli *cli)
{
    size_t count = show_moving(cli, list(cli, &cli->arena));
    if (count > 0 && cli_option(cli, "wait"))
        follow(cli, count);
    return EXIT_FINE;
}

static int run_cancel(struct cli *cli)
{
    const struct list_partition_reassignments_response *moving = list(cli, &cli->arena);
    if (show_moving(cli, moving) == 0)
        return EXIT_FINE;
    struct alter_partition_reassignments_request request = {0};
    WIRE_ARRAY(&cli->arena, &request, topics, alter_partition_reassignments_request_topic,
               moving->topics_count);
    WIRE_EACH (topic, moving, topics) {
        struct alter_partition_reassignments_request_topic *asked =
            &request.topics[topic - moving->topics];
        asked->name = topic->name;
        WIRE_ARRAY(&cli->arena, asked, partitions, alter_partition_reassignments_request_partition,
                   topic->partitions_count);
        WIRE_EACH (each, topic, partitions)
            asked->partitions[each - topic->partitions].partition_index = each->partition_index;
    }
    submit(cli, &request);
    if (!cli->json)
        say(TONE_PLAIN, "These moves are cancelled.");
    return EXIT_FINE;
}

const struct command reassign_drain_command = {
    .name = "reassign drain",
    .arguments = "BROKER",
    .summary = "Plan to move every replica off a broker",
    .example = "reassign drain 3 --apply",
    OPTIONS(APPLY_OPTION),
    .run = run_drain,
};

const struct command reassign_rebalance_command = {
    .name = "reassign rebalance",
    .arguments = "[TOPIC]",
    .summary = "Plan to even out replicas and leaders, with few moves",
    .example = "reassign rebalance --apply",
    OPTIONS(APPLY_OPTION),
    .run = run_rebalance,
};

const struct command reassign_progress_command = {
    .name = "reassign progress",
    .summary = "Show the partitions that are moving",
    .example = "reassign progress --wait",
    OPTIONS({"wait", NULL, "Follow them until they are done", 'w'}),
    .run = run_progress,
};

const struct command reassign_cancel_command = {
    .name = "reassign cancel",
    .summary = "Return the moving partitions to their former replicas",
    .example = "reassign cancel",
    .run = run_cancel,
};
