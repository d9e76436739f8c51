/* odradek-broker: reads the settings, starts a broker in the real world, and runs its loop. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "broker.h"
#include "config/command_line.h"
#include "config/config.h"
#include "metrics/routes.h"
#include "os/linux/io_threads.h"
#include "os/linux/loop.h"
#include "os/linux/resources.h"
#include "os/linux/settings_file.h"
#include "os/linux/supervisor.h"
#include "os/note.h"
#include "wire/base/plural.h"
#include "wire/base/release.h"

enum {
    EXIT_USAGE = 2,
    READINESS_POLL_MS = 50,
};

struct process {
    struct os *os;
    struct broker *broker; /* NULL once it has stopped. */
    struct http_server *metrics;
    struct timer readiness;
    const char *told_reason; /* Why it is not ready, as the service manager last heard. */
    int status;
};

static struct broker_config *load_settings(const struct command_line *arguments,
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

/* False if it is worth another try. */
static bool tell_supervisor(struct process *process, const char *state, const char *status)
{
    char *message = xprintf("%sSTATUS=%s", state, status);
    int err = supervisor_tell(message);
    free(message);
    if (err && err != -EAGAIN)
        note_warn(process->os, "cannot reach the service manager at NOTIFY_SOCKET: %s",
                  os_error_text(err));
    return err != -EAGAIN;
}

static void report_readiness(void *arg)
{
    struct process *process = arg;
    const char *reason = broker_why_not_ready(process->broker);
    if (!reason && tell_supervisor(process, "READY=1\n", "it is serving"))
        return;
    if (reason && reason != process->told_reason && tell_supervisor(process, "", reason))
        process->told_reason = reason;
    timer_start(&process->readiness, READINESS_POLL_MS);
}

static void on_stop_signal(void *arg)
{
    struct process *process = arg;
    timer_stop(&process->readiness);
    tell_supervisor(process, "STOPPING=1\n", "it is stopping");
    if (process->broker)
        broker_stop(process->broker);
}

static void on_broker_exit(void *arg, int status)
{
    struct process *process = arg;
    timer_stop(&process->readiness);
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

static bool start_io_threads(struct os *os, const struct broker_config *config)
{
    size_t cores = cores_available();
    size_t count =
        config->odradek_io_threads < 0 ? io_threads_for(cores) : (size_t)config->odradek_io_threads;
    int err = io_threads_start(os, count);
    if (err)
        note_error(os, "cannot start %zu I/O threads: %s; lower odradek.io.threads", count,
                   os_error_text(err));
    else
        note_info(os, "it may use %zu core%s, and has %zu I/O thread%s", cores, plural(cores),
                  count, plural(count));
    return !err;
}

static int run(const struct command_line *arguments)
{
    struct problem problem;
    struct broker_config *config = load_settings(arguments, &problem);
    struct process process = {.os = config ? loop_new(&problem) : NULL};
    if (!process.os) {
        (void)fprintf(stderr, "odradek-broker: %s\n", problem.text);
        config_free(config);
        return EXIT_FAILURE;
    }
    config->available_memory_bytes = memory_available_bytes();
    process.os->note_level = config->odradek_log_level;
    note_info(process.os, "Odradek " ODRADEK_VERSION " is starting");
    config_note_remarks(config, process.os);
    timer_init(&process.readiness, process.os, report_readiness, &process);
    loop_ask_for_prompt_wakeups();
    loop_on_signal(process.os, SIGTERM, on_stop_signal, &process);
    loop_on_signal(process.os, SIGINT, on_stop_signal, &process);
    if (start_io_threads(process.os, config) && start_metrics(&process, config)) {
        process.broker = broker_start(process.os, config, on_broker_exit, &process);
        if (supervisor_listens())
            report_readiness(&process);
        loop_run(process.os);
    } else {
        process.status = EXIT_FAILURE;
    }
    loop_free(process.os);
    config_free(config);
    return process.status;
}

static int answer(const char *text)
{
    return fputs(text, stdout) < 0 || fflush(stdout) != 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    struct command_line arguments = {0};
    struct problem problem;
    int status = EXIT_USAGE;
    struct buf help = {0};
    command_line_help(&help);
    if (!command_line_parse(&arguments, argc, argv, &problem))
        (void)fprintf(stderr, "odradek-broker: %s\n\n%s", problem.text, buf_text(&help));
    else if (arguments.wants_help)
        status = answer(buf_text(&help));
    else if (arguments.wants_version)
        status = answer("odradek-broker " ODRADEK_VERSION "\n");
    else
        status = run(&arguments);
    buf_free(&help);
    VEC_FREE(&arguments.overrides);
    return status;
}
