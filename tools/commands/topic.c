/* odradek topic: create, list, describe, alter and delete. */
#include "config/describe.h"
#include "config/edit.h"
#include "tools/cli/output.h"
#include "tools/cluster/brokers.h"
#include "tools/cluster/survey.h"
#include "tools/commands.h"

enum {
    CONTROLLER_TIMEOUT_MS = 30000,
    CALL_TIMEOUT_MS = CONTROLLER_TIMEOUT_MS + 5000,
    BROKERS_CHOICE = -1,
};

#define SET_OPTION                                                  \
    {                                                               \
        "set", "KEY=VALUE", "A topic setting; may be repeated", 's' \
    }

struct edit_list {
    struct incremental_alter_configs_request_config *items;
    int32_t count;
};

static struct edit_list edits_given(struct cli *cli)
{
    struct edit_list edits = {
        ARENA_NEW(&cli->arena, struct incremental_alter_configs_request_config, cli->options.count),
        0};
    VEC_EACH (option, &cli->options) {
        bool sets = strcmp(option->name, "set") == 0;
        if (!sets && strcmp(option->name, "unset") != 0)
            continue;
        struct slice value = slice_from(option->value), name;
        slice_split(&value, '=', &name);
        if (name.len == 0 || sets != (value.data != NULL))
            fail("--%s takes %s, not '%s'.", option->name, sets ? "KEY=VALUE" : "KEY",
                 option->value);
        edits.items[edits.count++] = (struct incremental_alter_configs_request_config){
            name, sets ? EDIT_SET : EDIT_DELETE, value};
    }
    return edits;
}

static const void *call_controller(struct cli *cli, int16_t api, int16_t version, const void *body)
{
    return brokers_call(cli, (struct call){brokers_controller(cli), api, version, body,
                                           .timeout_ms = CALL_TIMEOUT_MS});
}

static int report(const struct cli *cli, const char *done)
{
    const char *name = cli_argument(cli, 0);
    if (cli->json)
        print_json(json_pack("{s:o, s:s}", "topic", json_text(name), "result", done));
    else
        say(TONE_PLAIN, "Topic %s is %s.", name, done);
    return EXIT_FINE;
}

static int run_create(struct cli *cli)
{
    const char *name = cli_argument(cli, 0);
    struct edit_list edits = edits_given(cli);
    struct create_topics_request_topic topic = {
        .name = slice_from(name),
        .num_partitions =
            (int32_t)cli_option_number(cli, "partitions", BROKERS_CHOICE, 1, INT32_MAX),
        .replication_factor =
            (int16_t)cli_option_number(cli, "replicas", BROKERS_CHOICE, 1, INT16_MAX),
    };
    WIRE_ARRAY(&cli->arena, &topic, configs, create_topics_request_config, edits.count);
    for (int32_t i = 0; i < edits.count; i++)
        topic.configs[i] =
            (struct create_topics_request_config){edits.items[i].name, edits.items[i].value};
    struct create_topics_request request = {&topic, 1, .timeout_ms = CONTROLLER_TIMEOUT_MS};
    const struct create_topics_response *response =
        call_controller(cli, API_CREATE_TOPICS, 5, &request);
    WIRE_EACH (result, response, topics)
        brokers_check(result->error_code, result->error_message, "create %s", name);
    return report(cli, "created");
}

static json_t *topic_json(const struct picture *picture, const struct seen_topic *topic)
{
    size_t counts[HEALTH_KINDS] = {0};
    topic_count_health(picture, topic, counts);
    size_t replicas =
        topic->partitions.count ? topic->partitions.items[0].assignment.replicas.count : 0;
    return json_pack("{s:o, s:i, s:i, s:i, s:i}", "topic", json_text(topic->name), "partitions",
                     (int)topic->partitions.count, "replicas", (int)replicas, "offline",
                     (int)counts[OFFLINE], "under_replicated",
                     (int)(counts[UNDER_REPLICATED] + counts[BELOW_MINIMUM]));
}

