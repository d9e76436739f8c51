/* A server that `odradek local` runs. It lives in a folder of its own, is spared the terminal's
 * signals, and dies with its parent. */
#pragma once
#include <sys/types.h>

#include "wire/base/problem.h"
#include "wire/base/vec.h"

struct child {
    const char *name;
    int port;
    const char *folder;
    const char *log_path;   /* Both of its outputs are appended here. */
    VEC(const char *) argv; /* Ends in NULL. */

    pid_t pid; /* 0 while it is down. */
    off_t run_log_start;
};

bool child_start(struct child *child, struct problem *problem);

/* Whether it has just been found to have ended, and then its status as from waitpid(). */
bool child_reap(struct child *child, int *status);

/* Also wakes it if it was stopped. Does nothing while it is down. */
void child_signal(const struct child *child, int signo);

/* Prints how it ended and, unless that was on request, the last lines of its run. */
void child_report_end(const struct child *child, int status);
