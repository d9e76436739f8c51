/* A program on a simulated host: the struct os that it is given, and its turns and workers.
 *
 * A killed process is simply never run again. Its memory stays, reachable from here so that
 * LeakSanitizer reports only what live and cleanly stopped programs have lost. */
#pragma once
#include "integration-tests/sim/world/sim.h"

/* Something that the kernel takes back when its holder ends. */
struct holding {
    os_cb *release;
    void *arg;
    struct list link;
};

struct process {
    struct os os;
    struct host *host;
    bool ended;
    bool paused;
    bool on_worker;
    int64_t slowest_job_ms; /* A job waits up to this long to start, and again to be reported. */
    int64_t descriptor_limit;
    os_cb *after_turn; /* Optional: lets a checker look at it between turns. */
    void (*on_note)(void *arg, const char *text); /* Optional. */
    void *arg;

    struct timer turn;
    struct list ready; /* Tasks that stand for what epoll would report. */
    int busy_turns;
    struct list holdings;
    VEC(struct open_file *) files; /* By descriptor; NULL where free. */
    VEC(void *) remains;
};

/* Call into the program through &process->os, then run the world. */
struct process *process_start(struct host *host);

static inline struct process *process_of(struct os *os)
{
    return CONTAINER_OF(os, struct process, os);
}

/* Call before each call into the program from outside its turns: sets its clock, and gives it a
 * turn afterwards. */
struct os *process_enter(struct process *process);

/* They take far smaller pieces of work than real ones do. */
void process_give_io_threads(struct process *process);

/* SIGKILL. Allowed in the middle of its turn, whose rest then has no effect on the world. */
void process_kill(struct process *process);
/* Its own exit: fails if it leaves a timer, task or job behind. */
void process_exit(struct process *process);
/* SIGSTOP and SIGCONT. */
void process_pause(struct process *process);
void process_resume(struct process *process);

/* For the rest of the world. */

/* Runs task at the start of its next turn. task_cancel() takes that back. */
void process_post(struct process *process, struct task *task);
/* release runs when the process ends, unless list_remove() of the link comes first. */
void process_hold(struct process *process, struct holding *holding, os_cb *release, void *arg);
/* Keeps an ended process's memory reachable. */
void process_leave_behind(struct process *process, void *memory);
void process_destroy(struct process *process);
