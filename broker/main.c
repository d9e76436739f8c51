/* odradek-broker: reads the settings, starts a broker in the real world, and runs its loop. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "broker.h"
#include "config/config.h"
#include "metrics/routes.h"
#include "os/linux/loop.h"
#include "os/linux/settings_file.h"
#include "os/note.h"
#include "wire/base/buf.h"

enum {
    EXIT_USAGE = 2
};

static const char usage[] =
    "Usage: odradek-broker FILE [--override KEY=VALUE]...\n"
    "\n"
    "Runs a Kafka broker with the settings in FILE, a server.properties. Variables named\n"
    "KAFKA_* or KAFKA_CFG_* win over the file, and --override wins over both.\n"
    "SIGTERM or Ctrl-C hands leadership over and stops; a second one skips the handover.\n"
    "\n"
    "Example: odradek-broker conf/server.properties --override broker.id=2\n";

struct arguments {
    const char *file_name;
    VEC(const char *) overrides;
    bool wants_help;
};

struct process {
    struct os *os;
    struct broker *broker; /* NULL once it has stopped. */
    struct http_server *metrics;
    int status;
};

static bool parse_arguments(int argc, char **argv, struct arguments *arguments,
                            struct problem *problem)
{
    static const char joined_override[] = "--override=";
    for (int i = 1; i < argc; i++) {
        const char *argument = argv[i];
        if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0)
            arguments->wants_help = true;
        else if (strcmp(argument, "--override") == 0 && i + 1 == argc)
            return problem_set(problem, "--override needs a KEY=VALUE after it");
        else if (strcmp(argument, "--override") == 0)
            VEC_PUSH(&arguments->overrides, argv[++i]);
        else if (slice_starts_with(slice_from(argument), slice_from(joined_override)))
            VEC_PUSH(&arguments->overrides, argument + strlen(joined_override));
        else if (argument[0] == '-' || arguments->file_name)
            return problem_set(problem, "unexpected argument \"%s\"", argument);
        else
            arguments->file_name = argument;
    }
    return arguments->wants_help || arguments->file_name ||
           problem_set(problem, "no settings file was named");
}

static struct broker_config *load_settings(const struct arguments *arguments,
                                           struct problem *problem)
{
    struct buf text = {0};
    struct broker_config *config = NULL;
    if (settings_file_read(arguments->file_name, &text, problem))
        config = config_load(&(struct config_input){.file_name = arguments->file_name,
                                                    .text = buf_slice(&text),
                                                    .environment = (const char *const *)environ,
                                                    .overrides = arguments->overrides.items,
                                                    .override_count = arguments->overrides.count,
                                                    .read_file = settings_file_read},
                             problem);
    buf_free(&text);
    return config;
}

static void on_stop_signal(void *arg)
{
    struct process *process = arg;
    if (process->broker)
        broker_stop(process->broker);
}

static void on_broker_exit(void *arg, int status)
{
    struct process *process = arg;
    http_stop(process->metrics);
    process->broker = NULL;
    process->status = status;
    loop_quit(process->os);
}

static void on_http_request(void *arg, struct http_exchange *exchange)
{
    const struct process *process = arg;
    metrics_route(process->broker, exchange);
}

static bool start_metrics(struct process *process, const struct broker_config *config)
{
    int err = config->metrics_host
                  ? http_start(process->os, config->metrics_host, config->metrics_port,
                               on_http_request, process, &process->metrics)
                  : 0;
    if (err)
        note_error(process->os, "cannot listen on %s:%d: %s; change odradek.metrics.listener",
                   config->metrics_host, config->metrics_port, os_error_text(err));
    return !err;
}

static int run(const struct arguments *arguments)
{
    struct problem problem;
    struct broker_config *config = load_settings(arguments, &problem);
    struct process process = {.os = config ? loop_new(&problem) : NULL};
    if (!process.os) {
        (void)fprintf(stderr, "odradek-broker: %s\n", problem.text);
        config_free(config);
        return EXIT_FAILURE;
    }
    process.os->note_level = config->odradek_log_level;
    config_note_remarks(config, process.os);
    loop_ask_for_prompt_wakeups();
    loop_on_signal(process.os, SIGTERM, on_stop_signal, &process);
    loop_on_signal(process.os, SIGINT, on_stop_signal, &process);
    if (start_metrics(&process, config)) {
        process.broker = broker_start(process.os, config, on_broker_exit, &process);
        loop_run(process.os);
    } else {
        process.status = EXIT_FAILURE;
    }
    loop_free(process.os);
    config_free(config);
    return process.status;
}

int main(int argc, char **argv)
{
    struct arguments arguments = {0};
    struct problem problem;
    int status = EXIT_USAGE;
    if (!parse_arguments(argc, argv, &arguments, &problem))
        (void)fprintf(stderr, "odradek-broker: %s\n\n%s", problem.text, usage);
    else if (arguments.wants_help)
        status = fputs(usage, stdout) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
    else
        status = run(&arguments);
    VEC_FREE(&arguments.overrides);
    return status;
}
