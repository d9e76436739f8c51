/* The real world: a struct os on epoll. State thread only, which is the one that made it. */
#pragma once
#include "os/os.h"
#include "wire/base/problem.h"

/* Also raises the process's descriptor limit, and makes a closed peer or an oversized file an
 * error where it would be a signal. Returns NULL with the reason. */
struct os *loop_new(struct problem *problem);

/* Runs handle in a turn after each signo, in place of what the signal would do. */
void loop_on_signal(struct os *os, int signo, os_cb *handle, void *arg);

/* Waits until something is due, and runs it. */
void loop_turn(struct os *os);
/* Takes turns until loop_quit(), after which it can be called again. */
void loop_run(struct os *os);
void loop_quit(struct os *os);

/* Waits for the jobs that workers have begun, and drops the rest without a callback. */
void loop_free(struct os *os);

/* Readiness of any descriptor, in the states of os/socket.h. */
struct watch {
    struct os *os;
    void (*ready)(void *arg, unsigned states);
    void *arg;
    int fd; /* -1 while stopped. */
    unsigned wanted;
    unsigned wanted_of_kernel;
    struct list link; /* Among those whose wish the kernel has yet to hear. */
};

void watch_init(struct watch *watch, struct os *os, void (*ready)(void *arg, unsigned states),
                void *arg);
/* Returns 0 or a negative errno. */
int watch_start(struct watch *watch, int fd, unsigned states);
/* A change that is undone within the turn costs nothing. */
void watch_want(struct watch *watch, unsigned states);
/* Call it before the descriptor is closed. No callback follows. Accepts a stopped one. */
void watch_stop(struct watch *watch);

/* A hint, which Linux heeds from 6.12 on: this thread's share of the CPU stays the same, but comes
 * in short slices, so that on waking it goes ahead of threads that compute for long. */
void loop_ask_for_prompt_wakeups(void);
