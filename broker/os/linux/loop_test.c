#include "os/linux/loop.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <unistd.h>

#include "os/note.h"
#include "os/socket.h"
#include "wire/base/unit_testing.h"

enum {
    MORE_THAN_THE_WORKERS = 40
};

static struct os *open_loop(void)
{
    struct problem problem;
    struct os *os = loop_new(&problem);
    ck_assert_msg(os, "%s", problem.text);
    return os;
}

static void quit(void *arg)
{
    loop_quit(arg);
}

UNIT_TEST(the_loop_sleeps_until_a_timer_is_due)
{
    struct os *os = open_loop();
    int64_t began_ms = os->now_ms;
    struct timer timer;
    timer_init(&timer, os, quit, os);
    timer_start(&timer, 30);
    int turns = 0;
    for (; timer_running(&timer); turns++)
        loop_turn(os);
    ck_assert_int_ge(os->now_ms - began_ms, 30);
    ck_assert_int_le(turns, 2);
    loop_free(os);
}

struct jobs {
    pthread_t state_thread;
    sem_t bulk_may_end;
    int done;
};

static void block(void *arg)
{
    INVARIANT(sem_wait(&((struct jobs *)arg)->bulk_may_end) == 0);
}

static void release_all(void *arg)
{
    struct jobs *jobs = arg;
    INVARIANT(!pthread_equal(pthread_self(), jobs->state_thread));
    for (int i = 0; i < MORE_THAN_THE_WORKERS; i++)
        INVARIANT(sem_post(&jobs->bulk_may_end) == 0);
}

static void job_done(void *arg)
{
    struct jobs *jobs = arg;
    ck_assert(pthread_equal(pthread_self(), jobs->state_thread));
    jobs->done++;
}

UNIT_TEST(stuck_bulk_jobs_leave_a_worker_for_urgent_ones)
{
    struct os *os = open_loop();
    struct jobs jobs = {.state_thread = pthread_self()};
    ck_assert_int_eq(sem_init(&jobs.bulk_may_end, 0, 0), 0);
    for (int i = 0; i < MORE_THAN_THE_WORKERS; i++)
        os_submit(os, LANE_BULK, block, job_done, &jobs);
    os_submit(os, LANE_URGENT, release_all, job_done, &jobs);

    struct task last;
    task_init(&last, os, quit, os);
    os_after_jobs(os, &last);
    loop_run(os);
    ck_assert_int_eq(jobs.done, MORE_THAN_THE_WORKERS + 1);
    loop_free(os);
}

UNIT_TEST(a_signal_becomes_a_callback_though_workers_run)
{
    struct os *os = open_loop();
    loop_on_signal(os, SIGUSR1, quit, os);
    ck_assert_int_eq(kill(getpid(), SIGUSR1), 0);
    loop_run(os);
    loop_free(os);
}

struct rivals {
    struct watch watches[2];
    int calls;
};

static void stop_both(void *arg, UNUSED unsigned states)
{
    struct rivals *rivals = arg;
    rivals->calls++;
    watch_stop(&rivals->watches[0]);
    watch_stop(&rivals->watches[1]);
}

UNIT_TEST(a_watch_stopped_in_mid_turn_is_not_called)
{
    struct os *os = open_loop();
    struct rivals rivals = {0};
    int pipe_ends[2];
    ck_assert_int_eq(pipe(pipe_ends), 0);
    ck_assert_int_eq(write(pipe_ends[1], "x", 1), 1);
    for (int i = 0; i < 2; i++) {
        watch_init(&rivals.watches[i], os, stop_both, &rivals);
        ck_assert_int_eq(
            watch_start(&rivals.watches[i], pipe_ends[i], SOCKET_READABLE | SOCKET_WRITABLE), 0);
    }
    loop_turn(os);
    ck_assert_int_eq(rivals.calls, 1);
    loop_free(os);
}

UNIT_TEST(a_note_is_one_line_whatever_it_quotes)
{
    struct os *os = open_loop();
    int pipe_ends[2], saved = dup(STDERR_FILENO);
    ck_assert_int_eq(pipe(pipe_ends), 0);
    ck_assert_int_ge(dup2(pipe_ends[1], STDERR_FILENO), 0);
    note_debug(os, "hidden");
    note_warn(os, "topic %s", "a\nb\x1b");
    ck_assert_int_ge(dup2(saved, STDERR_FILENO), 0);

    char line[128] = "";
    ck_assert_int_gt(read(pipe_ends[0], line, sizeof line - 1), 0);
    ck_assert_str_eq(line + strlen("2000-01-01T00:00:00.000"), "Z WARN  topic a\\x0ab\\x1b\n");
    loop_free(os);
}
