/* odradek local: starts the servers, says how to use them, and stops them again. */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/linux/loop.h"
#include "tools/commands.h"
#include "tools/local/layout.h"
#include "tools/probe.h"
#include "wire/base/plural.h"

enum {
    PROBE_PATIENCE_MS = 500,
    PROBE_PAUSE_MS = 20,
    SLOW_START_MS = 15000,
    JAVA_SIGTERM_STATUS = 128 + SIGTERM,
};

enum phase {
    STARTING,
    RUNNING,
    STOPPING,
};

struct local {
    struct os *os;
    struct net net;
    const struct local_options *options;
    struct layout layout;
    enum phase phase;
    bool failed;
};

static void give_up(struct local *local)
{
    local->failed = true;
    local->phase = STOPPING;
}

static void start_if_down(struct local *local, struct child *server)
{
    if (server->pid || local->phase == STOPPING)
        return;
    struct problem problem;
    if (!child_start(server, &problem)) {
        fprintf(stderr, "odradek local: %s\n", problem.text);
        give_up(local);
    } else if (local->phase == RUNNING) {
        printf("%s is starting again, with pid %d.\n", server->name, server->pid);
    }
}

static void start_missing(void *arg)
{
    struct local *local = arg;
    VEC_EACH (server, &local->layout.servers)
        start_if_down(local, server);
}

static bool stopped_as_asked(int status)
{
    return status == 0 || (WIFEXITED(status) && WEXITSTATUS(status) == JAVA_SIGTERM_STATUS) ||
           (WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}

static void child_ended(void *arg)
{
    struct local *local = arg;
    VEC_EACH (server, &local->layout.servers) {
        int status;
        if (!child_reap(server, &status) || (local->phase == STOPPING && stopped_as_asked(status)))
            continue;
        if (!local->failed) /* The others usually fail for the same reason. */
            child_report_end(server, status);
        if (local->phase == RUNNING)
            printf("Start it again with: kill -USR1 %d\n", getpid());
        else
            give_up(local);
    }
}

static void stop_requested(void *arg)
{
    struct local *local = arg;
    if (local->phase != STOPPING) {
        local->phase = STOPPING;
        puts("\nStopping. Ctrl-C again kills the servers.");
        return;
    }
    VEC_EACH (server, &local->layout.servers)
        child_signal(server, SIGKILL);
}

static void set_flag(void *arg)
{
    *(bool *)arg = true;
}

static void pause_briefly(struct os *os)
{
    bool over = false;
    struct timer timer;
    timer_init(&timer, os, set_flag, &over);
    timer_start(&timer, PROBE_PAUSE_MS);
    while (!over)
        loop_turn(os);
}

static bool is_ready(struct local *local, const struct child *server)
{
    if (server == local->layout.servers.items)
        return probe_zookeeper(local->os, "127.0.0.1", server->port, PROBE_PATIENCE_MS);
    struct probe_answer answer =
        probe_broker(&local->net, "127.0.0.1", server->port, PROBE_PATIENCE_MS);
    return answer.controller_id >= 0 && answer.broker_count >= local->options->brokers;
}

static void await_ready(struct local *local, const struct child *server)
{
    int64_t complain_at_ms = local->os->now_ms + SLOW_START_MS;
    while (local->phase == STARTING && !is_ready(local, server)) {
        if (local->os->now_ms >= complain_at_ms) {
            printf("%s is slow to start; see %s\n", server->name, server->log_path);
            complain_at_ms = INT64_MAX;
        }
        pause_briefly(local->os);
    }
}

/* Brokers would wait for ZooKeeper by themselves, but fill both logs with warnings meanwhile. */
static void start_all(struct local *local)
{
    start_if_down(local, local->layout.servers.items);
    await_ready(local, local->layout.servers.items);
    start_missing(local);
    VEC_EACH (server, &local->layout.servers)
        await_ready(local, server);
}

static void print_welcome(const struct local *local)
{
    puts("\nThe cluster is ready.\n");
    VEC_EACH (server, &local->layout.servers)
        printf("  %-10s localhost:%-5d  pid %-7d  %s\n", server->name, server->port, server->pid,
               server->log_path);
    int port = local->options->port;
    printf("\nTry, in another terminal:\n\n"
           "  echo hi | kcat -P -b localhost:%d -t demo -X acks=all\n"
           "  kcat -C -b localhost:%d -t demo -e\n"
           "  kcat -L -b localhost:%d\n",
           port, port, port);
    if (local->options->brokers >= 3)
        printf("  kill -9 %d   # a broker; the others take over\n",
               local->layout.servers.items[local->options->brokers].pid);
    printf("\nCtrl-C stops it. The data stays in %s.\n", local->options->dir);
}

/* One at a time, so that each broker can hand over to the rest; ZooKeeper goes last. */
static void stop_all(struct local *local)
{
    for (size_t i = local->layout.servers.count; i-- > 0;) {
        struct child *server = &local->layout.servers.items[i];
        child_signal(server, SIGTERM);
        while (server->pid)
            loop_turn(local->os);
    }
}

static void supervise(struct local *local)
{
    loop_on_signal(local->os, SIGCHLD, child_ended, local);
    loop_on_signal(local->os, SIGUSR1, start_missing, local);
    loop_on_signal(local->os, SIGINT, stop_requested, local);
    loop_on_signal(local->os, SIGTERM, stop_requested, local);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) /* nohup leaves it ignored. */
        loop_on_signal(local->os, SIGHUP, stop_requested, local);

    printf("Starting ZooKeeper and %d broker%s.\n", local->options->brokers,
           plural((size_t)local->options->brokers));
    start_all(local);
    if (local->phase == STARTING) {
        local->phase = RUNNING;
        print_welcome(local);
    }
    while (local->phase == RUNNING)
        loop_turn(local->os);
    stop_all(local);
    puts("Stopped.");
}

static int run(const struct local_options *options)
{
    struct problem problem;
    struct local local = {.os = loop_new(&problem), .options = options};
    if (!local.os) {
        fprintf(stderr, "odradek local: %s\n", problem.text);
        return EXIT_FAILURE;
    }
    net_init(&local.net, local.os);
    local.failed = !layout_init(&local.layout, local.os, options, &problem);
    if (local.failed)
        fprintf(stderr, "odradek local: %s\n", problem.text);
    else
        supervise(&local);
    layout_destroy(&local.layout);
    net_destroy(&local.net);
    loop_free(local.os);
    return local.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int local_main(struct cli *cli)
{
    INVARIANT(setvbuf(stdout, NULL, _IOLBF, 0) == 0);
    struct local_options options = local_options_read(cli);
    int status = run(&options);
    VEC_FREE(&options.overrides);
    return status;
}

const struct command local_command = {
    .name = "local",
    .summary = "Run ZooKeeper and a cluster of brokers on this machine, until Ctrl-C",
    .example = "local --brokers 5",
    .options = local_option_specs,
    .offline = true,
    .text_only = true,
    .run = local_main,
};
