/* odradek-sim: runs a range of seeds, or replays one. Each seed has a process of its own, so a
 * broker that aborts fails only that seed. */
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "integration-tests/sim/search/run.h"
#include "wire/base/alloc.h"
#include "wire/base/slice.h"

enum {
    MAX_FAILURES = 10,
    REPLAY_EVERY = 100, /* Seeds; such a one is run twice, and must do the same both times. */
    SEED_CPU_SECONDS = 60,
    TIMELINE_TAIL_LINES = 40,
    ENOUGH_SEEDS_FOR_COVERAGE = 500,
};

struct options {
    const char *program;
    int64_t first;
    int64_t seeds;
    int64_t jobs;
    int64_t replay; /* -1 for none. */
    int64_t max_failures;
};

struct child {
    pid_t pid; /* 0 while the slot is free. */
    int64_t seed;
    bool is_rerun;
    uint64_t first_fingerprint;
};

struct search {
    struct options options;
    struct child *children;
    struct outcome *outcomes; /* Shared with the children: one for each. */
    int64_t started;
    int64_t passed;
    int64_t failed;
    int64_t simulated_ms;
    int32_t *tallies[TALLY_KINDS]; /* Of each seed that passed. */
};

static _Noreturn void die(const char *what)
{
    perror(what);
    exit(2);
}

static pid_t fork_seed(int64_t seed, FILE *timeline, struct outcome *outcome)
{
    if (fflush(NULL))
        die("cannot write");
    pid_t pid = fork();
    if (pid < 0)
        die("cannot fork");
    if (pid)
        return pid;
    int errors = timeline ? fileno(timeline) : open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (errors < 0 || dup2(errors, STDERR_FILENO) < 0 ||
        setrlimit(RLIMIT_CPU, &(struct rlimit){SEED_CPU_SECONDS, SEED_CPU_SECONDS}))
        die("cannot prepare a run");
    *outcome = run_seed((uint64_t)seed, timeline);
    exit(EXIT_SUCCESS);
}

static void print_tail(FILE *file)
{
    char *lines[TIMELINE_TAIL_LINES] = {0};
    size_t count = 0;
    if (fseek(file, 0, SEEK_SET))
        die("cannot read the timeline");
    for (char line[1024]; fgets(line, sizeof line, file);) {
        free(lines[count % TIMELINE_TAIL_LINES]);
        lines[count++ % TIMELINE_TAIL_LINES] = xstrdup(line);
    }
    for (size_t i = count - min_size(count, TIMELINE_TAIL_LINES); i < count; i++) {
        printf("    %s", lines[i % TIMELINE_TAIL_LINES]);
        free(lines[i % TIMELINE_TAIL_LINES]);
    }
}

/* Runs the seed once more, this time with a timeline. */
static void report_failure(struct search *search, int64_t seed, struct outcome *outcome)
{
    FILE *timeline = tmpfile();
    int status;
    if (!timeline || waitpid(fork_seed(seed, timeline, outcome), &status, 0) < 0)
        die("cannot replay");
    printf("seed %" PRId64 " FAILED. Its timeline ends:\n", seed);
    print_tail(timeline);
    if (WIFSIGNALED(status))
        printf("    %s\n", strsignal(WTERMSIG(status)));
    else if (!WEXITSTATUS(status))
        printf("    It passed this time: something in it is not decided by the seed.\n");
    printf("For all of it: %s --replay %" PRId64 "\n\n", search->options.program, seed);
    (void)fclose(timeline);
    search->failed++;
}

static void count_pass(struct search *search, const struct outcome *outcome)
{
    for (int i = 0; i < TALLY_KINDS; i++)
        search->tallies[i][search->passed] = (int32_t)outcome->tallies[i];
    search->simulated_ms += outcome->simulated_ms;
    search->passed++;
}

static void reap(struct search *search)
{
    int status;
    pid_t pid = wait(&status);
    if (pid < 0)
        die("cannot wait");
    struct child *child = search->children;
    while (child->pid != pid)
        child++;
    struct outcome *outcome = &search->outcomes[child - search->children];
    child->pid = 0;
    if (status || (child->is_rerun && outcome->fingerprint != child->first_fingerprint)) {
        report_failure(search, child->seed, outcome);
    } else if (!child->is_rerun && child->seed % REPLAY_EVERY == 0) {
        *child = (struct child){0, child->seed, true, outcome->fingerprint};
        child->pid = fork_seed(child->seed, NULL, outcome);
    } else {
        count_pass(search, outcome);
    }
}

