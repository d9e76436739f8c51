/* odradek elect: return leadership to preferred replicas, or force a leader on offline partitions.
 */
#include "tools/cli/output.h"
#include "tools/cluster/brokers.h"
#include "tools/cluster/survey.h"
#include "tools/commands.h"

enum {
    ELECTION_TIMEOUT_MS = 30000
};

static bool needs_election(const struct picture *picture, const struct seen_partition *partition,
                           bool unclean)
{
    struct ids replicas = partition->assignment.replicas;
    if (unclean)
        return !picture_broker(picture, partition->leader);
    return replicas.count > 0 && partition->leader != replicas.items[0];
}

/* Returns how many partitions it chose. */
static size_t choose(struct cli *cli, const struct picture *picture,
                     struct elect_leaders_request *request)
{
    size_t chosen = 0;
    request->topic_partitions =
        ARENA_NEW(&cli->arena, struct elect_leaders_request_topic, picture->topics.count);
    for (struct seen_topic **topic = picture_topics(picture, &cli->arena); *topic; topic++) {
        struct span span = survey_partitions(*topic, cli_argument(cli, 1));
        struct elect_leaders_request_topic asked = {
            slice_from((*topic)->name), ARENA_NEW(&cli->arena, int32_t, span.to - span.from), 0};
        for (size_t i = span.from; i < span.to; i++) {
            if (needs_election(picture, &(*topic)->partitions.items[i], request->election_type))
                asked.partitions[asked.partitions_count++] = (int32_t)i;
        }
        if (asked.partitions_count > 0)
            request->topic_partitions[request->topic_partitions_count++] = asked;
        chosen += (size_t)asked.partitions_count;
    }
    return chosen;
}

static const char *outcome(int16_t error)
{
    switch (error) {
    case KAFKA_NONE:
        return "elected";
    case KAFKA_ELECTION_NOT_NEEDED:
        return "not needed";
    case KAFKA_PREFERRED_LEADER_NOT_AVAILABLE:
        return "the preferred replica is down or out of sync";
    case KAFKA_ELIGIBLE_LEADERS_NOT_AVAILABLE:
        return "no replica is up";
    default:
        return kafka_error_name(error);
    }
}

/* Returns whether every election succeeded. */
static bool elect(struct cli *cli, const struct elect_leaders_request *request, json_t *rows)
{
    struct call call = {brokers_controller(cli), API_ELECT_LEADERS, 2, request,
                        .timeout_ms = 2 * ELECTION_TIMEOUT_MS};
    const struct elect_leaders_response *response = brokers_call(cli, call);
    brokers_check(response->error_code, SLICE_NULL, "elect leaders");
    bool all = true;
    WIRE_EACH (topic, response, replica_election_results) {
        WIRE_EACH (result, topic, partition_result) {
            all &= !result->error_code || result->error_code == KAFKA_ELECTION_NOT_NEEDED;
            json_array_append_new(
                rows, json_pack("{s:o, s:i, s:s}", "topic", zk_json_text(topic->topic), "partition",
                                result->partition_id, "result", outcome(result->error_code)));
        }
    }
    return all;
}

static int run(struct cli *cli)
{
    bool unclean = cli_option(cli, "unclean") != NULL;
    struct picture picture = survey(cli, cli_argument(cli, 0));
    struct elect_leaders_request request = {unclean, .timeout_ms = ELECTION_TIMEOUT_MS};
    size_t chosen = choose(cli, &picture, &request);
    if (chosen > 0 && unclean)
        cli_confirm(cli, "This may lose acknowledged records of %zu partition%s.", chosen,
                    plural(chosen));
    json_t *rows = json_array();
    bool succeeded = chosen == 0 || elect(cli, &request, rows);
    if (chosen > 0 || cli->json) {
        print_rows(cli, rows, "topic partition result");
    } else {
        say(TONE_PLAIN, "Every partition has %s leader.", unclean ? "a" : "its preferred");
        json_decref(rows);
    }
    picture_free(&picture);
    return succeeded ? EXIT_FINE : EXIT_UNWELL;
}

const struct command elect_command = {
    .name = "elect",
    .arguments = "[TOPIC] [PARTITION]",
    .summary = "Give leadership back to the preferred replicas",
    .example = "elect orders",
    OPTIONS({"unclean", NULL, "Instead, let any replica lead an offline partition", 0}, YES_OPTION),
    .run = run,
};
