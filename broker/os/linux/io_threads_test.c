#include "os/linux/io_threads.h"

#include <semaphore.h>

#include "os/linux/loop.h"
#include "os/offload.h"
#include "wire/base/unit_testing.h"

struct piece {
    struct offload offload;
    sem_t *begun, *may_end; /* Optional. */
    size_t thread;
    int worked;
    int reported;
};

static void work(void *arg, size_t thread)
{
    struct piece *piece = arg;
    if (piece->begun)
        INVARIANT(sem_post(piece->begun) == 0 && sem_wait(piece->may_end) == 0);
    piece->thread = thread;
    piece->worked++;
}

static void report(void *arg)
{
    struct piece *piece = arg;
    ck_assert_int_eq(piece->worked, 1);
    piece->reported++;
}

static void start(struct os *os, struct piece *piece)
{
    piece->offload = (struct offload){.os = os, .work = work, .done = report, .arg = piece};
    offload_start(&piece->offload);
}

static struct os *loop_with(size_t threads)
{
    struct problem problem;
    struct os *os = loop_new(&problem);
    ck_assert_int_eq(io_threads_start(os, threads), 0);
    return os;
}

static void do_nothing(UNUSED void *arg)
{
}

static void turn_without_waiting(struct os *os)
{
    struct task task;
    task_init(&task, os, do_nothing, NULL);
    task_defer(&task);
    loop_turn(os);
}

UNIT_TEST(small_machines_get_none_and_large_ones_a_bounded_number)
{
    static const size_t expected[] = {0, 0, 0, 0, 2, 3, 4, 5, 6, 7, 8, 8};
    for (size_t cores = 1; cores < COUNT_OF(expected); cores++)
        ck_assert_uint_eq(io_threads_for(cores), expected[cores]);
    struct os *os = loop_with(0);
    for (int i = 0; i < 100; i++)
        ck_assert(!offload_call_pays(os, 1 << 30));
    loop_free(os);
}

UNIT_TEST(one_turns_work_runs_on_all_threads_at_once)
{
    struct os *os = loop_with(3);
    sem_t begun, may_end;
    ck_assert(sem_init(&begun, 0, 0) == 0 && sem_init(&may_end, 0, 0) == 0);
    struct piece pieces[3];
    for (size_t i = 0; i < COUNT_OF(pieces); i++) {
        pieces[i] = (struct piece){.begun = &begun, .may_end = &may_end};
        start(os, &pieces[i]);
    }
    turn_without_waiting(os);
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        ck_assert_int_eq(sem_wait(&begun), 0);

    struct piece behind = {0};
    start(os, &behind);
    turn_without_waiting(os);
    offload_finish(&behind.offload);
    ck_assert(behind.reported == 1 && behind.thread == 0);

    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        ck_assert_int_eq(sem_post(&may_end), 0);
    while (os->jobs_running)
        loop_turn(os);
    ck_assert_uint_eq(1U << pieces[0].thread | 1U << pieces[1].thread | 1U << pieces[2].thread, 14);
    loop_free(os);
}

UNIT_TEST(each_is_done_and_reported_once_whenever_it_is_taken_back)
{
    struct os *os = loop_with(2);
    for (int round = 0; round < 300; round++) {
        struct piece pieces[20] = {0};
        for (size_t i = 0; i < COUNT_OF(pieces); i++)
            start(os, &pieces[i]);
        for (size_t i = 0; i < COUNT_OF(pieces); i += 2) {
            if (!pieces[i].reported)
                offload_finish(&pieces[i].offload);
            turn_without_waiting(os);
        }
        while (os->jobs_running)
            loop_turn(os);
        for (size_t i = 0; i < COUNT_OF(pieces); i++)
            ck_assert(pieces[i].worked == 1 && pieces[i].reported == 1);
    }
    loop_free(os);
}
