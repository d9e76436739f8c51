#include "os/world.h"
#include "wire/base/unit_testing.h"

enum {
    TIMERS = 500
};

struct alarm {
    struct timer timer;
    const struct alarm **last_rung;
    int rings;
};

static void ring_in_order(void *arg)
{
    struct alarm *alarm = arg;
    const struct alarm *last = *alarm->last_rung;
    ck_assert_int_eq(alarm->timer.deadline_ms, alarm->timer.os->now_ms);
    ck_assert(!last || last->timer.deadline_ms < alarm->timer.deadline_ms || last < alarm);
    *alarm->last_rung = alarm;
    alarm->rings++;
}

UNIT_TEST(timers_fire_on_time_and_ties_in_the_order_started)
{
    struct os os;
    os_init(&os);
    struct alarm alarms[TIMERS] = {0};
    const struct alarm *last_rung = NULL;
    for (int i = 0; i < TIMERS; i++) {
        alarms[i].last_rung = &last_rung;
        timer_init(&alarms[i].timer, &os, ring_in_order, &alarms[i]);
        timer_start(&alarms[i].timer, i * 31 % 97);
    }
    for (int i = 0; i < TIMERS; i++)
        timer_start(&alarms[i].timer, i * 17 % 53);
    for (int i = 0; i < TIMERS; i += 3)
        timer_stop(&alarms[i].timer);

    while ((os.now_ms = os_next_deadline_ms(&os)) != INT64_MAX)
        os_run_timers(&os);
    for (int i = 0; i < TIMERS; i++)
        ck_assert_int_eq(alarms[i].rings, i % 3 != 0);
    os_destroy(&os);
}

static void ring_again(void *arg)
{
    struct alarm *alarm = arg;
    alarm->rings++;
    timer_start(&alarm->timer, 0);
}

UNIT_TEST(a_timer_that_restarts_itself_cannot_starve_the_loop)
{
    struct os os;
    os_init(&os);
    os.now_ms = 5;
    struct alarm alarm = {0};
    timer_init(&alarm.timer, &os, ring_again, &alarm);
    timer_start(&alarm.timer, -1);
    os_run_timers(&os);
    ck_assert_int_eq(alarm.rings, 1);

    timer_start(&alarm.timer, INT64_MAX);
    ck_assert_int_eq(os_next_deadline_ms(&os), INT64_MAX);
    os_destroy(&os);
}

static void count(void *arg)
{
    ++*(int *)arg;
}

UNIT_TEST(a_deferred_task_runs_once_this_turn_and_a_yielded_one_the_next)
{
    struct os os;
    os_init(&os);
    int runs[3] = {0};
    struct task tasks[3];
    for (int i = 0; i < 3; i++)
        task_init(&tasks[i], &os, count, &runs[i]);
    task_defer(&tasks[0]);
    task_defer(&tasks[0]);
    task_yield(&tasks[1]);
    task_defer(&tasks[2]);
    task_cancel(&tasks[2]);

    os_run_tasks(&os);
    ck_assert(runs[0] == 1 && runs[1] == 0 && runs[2] == 0);
    ck_assert_int_eq(os_next_deadline_ms(&os), os.now_ms);
    os_run_tasks(&os);
    ck_assert(runs[0] == 1 && runs[1] == 1 && runs[2] == 0);
    ck_assert_int_eq(os_next_deadline_ms(&os), INT64_MAX);
    os_destroy(&os);
}
