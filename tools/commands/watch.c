/* odradek watch: the cluster's story, as it happens. */
#include <signal.h>
#include <time.h>

#include "os/linux/loop.h"
#include "tools/cluster/condenser.h"
#include "tools/cluster/keeper.h"
#include "tools/cluster/survey.h"
#include "tools/cluster/timeline.h"
#include "tools/commands.h"

enum {
    TEXT_COLUMNS = 46,
};

static void print_time(int64_t time_ms)
{
    time_t seconds = time_ms / 1000;
    struct tm local = {0};
    localtime_r(&seconds, &local);
    print(TONE_FAINT, "%02d:%02d:%02d.%03d  ", local.tm_hour, local.tm_min, local.tm_sec,
          (int)(time_ms % 1000));
}

static void print_event(void *arg, const struct timeline_event *event)
{
    const struct cli *cli = arg;
    if (cli->json) {
        print_json_line(json_incref(event->json));
        return;
    }
    const char *text = text_in(event->json, "text");
    const char *znode = text_in(event->json, "znode");
    print_time(number_in(event->json, "time_ms"));
    print(event->tone, "%-*s", znode ? TEXT_COLUMNS : 0, text);
    say(TONE_FAINT, "%s%s", znode ? "  " : "", znode ? znode : "");
}

static void greet(struct cli *cli, const struct picture *picture)
{
    size_t partitions = 0;
    MAP_EACH (topic, &picture->topics, struct seen_topic)
        partitions += topic->partitions.count;
    struct slice text = arena_printf(&cli->arena, "Watching %zu broker%s and %zu partition%s at %s",
                                     picture->brokers.count, plural(picture->brokers.count),
                                     partitions, plural(partitions), cli->keeper->address);
    json_t *json = json_pack("{s:I, s:s, s:o}", "time_ms", (json_int_t)cli->os->wall_ms, "event",
                             "watching", "text", zk_json_text(text));
    print_event(cli, &(struct timeline_event){"watching", TONE_PLAIN, .json = json});
    json_decref(json);
}

static void quit(void *os)
{
    loop_quit(os);
}

static int run(struct cli *cli)
{
    INVARIANT(setvbuf(stdout, NULL, _IOLBF, 0) == 0);
    struct mirror mirror;
    struct condenser *condenser = condenser_new(cli->os, print_event, cli);
    struct timeline *timeline =
        cli->json || cli_option(cli, "all")
            ? timeline_new(cli->os, &mirror.picture, print_event, cli)
            : timeline_new(cli->os, &mirror.picture, condenser_take, condenser);
    survey_follow(cli, &mirror, timeline_take, timeline);
    loop_on_signal(cli->os, SIGINT, quit, cli->os);
    loop_on_signal(cli->os, SIGTERM, quit, cli->os);
    greet(cli, &mirror.picture);
    loop_run(cli->os);

    mirror_stop(&mirror);
    timeline_free(timeline);
    condenser_free(condenser);
    picture_free(&mirror.picture);
    return EXIT_FINE;
}

const struct command watch_command = {
    .name = "watch",
    .summary = "Follow brokers, elections and ISRs as they change in ZooKeeper",
    .details = "Times are those at which each change was heard of. With --json, every event is an\n"
               "object on a line of its own.",
    .example = "watch -z localhost:2181",
    OPTIONS({"all", NULL, "Do not fold bursts of events", 'a'}),
    .run = run,
};
