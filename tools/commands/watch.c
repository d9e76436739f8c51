/* odradek watch: the cluster's story, as it happens. */
#include <signal.h>
#include <time.h>

#include "os/linux/loop.h"
#include "tools/cluster/keeper.h"
#include "tools/cluster/survey.h"
#include "tools/cluster/timeline.h"
#include "tools/commands.h"
#include "wire/base/buf.h"

enum {
    TEXT_COLUMNS = 46,
    UNFOLDED_PER_BURST = 20,
    FOLD_MS = 500,
};

struct fold {
    const char *kind;
    size_t count;
};

struct watcher {
    struct cli *cli;
    bool folds;
    size_t shown; /* Of topics and partitions, in this burst. */
    VEC(struct fold) folded;
    int64_t folded_until_ms;
    struct timer fold_timer;
};

static void print_time(int64_t time_ms)
{
    time_t seconds = time_ms / 1000;
    struct tm local = {0};
    localtime_r(&seconds, &local);
    print(TONE_FAINT, "%02d:%02d:%02d.%03d  ", local.tm_hour, local.tm_min, local.tm_sec,
          (int)(time_ms % 1000));
}

static void print_folded(struct watcher *watcher)
{
    if (watcher->folded.count == 0)
        return;
    struct buf text = {0};
    VEC_EACH (fold, &watcher->folded)
        buf_printf(&text, "%s%zu more %s", text.len ? ", " : "", fold->count, fold->kind);
    for (char *mark; (mark = strchr(buf_text(&text), '_'));)
        *mark = ' ';
    print_time(watcher->folded_until_ms);
    say(TONE_PLAIN, "... %s", buf_text(&text));
    buf_free(&text);
    VEC_FREE(&watcher->folded);
}

/* A burst ends with the first interval in which nothing had to be folded. */
static void fold_due(void *arg)
{
    struct watcher *watcher = arg;
    if (watcher->folded.count > 0)
        timer_start(&watcher->fold_timer, FOLD_MS);
    else
        watcher->shown = 0;
    print_folded(watcher);
}

static void fold(struct watcher *watcher, const char *kind)
{
    VEC_EACH (known, &watcher->folded) {
        if (strcmp(known->kind, kind) == 0) {
            known->count++;
            return;
        }
    }
    VEC_PUSH(&watcher->folded, (struct fold){kind, 1});
}

static void print_event(void *arg, const struct timeline_event *event)
{
    struct watcher *watcher = arg;
    if (watcher->cli->json) {
        print_json_line(json_incref(event->json));
        return;
    }
    int64_t time_ms = number_in(event->json, "time_ms");
    if (!timer_running(&watcher->fold_timer))
        timer_start(&watcher->fold_timer, FOLD_MS);
    if (watcher->folds && event->of_topic && ++watcher->shown > UNFOLDED_PER_BURST) {
        fold(watcher, event->kind);
        watcher->folded_until_ms = time_ms;
        return;
    }
    print_folded(watcher);
    const char *text = text_in(event->json, "text");
    const char *znode = text_in(event->json, "znode");
    print_time(time_ms);
    print(event->tone, "%-*s", znode ? TEXT_COLUMNS : 0, text);
    say(TONE_FAINT, "%s%s", znode ? "  " : "", znode ? znode : "");
}

static void greet(struct watcher *watcher, const struct picture *picture)
{
    size_t partitions = 0;
    MAP_EACH (topic, &picture->topics, struct seen_topic)
        partitions += topic->partitions.count;
    struct cli *cli = watcher->cli;
    struct slice text = arena_printf(&cli->arena, "Watching %zu broker%s and %zu partition%s at %s",
                                     picture->brokers.count, plural(picture->brokers.count),
                                     partitions, plural(partitions), cli->keeper->address);
    json_t *json = json_pack("{s:I, s:s, s:o}", "time_ms", (json_int_t)cli->os->wall_ms, "event",
                             "watching", "text", zk_json_text(text));
    print_event(watcher, &(struct timeline_event){"watching", TONE_PLAIN, .json = json});
    json_decref(json);
}

static void quit(void *os)
{
    loop_quit(os);
}

static int run(struct cli *cli)
{
    INVARIANT(setvbuf(stdout, NULL, _IOLBF, 0) == 0);
    struct problem problem;
    if (!keeper_find(cli, &problem) || !keeper_has_cluster(cli, &problem))
        fail("%s", problem.text);
    struct watcher watcher = {.cli = cli, .folds = !cli_option(cli, "all")};
    timer_init(&watcher.fold_timer, cli->os, fold_due, &watcher);

    struct mirror mirror;
    struct timeline *timeline = timeline_new(cli->os, &mirror.picture, print_event, &watcher);
    mirror_start(
        &mirror, cli->os, cli->keeper->client,
        (struct mirror_options){.follow = true, .on_change = timeline_take, .arg = timeline});
    if (!survey_await(cli, &mirror, &problem))
        fail("%s", problem.text);
    loop_on_signal(cli->os, SIGINT, quit, cli->os);
    loop_on_signal(cli->os, SIGTERM, quit, cli->os);
    greet(&watcher, &mirror.picture);
    loop_run(cli->os);

    mirror_stop(&mirror);
    timeline_free(timeline);
    print_folded(&watcher);
    timer_stop(&watcher.fold_timer);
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
