#include "os/linux/loop.h"

#include <limits.h>
#include <linux/sched.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "os/linux/io_threads.h"
#include "os/linux/lookup.h"
#include "os/linux/workers.h"
#include "os/linux/world.h"
#include "os/note.h"
#include "os/socket.h"
#include "os/world.h"

enum {
    /* The usual 8 MiB each would add up under ulimit -d. */
    THREAD_STACK_BYTES = 1 << 20
};

static int64_t clock_ms(clockid_t clock)
{
    struct timespec time;
    INVARIANT(clock_gettime(clock, &time) == 0);
    return (int64_t)time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static void read_clocks(struct os *os)
{
    os->now_ms = clock_ms(CLOCK_MONOTONIC);
    os->wall_ms = clock_ms(CLOCK_REALTIME);
}

static int tell_kernel(struct watch *watch, int operation, int fd)
{
    struct epoll_event event = {.data.ptr = watch};
    if (watch->wanted & SOCKET_READABLE)
        event.events |= EPOLLIN;
    if (watch->wanted & SOCKET_WRITABLE)
        event.events |= EPOLLOUT;
    watch->wanted_of_kernel = watch->wanted;
    return or_errno(epoll_ctl(loop_of(watch->os)->epoll_fd, operation, fd, &event));
}

void watch_init(struct watch *watch, struct os *os, void (*ready)(void *arg, unsigned states),
                void *arg)
{
    *watch = (struct watch){.os = os, .ready = ready, .arg = arg, .fd = -1};
}

int watch_start(struct watch *watch, int fd, unsigned states)
{
    INVARIANT(watch->fd < 0);
    watch->wanted = states;
    int err = tell_kernel(watch, EPOLL_CTL_ADD, fd);
    if (!err)
        watch->fd = fd;
    return err;
}

int watch_adopt(struct watch *watch, int fd)
{
    if (fd < 0)
        return -errno;
    int err = watch_start(watch, fd, SOCKET_READABLE);
    if (err)
        close(fd);
    return err;
}

void watch_want(struct watch *watch, unsigned states)
{
    watch->wanted = states;
    if (watch->fd >= 0 && states != watch->wanted_of_kernel && !list_linked(&watch->link))
        list_append(&loop_of(watch->os)->changed_watches, &watch->link);
}

void watch_stop(struct watch *watch)
{
    if (watch->fd < 0)
        return;
    struct loop *loop = loop_of(watch->os);
    /* close() alone would leave it in epoll while anyone else, even a reader of /proc, holds it. */
    INVARIANT(tell_kernel(watch, EPOLL_CTL_DEL, watch->fd) == 0);
    list_remove(&watch->link);
    watch->fd = -1;
    for (int i = 0; i < loop->event_count; i++) {
        if (loop->events[i].data.ptr == watch)
            loop->events[i].data.ptr = NULL;
    }
}

void watch_close(struct watch *watch)
{
    int fd = watch->fd;
    watch_stop(watch);
    if (fd >= 0)
        close(fd);
}

static void apply_watch_changes(struct loop *loop)
{
    for (struct watch *watch; (watch = LIST_POP(&loop->changed_watches, struct watch, link));) {
        if (watch->wanted != watch->wanted_of_kernel)
            INVARIANT(tell_kernel(watch, EPOLL_CTL_MOD, watch->fd) == 0);
    }
}

static void dispatch(const struct epoll_event *event)
{
    struct watch *watch = event->data.ptr;
    if (!watch)
        return;
    unsigned states = (event->events & EPOLLIN ? SOCKET_READABLE : 0U) |
                      (event->events & EPOLLOUT ? SOCKET_WRITABLE : 0U);
    states &= watch->wanted;
    if (event->events & (EPOLLERR | EPOLLHUP))
        states |= SOCKET_BROKEN;
    if (states)
        watch->ready(watch->arg, states);
}

static int wait_limit_ms(const struct os *os)
{
    int64_t deadline_ms = os_next_deadline_ms(os);
    if (deadline_ms == INT64_MAX)
        return -1;
    if (deadline_ms <= os->now_ms)
        return 0;
    return (int)min_i64(max_i64(deadline_ms - clock_ms(CLOCK_MONOTONIC), 0), INT_MAX);
}

void loop_turn(struct os *os)
{
    struct loop *loop = loop_of(os);
    io_threads_hand_over(loop->io_threads);
    apply_watch_changes(loop);

    /* After SIGSTOP and SIGCONT, hear what arrived meanwhile before any timer gives up on it. */
    do
        loop->event_count =
            or_errno(epoll_wait(loop->epoll_fd, loop->events, EVENTS_PER_TURN, wait_limit_ms(os)));
    while (loop->event_count == -EINTR);
    INVARIANT(loop->event_count >= 0);

    read_clocks(os);
    for (int i = 0; i < loop->event_count; i++)
        dispatch(&loop->events[i]);
    loop->event_count = 0;
    os_run_timers(os);
    os_run_tasks(os);
    heap_release_if_due(loop);
}

void loop_run(struct os *os)
{
    struct loop *loop = loop_of(os);
    while (!loop->quitting)
        loop_turn(os);
    loop->quitting = false;
}

void loop_quit(struct os *os)
{
    loop_of(os)->quitting = true;
}

static void signal_arrived(void *arg, UNUSED unsigned states)
{
    struct loop *loop = arg;
    struct signalfd_siginfo info;
    if (read(loop->signal_watch.fd, &info, sizeof info) != sizeof info)
        return;
    const struct signal_handler *handler = &loop->handlers[info.ssi_signo];
    handler->handle(handler->arg);
}

void loop_on_signal(struct os *os, int signo, os_cb *handle, void *arg)
{
    struct loop *loop = loop_of(os);
    INVARIANT(sigaddset(&loop->signals, signo) == 0);
    INVARIANT(pthread_sigmask(SIG_BLOCK, &loop->signals, NULL) == 0);
    /* A parent may have left it ignored, which for SIGCHLD would also discard exit statuses. */
    INVARIANT(signal(signo, SIG_DFL) != SIG_ERR);
    INVARIANT(signalfd(loop->signal_watch.fd, &loop->signals, 0) >= 0);
    loop->handlers[signo] = (struct signal_handler){handle, arg};
}

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *arg), void *arg)
{
    sigset_t all, before;
    sigfillset(&all);
    INVARIANT(pthread_sigmask(SIG_SETMASK, &all, &before) == 0);
    pthread_attr_t attributes;
    INVARIANT(pthread_attr_init(&attributes) == 0);
    INVARIANT(pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES) == 0);
    int err = -pthread_create(thread, &attributes, run, arg);
    INVARIANT(pthread_attr_destroy(&attributes) == 0);
    INVARIANT(pthread_sigmask(SIG_SETMASK, &before, NULL) == 0);
    if (!err)
        (void)pthread_setname_np(*thread, name); /* Only for people who look at top. */
    return err;
}

