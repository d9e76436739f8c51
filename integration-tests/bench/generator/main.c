/* bench-load topic=NAME port=N... [OPTION=N]...
 *
 * Each byte of input asks for a line of JSON about the time since the last. At the end of input it
 * finishes its writes, reads them all back, and exits. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "integration-tests/bench/generator/load.h"

void die(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fprintf(stderr, "bench-load: %s\n", xvprintf(format, args));
    va_end(args);
    _exit(EXIT_FAILURE);
}

static void set_option(struct options *o, const char *argument)
{
    int64_t port = 0;
    const struct {
        const char *name;
        int64_t *value;
    } numbers[] = {
        {"port", &port},          {"partitions", &o->partitions},
        {"records", &o->records}, {"value_bytes", &o->value_bytes},
        {"rate", &o->rate},       {"timestamp_ms", &o->timestamp_ms},
        {"batches", &o->batches}, {"producer_id", &o->producer_id},
        {"keys", &o->keys},       {"writers", &o->writers},
        {"readers", &o->readers}, {"codec", &o->codec},
        {"tls", &o->tls},
    };
    struct slice value = slice_from(argument);
    struct slice name;
    slice_split(&value, '=', &name);
    if (slice_is(name, "topic")) {
        o->topic = value.data;
        return;
    }
    size_t i = 0;
    while (i < COUNT_OF(numbers) && !slice_is(name, numbers[i].name))
        i++;
    if (i == COUNT_OF(numbers) || !slice_to_i64(value, numbers[i].value) || *numbers[i].value < 0)
        die("cannot use %s; load.h lists the options", argument);
    if (port)
        VEC_PUSH(&o->ports, (int)port);
}

static struct options parse_options(char **arguments)
{
    struct options options = {
        .partitions = 1,
        .records = 1,
        .value_bytes = 100,
        .producer_id = NO_PRODUCER_ID,
        .writers = 1,
        .readers = 1,
    };
    for (; *arguments; arguments++)
        set_option(&options, *arguments);
    if (!options.topic || !options.ports.count || !options.records || !options.partitions)
        die("usage: bench-load topic=NAME port=N... [OPTION=N]...");
    return options;
}

static int64_t clock_ns(void)
{
    struct timespec now;
    INVARIANT(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

static int compare_i64(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Ends the list. */
static void print_percentiles(const char *name, delays *ns)
{
    if (ns->count)
        qsort(ns->items, ns->count, sizeof *ns->items, compare_i64);
    const size_t percents[] = {50, 99};
    for (size_t i = 0; i < COUNT_OF(percents); i++) {
        size_t rank = ns->count * percents[i] / 100;
        printf(", \"%sp%zu_ms\": %.4f", name, percents[i],
               ns->count ? (double)ns->items[rank] / 1e6 : 0);
    }
    VEC_FREE(ns);
}

/* Of the batches that are or will be there, those that the slowest reader lacks. */
static int64_t count_unread(const struct load *load, const struct partition *p)
{
    int64_t written = load->options.writers ? p->acknowledged : load->options.batches;
    int64_t unread = 0;
    READERS_EACH (r, p, load)
        unread = max_i64(unread, written - r->read);
    return unread;
}

static void report(struct load *load)
{
    struct tally *tally = &load->tally;
    int64_t silence_ns = 0;
    int64_t unread = 0;
    PARTITIONS_EACH (p, load) {
        silence_ns = max_i64(silence_ns, load->now_ns - p->last_acknowledged_ns);
        unread += count_unread(load, p);
        if (p->acknowledged)
            tally->longest_pause_ns =
                max_i64(tally->longest_pause_ns, load->now_ns - p->last_acknowledged_ns);
    }
    printf("{\"seconds\": %.6f, \"batches\": %" PRId64 ", \"unread\": %" PRId64
           ", \"silence_ms\": %.3f, \"pause_ms\": %.3f",
           (double)(load->now_ns - tally->since_ns) / NS_PER_SECOND, tally->batches, unread,
           (double)silence_ns / 1e6, (double)tally->longest_pause_ns / 1e6);
    print_percentiles("", &tally->acknowledged_ns);
    print_percentiles("read_", &tally->read_ns);
    printf("}\n");
    if (fflush(stdout))
        die("cannot report: %s", strerror(errno));
    *tally = (struct tally){.since_ns = load->now_ns};
}

