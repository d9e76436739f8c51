#include "integration-tests/sim/world/process.h"

#include "os/histogram.h"
#include "os/world.h"

enum {
    /* Turns take no time, so a program that never sleeps would stop the clock. */
    BUSY_TURNS_PER_MS = 16,
    BUSY_TURNS_LIMIT = 100000
};

static void set_clock(struct process *process)
{
    struct host *host = process->host;
    process->os.now_ms = sim_now_ms(host->sim) + 1000000 * (int64_t)host->index;
    process->os.wall_ms = sim_wall_ms(host->sim) + host->clock_skew_ms;
}

static void wake_within(struct process *process, int64_t delay_ms)
{
    struct timer *turn = &process->turn;
    if (process->ended || process->paused)
        return;
    if (!timer_running(turn) || turn->deadline_ms - turn->os->now_ms > delay_ms)
        timer_start(turn, delay_ms);
}

static void plan_next_turn(struct process *process)
{
    int64_t deadline_ms = os_next_deadline_ms(&process->os);
    if (deadline_ms > process->os.now_ms && list_empty(&process->ready)) {
        process->busy_turns = 0;
        if (deadline_ms != INT64_MAX)
            wake_within(process, deadline_ms - process->os.now_ms);
        return;
    }
    if (++process->busy_turns > BUSY_TURNS_LIMIT)
        sim_fail(process->host->sim, "%s spins without ever sleeping", process->host->name);
    timer_stop(&process->turn);
    wake_within(process, process->busy_turns % BUSY_TURNS_PER_MS == 0);
}

static void take_turn(void *arg)
{
    struct process *process = arg;
    set_clock(process);
    sim_mix_fingerprint(process->host->sim, (uint64_t)process->host->index);

    struct list ready;
    list_init(&ready);
    list_splice(&ready, &process->ready);
    for (struct task *task; (task = LIST_POP(&ready, struct task, link)) != NULL;)
        if (!process->ended)
            task->run(task->arg);
    if (!process->ended)
        os_run_timers(&process->os);
    if (!process->ended)
        os_run_tasks(&process->os);
    if (!process->ended && process->after_turn)
        process->after_turn(process->arg);
    plan_next_turn(process);
}

struct process *process_start(struct host *host)
{
    struct sim *sim = host->sim;
    struct process *process = ARENA_NEW(&sim->arena, struct process, 1);
    os_init(&process->os);
    process->os.note_level = sim->note_level;
    process->host = host;
    process->slowest_job_ms = 2;
    process->descriptor_limit = 1024;
    timer_init(&process->turn, &sim->os, take_turn, process);
    list_init(&process->ready);
    list_init(&process->holdings);
    VEC_PUSH(&sim->processes, process);
    process_enter(process);
    return process;
}

struct os *process_enter(struct process *process)
{
    set_clock(process);
    wake_within(process, 0);
    return &process->os;
}

void process_kill(struct process *process)
{
    process->ended = true;
    timer_stop(&process->turn);
    for (struct holding *held; (held = LIST_POP(&process->holdings, struct holding, link)) != NULL;)
        held->release(held->arg);
}

void process_exit(struct process *process)
{
    if (process->os.jobs_running || os_next_deadline_ms(&process->os) != INT64_MAX)
        sim_fail(process->host->sim, "%s exits with a timer, task or job left",
                 process->host->name);
    process_kill(process);
}

void process_pause(struct process *process)
{
    process->paused = true;
    timer_stop(&process->turn);
}

void process_resume(struct process *process)
{
    process->paused = false;
    wake_within(process, 0);
}

void process_post(struct process *process, struct task *task)
{
    if (process->ended || list_linked(&task->link))
        return;
    list_append(&process->ready, &task->link);
    wake_within(process, 0);
}

void process_hold(struct process *process, struct holding *holding, os_cb *release, void *arg)
{
    *holding = (struct holding){.release = release, .arg = arg};
    list_append(&process->holdings, &holding->link);
    if (process->ended)
        process_kill(process);
}

void process_leave_behind(struct process *process, void *memory)
{
    VEC_PUSH(&process->remains, memory);
}

void process_destroy(struct process *process)
{
    VEC_FREE(&process->files);
    VEC_FREE(&process->remains);
    os_destroy(&process->os);
}

/* A job's work happens at one instant between two turns, and is reported in a later turn. */
struct job {
    struct process *process;
    os_cb *work; /* NULL once it has run. */
    os_cb *done;
    void *arg;
    struct timer timer;
    struct task report;
    struct holding holding;
};

static void start_job_timer(struct job *job)
{
    struct process *process = job->process;
    timer_start(&job->timer, sim_between(process->host->sim, 0, process->slowest_job_ms));
}

static void advance_job(void *arg)
{
    struct job *job = arg;
    struct process *process = job->process;
    if (process->paused) {
        timer_start(&job->timer, 20);
        return;
    }
    if (!job->work) {
        process_post(process, &job->report);
        return;
    }
    os_cb *work = job->work;
    job->work = NULL;
    start_job_timer(job); /* First, as the work may kill the process and so free the job. */
    process->on_worker = true;
    work(job->arg);
    process->on_worker = false;
}

static void report_job(void *arg)
{
    struct job *job = arg;
    struct os *os = &job->process->os;
    list_remove(&job->holding.link);
    job->done(job->arg);
    free(job);
    os_job_finished(os);
}

static void abandon_job(void *arg)
{
    struct job *job = arg;
    timer_stop(&job->timer);
    task_cancel(&job->report);
    process_leave_behind(job->process, job->arg);
    free(job);
}

void world_submit(struct os *os, UNUSED enum lane lane, os_cb *work, os_cb *done, void *arg)
{
    struct process *process = process_of(os);
    struct job *job = NEW(struct job);
    *job = (struct job){.process = process, .work = work, .done = done, .arg = arg};
    timer_init(&job->timer, &process->host->sim->os, advance_job, job);
    task_init(&job->report, os, report_job, job);
    start_job_timer(job);
    process_hold(process, &job->holding, abandon_job, job);
}

void world_write_note(struct os *os, enum note_level level, const char *text)
{
    static const char *const prefixes[] = {"debug: ", "", "warning: ", "error: "};
    struct process *process = process_of(os);
    if (process->ended)
        return;
    sim_trace(process->host->sim, process->host->name, "%s%s", prefixes[level], text);
    if (process->on_note)
        process->on_note(process->arg, text);
}

uint64_t os_random(struct os *os)
{
    return sim_random(process_of(os)->host->sim);
}

int64_t os_now_us(struct os *os)
{
    return os->now_ms * 1000;
}

const char *os_host_name(struct os *os)
{
    return process_of(os)->host->name;
}
