/* One broker's view of the outside: clock, randomness, timers and workers. With socket.h, file.h
 * and zk/session.h it is the seam at which the simulator links in its own world, so no code
 * beyond it calls the kernel or keeps a mutable global. State thread only. */
#pragma once
#include "os/limit.h"
#include "wire/base/list.h"
#include "wire/base/uuid.h"
#include "wire/base/vec.h"

enum note_level {
    NOTE_DEBUG,
    NOTE_INFO,
    NOTE_WARN,
    NOTE_ERROR,
};

/* What is left of one kind of line's right to be written: see note_sparingly(). */
struct note_ration {
    const char *format;
    int64_t spent_until_ms;
    size_t left_out;
};

/* Each world embeds this in a struct of its own. */
struct os {
    int64_t now_ms;  /* Monotonic and positive; read once per loop turn. */
    int64_t wall_ms; /* Since 1970, likewise. */
    enum note_level note_level;
    struct note_ration note_rations[64];
    uint64_t limit_refusals[LIMIT_COUNT];
    VEC(struct timer *) timers; /* A heap, soonest first. */
    uint64_t timers_started;
    struct list tasks;
    struct list yielded_tasks;
    size_t jobs_running;
    struct task *after_jobs;

    /* See offload.h. */
    size_t io_threads;
    size_t least_offloaded_bytes;
    size_t calls_kept;
    size_t calls_in_turn;
};

typedef void os_cb(void *arg);

/* Timers that fall due together run in the order in which they were started. */
struct timer {
    struct os *os;
    os_cb *run;
    void *arg;
    int64_t deadline_ms;
    uint64_t sequence;
    size_t heap_position; /* From 1; 0 while stopped. */
};

void timer_init(struct timer *timer, struct os *os, os_cb *run, void *arg);
/* Fires once. Restarts a running timer. */
void timer_start(struct timer *timer, int64_t delay_ms);
/* Also accepts one that is stopped or all zeroes. */
void timer_stop(struct timer *timer);

static inline bool timer_running(const struct timer *timer)
{
    return timer->heap_position != 0;
}

/* Work put off so that one run can serve many events. */
struct task {
    struct os *os;
    os_cb *run;
    void *arg;
    struct list link;
};

void task_init(struct task *task, struct os *os, os_cb *run, void *arg);
/* Runs it once at the end of this turn, after the tasks queued so far. No effect if queued. */
void task_defer(struct task *task);
/* Runs it in the next turn, after sockets were served: long work goes on in slices of 1 ms. */
void task_yield(struct task *task);
/* Also accepts one that is not queued or all zeroes. */
void task_cancel(struct task *task);

enum lane {
    LANE_URGENT, /* A client waits for it. */
    LANE_BULK,   /* Never takes the last worker. */
};

/* Runs work on a worker and then done on the state thread, never inside this call. work owns its
 * inputs and touches nothing else but os/file.h. Jobs may finish in any order. */
void os_submit(struct os *os, enum lane lane, os_cb *work, os_cb *done, void *arg);

/* Defers task once no job is left: the last step of a shutdown. */
void os_after_jobs(struct os *os, struct task *task);

uint64_t os_random(struct os *os);
/* From 0 to bound - 1. */
uint32_t os_random_below(struct os *os, uint32_t bound);
struct uuid os_random_uuid(struct os *os);

/* The name to advertise for a listener that has none. */
const char *os_host_name(struct os *os);