static void serve_input(struct load *load)
{
    char byte;
    if (read(STDIN_FILENO, &byte, 1) == 1) {
        report(load);
        return;
    }
    load->input_ended = true;
    INVARIANT(epoll_ctl(load->epoll_fd, EPOLL_CTL_DEL, STDIN_FILENO, NULL) == 0);
}

static bool is_done(const struct load *load)
{
    if (!load->input_ended)
        return false;
    PARTITIONS_EACH (p, load) {
        WRITERS_EACH (w, p, load)
            if (!writer_is_done(w))
                return false;
        if (count_unread(load, p))
            return false;
    }
    return true;
}

/* Does what is due, and returns when the next thing is. */
static int64_t keep_schedule(struct load *load)
{
    leaders_tick(load);
    int64_t next_ns = INT64_MAX;
    PARTITIONS_EACH (p, load) {
        if (!load->options.rate)
            break;
        WRITERS_EACH (w, p, load) {
            if (writer_due_ns(w) <= load->now_ns)
                writer_send(w);
            next_ns = min_i64(next_ns, writer_due_ns(w));
        }
    }
    return load->refresh_due_ns ? min_i64(next_ns, load->refresh_due_ns) : next_ns;
}

static void run(struct load *load)
{
    /* Edge-triggered, so that it need never be read. */
    int timer = timerfd_create(CLOCK_MONOTONIC, 0);
    if (timer < 0 ||
        epoll_ctl(load->epoll_fd, EPOLL_CTL_ADD, timer,
                  &(struct epoll_event){EPOLLIN | EPOLLET, {&timer}}) ||
        epoll_ctl(load->epoll_fd, EPOLL_CTL_ADD, STDIN_FILENO,
                  &(struct epoll_event){EPOLLIN, {NULL}}))
        die("cannot watch a timer and the input, which must be a pipe: %s", strerror(errno));

    for (int64_t alarm_ns = INT64_MAX; !is_done(load);) {
        int64_t next_ns = keep_schedule(load);
        struct itimerspec alarm = {.it_value = {next_ns / NS_PER_SECOND, next_ns % NS_PER_SECOND}};
        if (next_ns != alarm_ns)
            INVARIANT(timerfd_settime(timer, TFD_TIMER_ABSTIME, &alarm, NULL) == 0);
        alarm_ns = next_ns;

        struct epoll_event events[64];
        int count = epoll_wait(load->epoll_fd, events, COUNT_OF(events), -1);
        INVARIANT(count >= 0 || errno == EINTR);
        for (int i = 0; i < count; i++) {
            load->now_ns = clock_ns();
            if (!events[i].data.ptr)
                serve_input(load);
            else if (events[i].data.ptr != &timer)
                link_serve(events[i].data.ptr, events[i].events);
        }
    }
}

int main(int argc UNUSED, char **argv)
{
    static struct load load;
    load.options = parse_options(argv + 1);
    load.epoll_fd = epoll_create1(0);
    if (load.epoll_fd < 0)
        die("epoll_create1: %s", strerror(errno));
    struct rlimit files;
    INVARIANT(getrlimit(RLIMIT_NOFILE, &files) == 0);
    (void)setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    load.tls_context = load.options.tls ? link_tls_context() : NULL;
    payload_init(&load);
    load.now_ns = load.tally.since_ns = clock_ns();
    load.partitions = xcalloc((size_t)load.options.partitions, sizeof *load.partitions);
    PARTITIONS_EACH (p, &load) {
        p->index = (int32_t)(p - load.partitions);
        writers_init(p, &load);
        readers_init(p, &load);
    }
    leaders_init(&load);
    run(&load);
    return EXIT_SUCCESS;
}