static int run_list(struct cli *cli)
{
    struct picture picture = survey(cli, NULL);
    json_t *rows = json_array();
    for (struct seen_topic **topic = picture_topics(&picture, &cli->arena); *topic; topic++)
        json_array_append_new(rows, topic_json(&picture, *topic));
    print_rows(cli, rows, "topic partitions replicas offline under_replicated");
    picture_free(&picture);
    return EXIT_FINE;
}

static json_t *settings_json(struct cli *cli, const char *topic)
{
    static const char *const sources[] = {
        [CONFIG_FROM_TOPIC] = "topic",
        [CONFIG_FROM_DYNAMIC_BROKER] = "broker",
        [CONFIG_FROM_DYNAMIC_DEFAULT] = "cluster",
        [CONFIG_FROM_STATIC] = "file",
        [CONFIG_FROM_DEFAULT] = "default",
    };
    json_t *rows = json_array();
    const struct describe_configs_response_result *settings = survey_settings(cli, topic);
    WIRE_EACH (entry, settings, configs) {
        size_t source = (uint8_t)entry->config_source;
        if (source != CONFIG_FROM_DEFAULT || cli_option(cli, "all"))
            json_array_append_new(
                rows, json_pack("{s:o, s:o, s:o}", "setting", zk_json_text(entry->name), "value",
                                zk_json_text(entry->value), "source",
                                json_text(source < COUNT_OF(sources) ? sources[source] : NULL)));
    }
    return rows;
}

static int run_describe(struct cli *cli)
{
    const char *name = cli_argument(cli, 0);
    struct picture picture = survey(cli, name);
    const struct seen_topic *topic = picture_topic(&picture, slice_from(name));
    json_t *settings =
        survey_minimums(cli, &picture, true) ? settings_json(cli, name) : json_null();
    json_t *partitions = json_array();
    for (size_t i = 0; i < topic->partitions.count; i++)
        json_array_append_new(partitions, partition_json(&picture, topic, i));
    picture_free(&picture);

    if (cli->json) {
        print_json(json_pack("{s:s, s:o, s:o}", "topic", name, "partitions", partitions, "settings",
                             settings));
        return EXIT_FINE;
    }
    print_rows(cli, partitions, PARTITION_COLUMNS);
    say_nothing();
    if (json_array_size(settings) > 0)
        print_table(settings, "setting value source");
    else
        say(TONE_PLAIN, json_is_null(settings) ? "Its settings are unknown, as no broker answers."
                                               : "Every setting has its default.");
    json_decref(settings);
    return EXIT_FINE;
}

static bool may_destroy(const struct incremental_alter_configs_request_config *edit,
                        const struct describe_configs_response_result *settings)
{
    struct slice current = settings_value(settings, edit->name);
    if (edit->value.data && slice_equal(edit->value, current))
        return false;
    if (slice_is(edit->name, "unclean.leader.election.enable"))
        return !slice_is(edit->value, "false");
    if (slice_is(edit->name, "cleanup.policy"))
        return true;
    if (!slice_is(edit->name, "retention.ms") && !slice_is(edit->name, "retention.bytes"))
        return false;
    int64_t before, after;
    if (!slice_to_i64(current, &before) || !slice_to_i64(edit->value, &after))
        return true;
    return after >= 0 && (before < 0 || after < before);
}

static void alter_settings(struct cli *cli, const char *name, struct edit_list edits,
                           bool validate_only)
{
    struct incremental_alter_configs_request_resource resource = {RESOURCE_TOPIC, slice_from(name),
                                                                  edits.items, edits.count};
    struct incremental_alter_configs_request request = {&resource, 1, validate_only};
    const struct incremental_alter_configs_response *response =
        call_controller(cli, API_INCREMENTAL_ALTER_CONFIGS, 1, &request);
    WIRE_EACH (result, response, responses)
        brokers_check(result->error_code, result->error_message, "alter %s", name);
}

