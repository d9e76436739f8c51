#include "tools/local/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "wire/base/slice.h"

enum {
    TAIL_BYTES = 4096,
    TAIL_LINES = 5,
    EXIT_CANNOT_RUN = 127,
};

/* The parent has threads, so nothing here may allocate. */
static _Noreturn void become(const struct child *child, int log_fd, pid_t parent)
{
    sigset_t none;
    sigemptyset(&none);
    int null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (dup2(log_fd, STDOUT_FILENO) >= 0 && dup2(log_fd, STDERR_FILENO) >= 0 &&
        dup2(null_fd, STDIN_FILENO) >= 0 && setsid() >= 0 &&
        prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
        sigprocmask(SIG_SETMASK, &none, NULL) == 0 && chdir(child->folder) == 0)
        execvp(child->argv.items[0], (char *const *)child->argv.items);

    char line[512];
    (void)snprintf(line, sizeof line, "cannot run %.400s: %s\n", child->argv.items[0],
                   strerrordesc_np(errno));
    _exit(write(STDERR_FILENO, line, strlen(line)) < 0 ? EXIT_FAILURE : EXIT_CANNOT_RUN);
}

bool child_start(struct child *child, struct problem *problem)
{
    int log_fd = open(child->log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (log_fd < 0)
        return problem_set(problem, "cannot open %s: %s", child->log_path, strerror(errno));
    child->run_log_start = max_i64(lseek(log_fd, 0, SEEK_END), 0);
    pid_t parent = getpid(), pid = fork();
    if (pid == 0)
        become(child, log_fd, parent);
    if (pid < 0)
        problem_set(problem, "cannot start %s: %s", child->name, strerror(errno));
    else
        child->pid = pid;
    close(log_fd);
    return pid > 0;
}

bool child_reap(struct child *child, int *status)
{
    if (!child->pid || waitpid(child->pid, status, WNOHANG) != child->pid)
        return false;
    child->pid = 0;
    return true;
}

void child_signal(const struct child *child, int signo)
{
    /* Neither can fail: even a dead child is there until it is reaped. */
    if (child->pid)
        INVARIANT(kill(child->pid, signo) == 0 && kill(child->pid, SIGCONT) == 0);
}

static void print_log_tail(const struct child *child)
{
    int fd = open(child->log_path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    char tail[TAIL_BYTES];
    off_t from = max_i64(lseek(fd, 0, SEEK_END) - TAIL_BYTES, child->run_log_start);
    ssize_t len = pread(fd, tail, sizeof tail, from);
    close(fd);
    if (len <= 0)
        return;
    struct slice rest = slice_trim((struct slice){tail, (size_t)len}), line;
    size_t lines = 0;
    for (struct slice counted = rest; slice_split(&counted, '\n', &line);)
        lines++;
    printf("%s ends:\n", child->log_path);
    for (; slice_split(&rest, '\n', &line); lines--) {
        if (lines <= TAIL_LINES)
            printf("    %.*s\n", SLICE_ARGS(line));
    }
}

void child_report_end(const struct child *child, int status)
{
    if (WIFSIGNALED(status))
        printf("%s was ended by signal %d (%s).\n", child->name, WTERMSIG(status),
               strsignal(WTERMSIG(status)));
    else
        printf("%s exited with status %d.\n", child->name, WEXITSTATUS(status));
    if (status != 0 && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL))
        print_log_tail(child);
}
