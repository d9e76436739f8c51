/* odradek status: is the cluster healthy? */
#include "tools/cluster/status.h"
#include "tools/cli/output.h"
#include "tools/cluster/brokers.h"
#include "tools/cluster/keeper.h"
#include "tools/cluster/protections.h"
#include "tools/cluster/survey.h"
#include "tools/commands.h"

enum {
    POLL_MS = 100,
    MOST_AILING_SHOWN = 10,
};

static void print_counts(const struct status *status)
{
    size_t topics = status->picture->topics.count;
    print(TONE_PLAIN, "Partitions  %zu in %zu topic%s: ", status->partitions, topics,
          plural(topics));
    print(status->counts[OFFLINE] ? TONE_BAD : TONE_PLAIN, "%zu offline", status->counts[OFFLINE]);
    print(TONE_PLAIN, ", ");
    print(status_under_replicated(status) ? TONE_WARNING : TONE_PLAIN, "%zu under-replicated",
          status_under_replicated(status));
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
    const struct picture *picture = status->picture;
    say(TONE_PLAIN, "Cluster     %s", picture->cluster_id ? picture->cluster_id : "-");
    if (picture->controller_id == UNKNOWN)
        say(TONE_PLAIN, "Controller  none");
    else if (picture->controller_epoch == UNKNOWN)
        say(TONE_PLAIN, "Controller  broker %d", picture->controller_id);
    else
        say(TONE_PLAIN, "Controller  broker %d, epoch %d", picture->controller_id,
            picture->controller_epoch);
    print_counts(status);
    print_section(status_brokers(status), "broker state address rack leads replicas runs");
    print_section(protections_json(picture, arena), "protection state why");
    print_section(status_ailing(picture, MOST_AILING_SHOWN, arena), PARTITION_COLUMNS);

    size_t ailing = status->partitions - status->counts[HEALTHY];
    if (ailing > MOST_AILING_SHOWN)
        say(TONE_FAINT, "and %zu more", ailing - MOST_AILING_SHOWN);
    say_nothing();
    if (picture->from_broker)
        say(TONE_FAINT, "This is one broker's view. To check ZooKeeper too, name it with -z.");
    if (status_problem(status))
        say(TONE_BAD, "Not healthy. %s%s", status_problem(status),
            ailing ? " See odradek explain TOPIC." : "");
    else
        say(TONE_GOOD, "Healthy.");
}

/* Returns the first healthy picture, or the one taken at the deadline. */
static struct picture await_health(struct cli *cli, size_t wanted_brokers, int64_t deadline_ms)
{
    for (;;) {
        int64_t began_ms = cli->os->now_ms;
        struct picture picture;
        struct problem problem;
        bool taken = survey_try(cli, NULL, &picture, &problem);
        bool last = cli->os->now_ms >= deadline_ms;
        if (!taken && last)
            fail("%s", problem.text);
        struct status status = status_of(&picture, wanted_brokers, &cli->arena);
        if (last || !status_problem(&status))
            return picture;
        picture_free(&picture);
        brokers_close(cli);
        /* A large cluster takes long to read, and is left alone for as long. */
        cli_pause(cli, max_i64(POLL_MS, cli->os->now_ms - began_ms));
        if (cli->keeper && !cli->keeper->connected)
            keeper_close(cli);
    }
}

static int run(struct cli *cli)
{
    size_t wanted_brokers = (size_t)cli_option_number(cli, "brokers", 1, 1, INT32_MAX);
    int64_t timeout_s =
        cli_option_number(cli, "timeout", cli_option(cli, "wait") ? INT32_MAX : 0, 0, INT32_MAX);
    struct picture picture = await_health(cli, wanted_brokers, cli->os->now_ms + timeout_s * 1000);
    survey_minimums(cli, &picture, false);
    struct status status = status_of(&picture, wanted_brokers, &cli->arena);
    if (cli->json)
        print_json(status_json(&status, SIZE_MAX, &cli->arena));
    else
        print_status(&status, &cli->arena);
    int exit_status = status_problem(&status) ? EXIT_UNWELL : EXIT_FINE;
    picture_free(&picture);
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