static void check_edits(struct cli *cli, const char *name, struct edit_list edits)
{
    const struct describe_configs_response_result *settings = survey_settings(cli, name);
    alter_settings(cli, name, edits, true);
    for (int32_t i = 0; i < edits.count; i++) {
        struct slice key = edits.items[i].name;
        if (!settings_value(settings, key).data)
            complain("'%.*s' is not a topic setting. See odradek settings.", SLICE_ARGS(key));
        if (may_destroy(&edits.items[i], settings))
            cli_confirm(cli, "Changing %.*s may delete records of %s.", SLICE_ARGS(key), name);
    }
}

static void add_partitions(struct cli *cli, const char *name, int32_t total)
{
    struct create_partitions_request_topic topic = {slice_from(name), total,
                                                    .assignments_count = -1};
    struct create_partitions_request request = {&topic, 1, .timeout_ms = CONTROLLER_TIMEOUT_MS};
    const struct create_partitions_response *response =
        call_controller(cli, API_CREATE_PARTITIONS, 2, &request);
    WIRE_EACH (result, response, results)
        brokers_check(result->error_code, result->error_message, "add partitions to %s", name);
}

static int run_alter(struct cli *cli)
{
    const char *name = cli_argument(cli, 0);
    struct edit_list edits = edits_given(cli);
    int32_t partitions = (int32_t)cli_option_number(cli, "partitions", 0, 1, INT32_MAX);
    if (edits.count == 0 && partitions == 0)
        fail("say what to alter, with --set, --unset or --partitions.");
    struct picture picture = survey(cli, name);
    picture_free(&picture);
    if (edits.count > 0)
        check_edits(cli, name, edits);
    if (partitions > 0)
        add_partitions(cli, name, partitions);
    if (edits.count > 0)
        alter_settings(cli, name, edits, false);
    return report(cli, "altered");
}

static int run_delete(struct cli *cli)
{
    const char *name = cli_argument(cli, 0);
    struct picture picture = survey(cli, name);
    picture_free(&picture);
    cli_confirm(cli, "This deletes topic %s and all its records.", name);
    struct slice topic = slice_from(name);
    struct delete_topics_request request = {
        .topic_names = &topic, .topic_names_count = 1, .timeout_ms = CONTROLLER_TIMEOUT_MS};
    const struct delete_topics_response *response =
        call_controller(cli, API_DELETE_TOPICS, 5, &request);
    WIRE_EACH (result, response, responses) {
        if (result->error_code == KAFKA_REQUEST_TIMED_OUT)
            return report(cli, "marked for deletion");
        brokers_check(result->error_code, result->error_message, "delete %s", name);
    }
    return report(cli, "deleted");
}

const struct command topic_create_command = {
    .name = "topic create",
    .arguments = "TOPIC",
    .summary = "Create a topic",
    .example = "topic create orders --partitions 6 --set retention.ms=86400000",
    OPTIONS({"partitions", "N", "How many partitions (the broker's num.partitions)", 'p'},
            {"replicas", "N", "How many of each (its default.replication.factor)", 'r'},
            SET_OPTION),
    .run = run_create,
};

const struct command topic_list_command = {
    .name = "topic list",
    .summary = "List the topics",
    .example = "topic list",
    .run = run_list,
};

const struct command topic_describe_command = {
    .name = "topic describe",
    .arguments = "TOPIC",
    .summary = "Show a topic's partitions and settings",
    .example = "topic describe orders",
    OPTIONS({"all", NULL, "Also show the settings that have their default", 'a'}),
    .run = run_describe,
};

const struct command topic_alter_command = {
    .name = "topic alter",
    .arguments = "TOPIC",
    .summary = "Change a topic's settings, or add partitions",
    .example = "topic alter orders --set min.insync.replicas=2",
    OPTIONS({"partitions", "N", "Grow to this many partitions", 'p'}, SET_OPTION,
            {"unset", "KEY", "Return a setting to the broker's; may be repeated", 'u'}, YES_OPTION),
    .run = run_alter,
};

const struct command topic_delete_command = {
    .name = "topic delete",
    .arguments = "TOPIC",
    .summary = "Delete a topic and its records",
    .example = "topic delete orders --yes",
    OPTIONS(YES_OPTION),
    .run = run_delete,
};
