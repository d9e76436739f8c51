/* odradek status: is the cluster healthy? */
#include "tools/cli/output.h"
#include "tools/cluster/brokers.h"
#include "tools/cluster/survey.h"
#include "tools/commands.h"

enum {
    POLL_MS = 100,
    MOST_AILING_SHOWN = 10,
};

struct status {
    struct picture picture;
    struct ids missing;
    size_t counts[HEALTH_KINDS];
    size_t partitions;
    size_t wanted_brokers;
    bool minimums_known;
};

/* NULL if the cluster is healthy. */
static const char *complaint(const struct status *status)
{
    const struct picture *picture = &status->picture;
    if (picture->brokers.count == 0)
        return "No broker is up.";
    if (!picture_broker(picture, picture->controller_id))
        return "There is no controller.";
    if (status->counts[OFFLINE] > 0)
        return "Some partitions can be neither read nor written.";
    if (status->counts[BELOW_MINIMUM] > 0)
        return "Some partitions refuse acks=all.";
    if (status->counts[UNDER_REPLICATED] > 0)
        return "Some replicas are out of sync.";
    return picture->brokers.count < status->wanted_brokers ? "Too few brokers are up." : NULL;
}

static bool take_status(struct cli *cli, struct status *status, struct problem *problem)
{
    *status = (struct status){.wanted_brokers = status->wanted_brokers};
    if (!survey_try(cli, NULL, &status->picture, problem))
        return false;
    status->missing = picture_missing_brokers(&status->picture, &cli->arena);
    return true;
}

static void count(struct status *status)
{
    memset(status->counts, 0, sizeof status->counts);
    status->partitions = 0;
    MAP_EACH (topic, &status->picture.topics, struct seen_topic) {
        topic_count_health(&status->picture, topic, status->counts);
        status->partitions += topic->partitions.count;
    }
}

static json_t *broker_json(const struct picture *picture, int32_t id)
{
    const struct seen_broker *broker = picture_broker(picture, id);
    json_int_t leads = 0, replicas = 0;
    MAP_EACH (topic, &picture->topics, struct seen_topic) {
        VEC_EACH (partition, &topic->partitions) {
            leads += broker && partition->leader == id;
            replicas += ids_contain(partition->assignment.replicas, id);
        }
    }
    const char *state = id == picture->controller_id ? "controller" : "up";
    return json_pack("{s:i, s:s, s:o, s:o, s:I, s:I}", "broker", id, "state",
                     broker ? state : "down", "address", json_text(broker ? broker->address : NULL),
                     "rack", json_text(broker ? broker->rack : NULL), "leads", leads, "replicas",
                     replicas);
}

static json_t *brokers_json(const struct status *status)
{
    json_t *rows = json_array();
    VEC_EACH (broker, &status->picture.brokers)
        json_array_append_new(rows, broker_json(&status->picture, broker->id));
    IDS_EACH (id, status->missing)
        json_array_append_new(rows, broker_json(&status->picture, *id));
    return rows;
}

/* The worst first. */
static json_t *ailing_json(const struct picture *picture, size_t most, struct arena *arena)
{
    json_t *rows = json_array();
    struct seen_topic **topics = picture_topics(picture, arena);
    for (enum health health = OFFLINE; health > HEALTHY; health--) {
        for (struct seen_topic **topic = topics; *topic; topic++) {
            for (size_t i = 0; i < (*topic)->partitions.count && json_array_size(rows) < most;
                 i++) {
                if (partition_health(picture, *topic, &(*topic)->partitions.items[i]) == health)
                    json_array_append_new(rows, partition_json(picture, *topic, i));
            }
        }
    }
    return rows;
}

/* As in Kafka, a partition below its minimum is also under-replicated. */
static size_t under_replicated(const struct status *status)
{
    return status->counts[UNDER_REPLICATED] + status->counts[BELOW_MINIMUM];
}

static json_t *status_json(const struct status *status, struct arena *arena)
{
    const struct picture *picture = &status->picture;
    return json_pack(
        "{s:b, s:o, s:o, s:o, s:o, s:o, s:i, s:i, s:i, s:i, s:o, s:o}", "healthy",
        !complaint(status), "problem", json_text(complaint(status)), "cluster_id",
        json_text(picture->cluster_id), "controller", json_known(picture->controller_id),
        "controller_epoch", json_known(picture->controller_epoch), "brokers", brokers_json(status),
        "topics", (int)picture->topics.count, "partitions", (int)status->partitions, "offline",
        (int)status->counts[OFFLINE], "under_replicated", (int)under_replicated(status),
        "below_minimum",
        json_known(status->minimums_known ? (int64_t)status->counts[BELOW_MINIMUM] : UNKNOWN),
        "ailing", ailing_json(picture, SIZE_MAX, arena));
}