static void prepare_process(void)
{
    INVARIANT(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
    INVARIANT(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);

    struct rlimit limit;
    INVARIANT(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    limit.rlim_cur = limit.rlim_max;
    (void)setrlimit(RLIMIT_NOFILE, &limit); /* If refused, file_descriptor_limit() shows it. */
}

/* The kernel's struct sched_attr, which glibc lacks before 2.41. */
struct scheduling {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_ns;
    uint64_t deadline_ns;
    uint64_t period_ns;
};

void loop_ask_for_prompt_wakeups(void)
{
    struct scheduling own = {0};
    /* The flag keeps the short slice from workers, but would also drop a raised priority. */
    if (syscall(SYS_sched_getattr, 0, &own, sizeof own, 0) || own.policy != SCHED_NORMAL ||
        own.nice < 0)
        return;
    own.flags = SCHED_FLAG_RESET_ON_FORK;
    own.slice_ns = 200 * 1000;
    (void)syscall(SYS_sched_setattr, 0, &own, 0);
}

struct os *loop_new(struct problem *problem)
{
    prepare_process();
    struct loop *loop = NEW(struct loop);
    struct os *os = &loop->os;
    os_init(os);
    read_clocks(os);
    heap_prepare(loop);
    list_init(&loop->changed_watches);
    list_init(&loop->queries);
    sigemptyset(&loop->signals);
    watch_init(&loop->signal_watch, os, signal_arrived, loop);

    loop->epoll_fd = or_errno(epoll_create1(EPOLL_CLOEXEC));
    int err = loop->epoll_fd < 0 ? loop->epoll_fd : 0;
    if (!err)
        err = watch_adopt(&loop->signal_watch,
                          signalfd(-1, &loop->signals, SFD_NONBLOCK | SFD_CLOEXEC));
    if (!err)
        err = workers_new(os, &loop->workers);
    if (!err)
        return os;

    problem_set(problem,
                "cannot set up the event loop: %s; check the limits on open files and threads",
                os_error_text(err));
    loop_free(os);
    return NULL;
}

void loop_free(struct os *os)
{
    struct loop *loop = loop_of(os);
    io_threads_free(loop->io_threads);
    workers_free(loop->workers);
    lookups_abandon(os);
    watch_close(&loop->signal_watch);
    if (loop->epoll_fd >= 0)
        close(loop->epoll_fd);
    os_destroy(os);
    free(loop->host_name);
    free(loop);
}
