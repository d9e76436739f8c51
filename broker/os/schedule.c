/* Timers, tasks and the count of jobs: the part of the loop that every world shares. */
#include "os/world.h"

static bool due_before(const struct timer *a, const struct timer *b)
{
    return a->deadline_ms != b->deadline_ms ? a->deadline_ms < b->deadline_ms
                                            : a->sequence < b->sequence;
}

static struct timer *heap_at(const struct os *os, size_t position)
{
    return os->timers.items[position - 1];
}

static void heap_put(struct os *os, size_t position, struct timer *timer)
{
    os->timers.items[position - 1] = timer;
    timer->heap_position = position;
}

/* Moves timer, up or down from a free position, to where it belongs. */
static void heap_settle(struct os *os, size_t position, struct timer *timer)
{
    for (; position > 1 && due_before(timer, heap_at(os, position / 2)); position /= 2)
        heap_put(os, position, heap_at(os, position / 2));

    for (size_t child; (child = position * 2) <= os->timers.count; position = child) {
        if (child < os->timers.count && due_before(heap_at(os, child + 1), heap_at(os, child)))
            child++;
        if (!due_before(heap_at(os, child), timer))
            break;
        heap_put(os, position, heap_at(os, child));
    }
    heap_put(os, position, timer);
}

void timer_init(struct timer *timer, struct os *os, os_cb *run, void *arg)
{
    *timer = (struct timer){.os = os, .run = run, .arg = arg};
}

void timer_start(struct timer *timer, int64_t delay_ms)
{
    struct os *os = timer->os;
    timer->deadline_ms = add_saturating(os->now_ms, max_i64(delay_ms, 0));
    timer->sequence = os->timers_started++;
    if (!timer_running(timer)) {
        VEC_PUSH(&os->timers, timer);
        timer->heap_position = os->timers.count;
    }
    heap_settle(os, timer->heap_position, timer);
}

void timer_stop(struct timer *timer)
{
    if (!timer_running(timer))
        return;
    struct os *os = timer->os;
    struct timer *last = os->timers.items[--os->timers.count];
    if (last != timer)
        heap_settle(os, timer->heap_position, last);
    timer->heap_position = 0;
}

void os_run_timers(struct os *os)
{
    /* One that restarts itself without delay waits for the next turn. */
    uint64_t started_before = os->timers_started;
    while (os->timers.count) {
        struct timer *timer = heap_at(os, 1);
        if (timer->deadline_ms > os->now_ms || timer->sequence >= started_before)
            break;
        timer_stop(timer);
        timer->run(timer->arg);
    }
}

void task_init(struct task *task, struct os *os, os_cb *run, void *arg)
{
    *task = (struct task){.os = os, .run = run, .arg = arg};
}

void task_defer(struct task *task)
{
    if (!list_linked(&task->link))
        list_append(&task->os->tasks, &task->link);
}

void task_yield(struct task *task)
{
    if (!list_linked(&task->link))
        list_append(&task->os->yielded_tasks, &task->link);
}

void task_cancel(struct task *task)
{
    list_remove(&task->link);
}

void os_run_tasks(struct os *os)
{
    os->calls_in_turn = 0;
    for (struct task *task; (task = LIST_POP(&os->tasks, struct task, link)) != NULL;)
        task->run(task->arg);
    list_splice(&os->tasks, &os->yielded_tasks);
}

int64_t os_next_deadline_ms(const struct os *os)
{
    if (!list_empty(&os->tasks) || !list_empty(&os->yielded_tasks))
        return os->now_ms;
    return os->timers.count ? heap_at(os, 1)->deadline_ms : INT64_MAX;
}

void os_submit(struct os *os, enum lane lane, os_cb *work, os_cb *done, void *arg)
{
    os->jobs_running++;
    world_submit(os, lane, work, done, arg);
}

static void check_jobs_left(struct os *os)
{
    if (os->jobs_running || !os->after_jobs)
        return;
    task_defer(os->after_jobs);
    os->after_jobs = NULL;
}

void os_job_finished(struct os *os)
{
    os->jobs_running--;
    check_jobs_left(os);
}

void offload_start(struct offload *offload)
{
    offload->os->jobs_running++;
    offload->phase = OFFLOAD_WAITING;
    world_offload(offload);
}

void os_report_offload(struct offload *offload)
{
    struct os *os = offload->os;
    offload->done(offload->arg);
    os_job_finished(os);
}

void offload_finish(struct offload *offload)
{
    world_take_back(offload);
    if (offload->phase == OFFLOAD_WAITING)
        offload->work(offload->arg, 0);
    os_report_offload(offload);
}

void os_after_jobs(struct os *os, struct task *task)
{
    os->after_jobs = task;
    check_jobs_left(os);
}

void os_init(struct os *os)
{
    *os = (struct os){.note_level = NOTE_INFO, .least_offloaded_bytes = SIZE_MAX};
    list_init(&os->tasks);
    list_init(&os->yielded_tasks);
}

void os_destroy(struct os *os)
{
    VEC_FREE(&os->timers);
}