static void print_counts(const struct status *status)
{
    size_t topics = status->picture.topics.count;
    print(TONE_PLAIN, "Partitions  %zu in %zu topic%s: ", status->partitions, topics,
          plural(topics));
    print(status->counts[OFFLINE] ? TONE_BAD : TONE_PLAIN, "%zu offline", status->counts[OFFLINE]);
    print(TONE_PLAIN, ", ");
    print(under_replicated(status) ? TONE_WARNING : TONE_PLAIN, "%zu under-replicated",
          under_replicated(status));
    print(TONE_PLAIN, ", ");
    if (status->minimums_known)
        say(status->counts[BELOW_MINIMUM] ? TONE_BAD : TONE_PLAIN, "%zu below their minimum ISR",
            status->counts[BELOW_MINIMUM]);
    else
        say(TONE_WARNING, "minimum ISR unknown, as no broker answers");
}

static void print_section(json_t *rows, const char *keys)
{
    if (json_array_size(rows) > 0) {
        say_nothing();
        print_table(rows, keys);
    }
    json_decref(rows);
}

static void print_status(const struct status *status, struct arena *arena)
{
    const struct picture *picture = &status->picture;
    say(TONE_PLAIN, "Cluster     %s", picture->cluster_id ? picture->cluster_id : "-");
    if (picture->controller_id == UNKNOWN)
        say(TONE_PLAIN, "Controller  none");
    else if (picture->controller_epoch == UNKNOWN)
        say(TONE_PLAIN, "Controller  broker %d", picture->controller_id);
    else
        say(TONE_PLAIN, "Controller  broker %d, epoch %d", picture->controller_id,
            picture->controller_epoch);
    print_counts(status);
    print_section(brokers_json(status), "broker state address rack leads replicas");
    print_section(ailing_json(picture, MOST_AILING_SHOWN, arena), PARTITION_COLUMNS);

    size_t ailing = status->partitions - status->counts[HEALTHY];
    if (ailing > MOST_AILING_SHOWN)
        say(TONE_FAINT, "and %zu more", ailing - MOST_AILING_SHOWN);
    say_nothing();
    if (complaint(status))
        say(TONE_BAD, "Not healthy. %s%s", complaint(status),
            ailing ? " See odradek explain TOPIC." : "");
    else
        say(TONE_GOOD, "Healthy.");
}

static int run(struct cli *cli)
{
    struct status status = {.wanted_brokers =
                                (size_t)cli_option_number(cli, "brokers", 1, 1, INT32_MAX)};
    bool waits = cli_option(cli, "wait") || cli_option(cli, "timeout");
    int64_t timeout_s = cli_option_number(cli, "timeout", waits ? INT32_MAX : 0, 0, INT32_MAX);
    int64_t deadline_ms = cli->os->now_ms + timeout_s * 1000;
    struct problem problem;
    for (;;) {
        int64_t began_ms = cli->os->now_ms;
        bool taken = take_status(cli, &status, &problem);
        bool last = cli->os->now_ms >= deadline_ms;
        if (!taken && last)
            fail("%s", problem.text);
        count(&status);
        if (last || !complaint(&status))
            break;
        picture_free(&status.picture);
        brokers_close(cli);
        /* A large cluster takes long to read, and is left alone for as long. */
        cli_pause(cli, max_i64(POLL_MS, cli->os->now_ms - began_ms));
    }
    status.minimums_known = survey_minimums(cli, &status.picture, false);
    count(&status);
    if (cli->json)
        print_json(status_json(&status, &cli->arena));
    else
        print_status(&status, &cli->arena);
    int exit_status = complaint(&status) ? EXIT_UNWELL : EXIT_FINE;
    picture_free(&status.picture);
    return exit_status;
}

const struct command status_command = {
    .name = "status",
    .summary = "Show the brokers, the controller and what is not in order",
    .details = "Exits with 0 if the cluster is healthy, with 1 if it is not, and with 2 if it\n"
               "cannot be reached.",
    .example = "status --wait --brokers 3",
    OPTIONS({"wait", NULL, "Wait until the cluster is healthy", 'w'},
            {"timeout", "SECONDS", "Wait, but no longer than this", 0},
            {"brokers", "N", "Count it healthy only with this many brokers up", 0}),
    .run = run,
};
