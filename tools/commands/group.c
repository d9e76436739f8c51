/* odradek group: list, describe and reset. */
#include <inttypes.h>

#include "tools/cli/output.h"
#include "tools/cluster/brokers.h"
#include "tools/cluster/consumers.h"
#include "tools/cluster/offsets.h"
#include "tools/cluster/survey.h"
#include "tools/commands.h"

static int run_list(struct cli *cli)
{
    return listing_print(cli, &group_listing, "group state protocol coordinator");
}

static json_t *describe(struct cli *cli, const struct picture *picture)
{
    const char *group = cli_argument(cli, 0);
    struct problem problem;
    json_t *json = consumers_describe(cli, picture, group,
                                      listing_coordinator(cli, &group_listing, group), &problem);
    if (!json)
        fail("cannot describe %s: %s. Try again.", group, problem.text);
    return json;
}

static int run_describe(struct cli *cli)
{
    struct picture picture = survey(cli, NULL);
    json_t *json = describe(cli, &picture);
    picture_free(&picture);
    if (cli->json) {
        print_json(json);
        return EXIT_FINE;
    }
    size_t members = (size_t)number_in(json, "members");
    say(TONE_PLAIN,
        "Group %s is %s, with %zu member%s and a lag of %" PRId64 ". Broker %" PRId64
        " coordinates it.",
        text_in(json, "group"), text_in(json, "state"), members, plural(members),
        number_in(json, "lag"), number_in(json, "coordinator"));
    say_nothing();
    print_table(json_object_get(json, "partitions"),
                "topic partition committed end lag client host");
    json_decref(json);
    return EXIT_FINE;
}

/* The offset to go to, before it is brought within each log. */
static int64_t wanted_offset(const struct cli *cli)
{
    const char *to = cli_option(cli, "to");
    int64_t offset;
    if (to && strcmp(to, "earliest") == 0)
        return 0;
    if (to && strcmp(to, "latest") == 0)
        return INT64_MAX;
    if (!to || !slice_to_i64(slice_from(to), &offset) || offset < 0)
        fail("say where to, with --to earliest, --to latest or --to OFFSET.");
    return offset;
}

/* One offset for each partition. */
static const int64_t *committed_in(const json_t *group, const struct seen_topic *topic,
                                   struct arena *arena)
{
    int64_t *offsets = offsets_unknown(arena, topic->partitions.count);
    const json_t *rows = json_object_get(group, "partitions");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (strcmp(text_in(row, "topic"), topic->name) == 0)
            offsets[number_in(row, "partition")] = number_in(row, "committed");
    }
    return offsets;
}

static void commit(struct cli *cli, const json_t *group, struct offset_commit_request_topic *topic)
{
    struct offset_commit_request request;
    offset_commit_request_init(&request);
    request.group_id = slice_from(cli_argument(cli, 0));
    request.topics = topic;
    request.topics_count = 1;
    struct call call = {(int32_t)number_in(group, "coordinator"), API_OFFSET_COMMIT, 8,
                        .body = &request};
    const struct offset_commit_response *response = brokers_call(cli, call);
    WIRE_EACH (each, response, topics) {
        WIRE_EACH (result, each, partitions)
            brokers_check(result->error_code, SLICE_NULL, "reset partition %d",
                          result->partition_index);
    }
}

static int run_reset(struct cli *cli)
{
    int64_t wanted = wanted_offset(cli);
    const char *name = cli_argument(cli, 1);
    struct picture picture = survey(cli, name);
    const struct seen_topic *topic = picture_topic(&picture, slice_from(name));
    struct span span = survey_partitions(topic, cli_argument(cli, 2));
    json_t *group = describe(cli, &picture);
    if (number_in(group, "members") > 0)
        fail("group %s has members. Stop them first.", cli_argument(cli, 0));

    const int64_t *committed = committed_in(group, topic, &cli->arena);
    const int64_t *starts = offsets_of_leaders(cli, &picture, topic, LOG_START);
    const int64_t *ends = offsets_of_leaders(cli, &picture, topic, HIGH_WATERMARK);
    struct offset_commit_request_topic commits = {.name = slice_from(name)};
    WIRE_ARRAY(&cli->arena, &commits, partitions, offset_commit_request_partition,
               span.to - span.from);
    json_t *rows = json_array();
    for (size_t i = span.from; i < span.to; i++) {
        if (starts[i] < 0 || ends[i] < 0)
            fail("the offsets of %s-%zu are unknown. See odradek explain %s %zu", name, i, name, i);
        struct offset_commit_request_partition *each = &commits.partitions[i - span.from];
        each->partition_index = (int32_t)i;
        each->committed_offset = min_i64(max_i64(wanted, starts[i]), ends[i]);
        json_array_append_new(rows, json_pack("{s:s, s:i, s:o, s:I}", "topic", name, "partition",
                                              (int)i, "from", json_known(committed[i]), "to",
                                              (json_int_t)each->committed_offset));
    }
    print_rows(cli, rows, "topic partition from to");
    cli_confirm(cli, "This replaces those offsets of group %s.", cli_argument(cli, 0));
    commit(cli, group, &commits);
    if (!cli->json)
        say(TONE_PLAIN, "The offsets are reset.");
    json_decref(group);
    picture_free(&picture);
    return EXIT_FINE;
}

const struct command group_list_command = {
    .name = "group list",
    .summary = "List the consumer groups",
    .example = "group list",
    .run = run_list,
};

const struct command group_describe_command = {
    .name = "group describe",
    .arguments = "GROUP",
    .summary = "Show a group's offsets, lag and members",
    .example = "group describe billing",
    .run = run_describe,
};

const struct command group_reset_command = {
    .name = "group reset",
    .arguments = "GROUP TOPIC [PARTITION]",
    .summary = "Move the offsets of a group that has no members",
    .example = "group reset billing orders --to earliest",
    OPTIONS({"to", "WHERE", "earliest, latest, or an offset", 't'}, YES_OPTION),
    .run = run_reset,
};