static void run_seeds(struct search *search)
{
    const struct options *options = &search->options;
    do {
        for (int64_t i = 0; i < options->jobs; i++) {
            if (search->children[i].pid || search->started == options->seeds ||
                search->failed >= options->max_failures)
                continue;
            int64_t seed = options->first + search->started++;
            search->children[i] =
                (struct child){fork_seed(seed, NULL, &search->outcomes[i]), .seed = seed};
        }
        reap(search);
    } while (search->passed + search->failed < search->started ||
             (search->started < options->seeds && search->failed < options->max_failures));
}

static int compare_counts(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* Returns whether the seeds went everywhere, and a typical one far enough. */
static bool report_coverage(struct search *search)
{
#define TALLY_LABEL(name, label) label,
    static const char *const labels[] = {TALLIES(TALLY_LABEL)};
    static const int32_t least_medians[TALLY_KINDS] = {
        [TALLY_FAULT] = 5, [TALLY_LEADER_CHANGE] = 3, [TALLY_ACKNOWLEDGED] = 200};
    bool judged = search->passed >= ENOUGH_SEEDS_FOR_COVERAGE, covered = true;
    printf("%12s %7s\n", "total", "median");
    for (int i = 0; i < TALLY_KINDS; i++) {
        int32_t *counts = search->tallies[i];
        qsort(counts, (size_t)search->passed, sizeof *counts, compare_counts);
        int64_t total = 0;
        for (int64_t seed = 0; seed < search->passed; seed++)
            total += counts[seed];
        int32_t median = counts[search->passed / 2];
        bool too_few = judged && i < TALLY_FIRST_EXEMPTION && (!total || median < least_medians[i]);
        printf("%12" PRId64 " %7d  %s%s\n", total, median, labels[i], too_few ? ": TOO FEW" : "");
        covered &= !too_few;
    }
    return covered;
}

static void report_rate(const struct search *search)
{
    struct rusage usage;
    if (getrusage(RUSAGE_CHILDREN, &usage))
        die("cannot measure");
    double cpu_s = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                   (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
    printf("%.1f simulated hours, at %.1f ms of CPU for each seed\n",
           (double)search->simulated_ms / 3600e3, cpu_s * 1e3 / (double)search->started);
}

static int search_seeds(struct options options)
{
    /* Fewer system calls and page faults for each of the short lives. */
    mallopt(M_TOP_PAD, 8 << 20);
    mallopt(M_MMAP_THRESHOLD, 8 << 20);
    static struct search search;
    search.options = options;
    search.children = xcalloc((size_t)options.jobs, sizeof *search.children);
    search.outcomes = mmap(NULL, (size_t)options.jobs * sizeof *search.outcomes,
                           PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (search.outcomes == MAP_FAILED)
        die("cannot share memory");
    for (int i = 0; i < TALLY_KINDS; i++)
        search.tallies[i] = xcalloc((size_t)options.seeds, sizeof(int32_t));

    run_seeds(&search);
    search.failed += !report_coverage(&search);
    report_rate(&search);
    printf("%" PRId64 " passed, %" PRId64 " failed\n", search.passed, search.failed);
    return search.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

static bool parse_options(int argc, char **argv, struct options *options)
{
    static const struct option known[] = {
        {"first", required_argument, NULL, 0},        {"seeds", required_argument, NULL, 0},
        {"jobs", required_argument, NULL, 0},         {"replay", required_argument, NULL, 0},
        {"max-failures", required_argument, NULL, 0}, {0}};
    int64_t *values[] = {&options->first, &options->seeds, &options->jobs, &options->replay,
                         &options->max_failures};
    for (int found, index = 0; (found = getopt_long(argc, argv, "", known, &index)) != -1;)
        if (found || !slice_to_i64(slice_from(optarg), values[index]) || *values[index] < 1)
            return false;
    return optind == argc;
}

int main(int argc, char **argv)
{
    struct options options = {argv[0], 1,           1000, max_i64(sysconf(_SC_NPROCESSORS_ONLN), 1),
                              -1,      MAX_FAILURES};
    if (!parse_options(argc, argv, &options)) {
        (void)fprintf(stderr,
                      "usage: %s [--first SEED] [--seeds N] [--jobs N] [--max-failures N]\n"
                      "       %s --replay SEED\n"
                      "All numbers start at 1.\n",
                      argv[0], argv[0]);
        return 2;
    }
    if (options.replay < 0)
        return search_seeds(options);
    run_seed((uint64_t)options.replay, stdout);
    printf("seed %" PRId64 " passed\n", options.replay);
    return EXIT_SUCCESS;
}
