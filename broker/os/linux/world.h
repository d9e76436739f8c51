/* What the files of this folder share. */
#pragma once
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>

#include "os/linux/loop.h"
#include "os/socket.h"

enum {
    EVENTS_PER_TURN = 256,
    RANDOM_WORDS = 32, /* The most that getrandom() promises in one piece. */
};

struct signal_handler {
    os_cb *handle;
    void *arg;
};

struct loop {
    struct os os;
    bool quitting;

    int epoll_fd;
    struct list changed_watches;
    struct epoll_event events[EVENTS_PER_TURN];
    int event_count; /* Of the turn under way. */

    sigset_t signals;
    struct watch signal_watch;
    struct signal_handler handlers[NSIG];

    struct workers *workers;
    struct io_threads *io_threads; /* NULL for none. */
    struct list queries;           /* Names being resolved. */

    uint64_t random_words[RANDOM_WORDS];
    size_t random_words_left;
    char *host_name;
    int64_t heap_released_ms;
};

static inline struct loop *loop_of(struct os *os)
{
    return CONTAINER_OF(os, struct loop, os);
}

/* What a system call returned, with failure as a negative errno. */
static inline int or_errno(int result)
{
    return result < 0 ? -errno : result;
}

static inline ssize_t count_or_errno(ssize_t result)
{
    return result < 0 ? -errno : result;
}

/* Takes over fd, which may be the -1 of a call that just failed, and waits for it to be readable.
 * Returns 0 or a negative errno. */
int watch_adopt(struct watch *watch, int fd);
/* Stops it, and closes its descriptor. */
void watch_close(struct watch *watch);

/* As socket_listen(), but returns the bare descriptor. */
int listen_on_host(const char *host, int port, const struct socket_options *options);

void heap_prepare(struct loop *loop);
/* Gives free pages back to the kernel, every few seconds. */
void heap_release_if_due(struct loop *loop);

/* The thread receives no signals. Returns 0 or a negative errno. */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *arg), void *arg);
