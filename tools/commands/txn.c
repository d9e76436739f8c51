/* odradek txn: list, describe and abort. */
#include <inttypes.h>

#include "tools/cli/output.h"
#include "tools/cluster/survey.h"
#include "tools/cluster/transactions.h"
#include "tools/commands.h"

enum {
    ABORT_PATIENCE_MS = 30000,
    RETRY_MS = 50,
};

static int run_list(struct cli *cli)
{
    return listing_print(cli, &transaction_listing, "transaction state producer coordinator");
}

static const struct describe_transactions_response_state *describe(struct cli *cli, const char *id,
                                                                   int32_t *coordinator)
{
    struct problem problem;
    *coordinator = listing_coordinator(cli, &transaction_listing, id);
    const struct describe_transactions_response_state *state =
        transaction_describe(cli, id, *coordinator, &problem);
    if (!state)
        fail("cannot describe %s: %s. Try again.", id, problem.text);
    return state;
}

static bool is_open(const struct describe_transactions_response_state *state)
{
    return slice_is(state->transaction_state, "Ongoing");
}

static int run_describe(struct cli *cli)
{
    const char *id = cli_argument(cli, 0);
    int32_t coordinator;
    const struct describe_transactions_response_state *state = describe(cli, id, &coordinator);
    json_t *partitions = json_array();
    WIRE_EACH (topic, state, topics) {
        WIRE_EACH (index, topic, partitions)
            json_array_append_new(partitions,
                                  zk_json_text(arena_printf(&cli->arena, "%.*s-%d",
                                                            SLICE_ARGS(topic->topic), *index)));
    }
    int64_t open_ms =
        is_open(state) ? max_i64(cli->os->wall_ms - state->transaction_start_time_ms, 0) : UNKNOWN;
    json_t *row = json_pack(
        "{s:o, s:o, s:I, s:i, s:i, s:o, s:i, s:o}", "transaction", json_text(id), "state",
        zk_json_text(state->transaction_state), "producer", (json_int_t)state->producer_id, "epoch",
        state->producer_epoch, "coordinator", coordinator, "open_ms", json_known(open_ms),
        "timeout_ms", state->transaction_timeout_ms, "partitions", partitions);
    if (cli->json)
        print_json(row);
    else
        print_rows(cli, json_pack("[o]", row),
                   "transaction state producer epoch coordinator open_ms timeout_ms partitions");
    return EXIT_FINE;
}

/* As a new instance of its producer would: the coordinator aborts on every partition at once. */
static void fence(struct cli *cli, const char *id)
{
    int32_t coordinator;
    const struct describe_transactions_response_state *state = describe(cli, id, &coordinator);
    if (!is_open(state))
        fail("transaction %s is %.*s, so there is nothing to abort.", id,
             SLICE_ARGS(state->transaction_state));
    cli_confirm(cli, "This discards what transaction %s has written, and shuts its producer out.",
                id);

    struct init_producer_id_request request = {slice_from(id), state->transaction_timeout_ms, -1,
                                               -1};
    struct call call = {coordinator, API_INIT_PRODUCER_ID, 4, &request,
                        .timeout_ms = ABORT_PATIENCE_MS};
    int64_t deadline_ms = cli->os->now_ms + ABORT_PATIENCE_MS;
    const struct init_producer_id_response *response;
    while ((response = brokers_call(cli, call))->error_code == KAFKA_CONCURRENT_TRANSACTIONS &&
           cli->os->now_ms < deadline_ms)
        cli_pause(cli, RETRY_MS);
    brokers_check(response->error_code, SLICE_NULL, "abort %s", id);
}

static void write_abort_marker(struct cli *cli, const struct seen_topic *topic, int32_t index,
                               const struct describe_producers_response_active_producer *producer)
{
    struct write_txn_markers_request_topic where = {slice_from(topic->name), &index, 1};
    struct write_txn_markers_request_marker marker = {
        producer->producer_id, (int16_t)producer->producer_epoch, .topics = &where,
        .topics_count = 1, .coordinator_epoch = (int32_t)max_i64(producer->coordinator_epoch, 0)};
    struct write_txn_markers_request request = {&marker, 1};
    struct call call = {topic->partitions.items[index].leader, API_WRITE_TXN_MARKERS, 1, &request,
                        .timeout_ms = ABORT_PATIENCE_MS};
    const struct write_txn_markers_response *response = brokers_call(cli, call);
    WIRE_EACH (written, response, markers) {
        WIRE_EACH (each, written, topics) {
            WIRE_EACH (result, each, partitions)
                brokers_check(result->error_code, SLICE_NULL, "abort on %s-%d", topic->name, index);
        }
    }
}

/* A marker on one partition would tear a transaction that its coordinator may still commit. */
static void abort_hanging(struct cli *cli, const char *name, const char *partition)
{
    struct picture picture = survey(cli, name);
    const struct seen_topic *topic = picture_topic(&picture, slice_from(name));
    size_t index = survey_partitions(topic, partition).from;
    brokers_find(cli);
    const struct blocker *blocker = &blockers_find(cli, &picture, topic)[index];
    if (!blocker->producer)
        fail("no open transaction was found on %s-%zu. See odradek explain %s %zu", name, index,
             name, index);
    if (blocker->transactional_id)
        fail("that transaction does not hang. To abort all of it: odradek txn abort %s",
             shell_word(&cli->arena, blocker->transactional_id));
    if (!blocker->hanging)
        fail("a coordinator that is down may still end that transaction. See odradek status.");
    cli_confirm(
        cli, "This discards what producer %" PRId64 " wrote to %s-%zu from offset %" PRId64 " on.",
        blocker->producer->producer_id, name, index, blocker->producer->current_txn_start_offset);
    write_abort_marker(cli, topic, (int32_t)index, blocker->producer);
    picture_free(&picture);
}

static int run_abort(struct cli *cli)
{
    const char *id = cli_argument(cli, 0);
    const char *topic = cli_option(cli, "topic"), *partition = cli_option(cli, "partition");
    if (id && !topic && !partition)
        fence(cli, id);
    else if (!id && topic && partition)
        abort_hanging(cli, topic, partition);
    else
        fail("name either a transactional id, or --topic and --partition.");
    if (cli->json)
        print_json(json_pack("{s:s}", "result", "aborted"));
    else
        say(TONE_PLAIN, "The transaction is aborted.");
    return EXIT_FINE;
}

const struct command txn_list_command = {
    .name = "txn list",
    .summary = "List the transactional ids",
    .example = "txn list",
    .run = run_list,
};

const struct command txn_describe_command = {
    .name = "txn describe",
    .arguments = "ID",
    .summary = "Show a transaction's state, age and partitions",
    .example = "txn describe payments-1",
    .run = run_describe,
};

const struct command txn_abort_command = {
    .name = "txn abort",
    .arguments = "[ID]",
    .summary = "Abort an open transaction",
    .details =
        "A hanging transaction, which no coordinator knows, is named by its partition instead.",
    .example = "txn abort payments-1",
    OPTIONS({"topic", "TOPIC", "Where a transaction hangs", 't'},
            {"partition", "N", "And in which partition", 'p'}, YES_OPTION),
    .run = run_abort,
};
