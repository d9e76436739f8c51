#include "os/linux/io_threads.h"

#include <sys/eventfd.h>

#include "os/linux/world.h"
#include "os/offload.h"
#include "os/world.h"

enum {
    /* With fewer, the threads would take their time from the state thread and the kernel. */
    LEAST_CORES = 4,
    /* The state thread cannot keep more of them busy. */
    MOST_BY_DEFAULT = 8,
    LEAST_OFFLOADED_BYTES = 32 * 1024,
    CALLS_KEPT = 8,
};

struct io_thread {
    struct io_threads *all;
    pthread_t id;
};

struct io_threads {
    struct os *os;
    struct watch finished_watch;
    struct io_thread threads[MOST_IO_THREADS];
    size_t count;
    struct list gathered; /* In this turn. The state thread's alone. */

    pthread_mutex_t lock; /* Guards all that follows, and the phases of what is in it. */
    pthread_cond_t has_work;
    pthread_cond_t has_finished;
    struct list waiting;
    struct list finished;
    bool is_awaited;
    bool stopping;
};

static void lock(struct io_threads *threads)
{
    INVARIANT(pthread_mutex_lock(&threads->lock) == 0);
}

static void unlock(struct io_threads *threads)
{
    INVARIANT(pthread_mutex_unlock(&threads->lock) == 0);
}

/* NULL once they are stopping. */
static struct offload *take(struct io_threads *threads)
{
    lock(threads);
    while (list_empty(&threads->waiting) && !threads->stopping)
        INVARIANT(pthread_cond_wait(&threads->has_work, &threads->lock) == 0);
    struct offload *offload =
        threads->stopping ? NULL : LIST_POP(&threads->waiting, struct offload, link);
    if (offload)
        offload->phase = OFFLOAD_RUNNING;
    bool has_more = !list_empty(&threads->waiting);
    unlock(threads);
    /* Each wakes the next, so that the state thread pays for one at most. */
    if (has_more)
        INVARIANT(pthread_cond_signal(&threads->has_work) == 0);
    return offload;
}

static void hand_back(struct io_threads *threads, struct offload *offload)
{
    lock(threads);
    bool is_first = list_empty(&threads->finished);
    offload->phase = OFFLOAD_FINISHED;
    list_append(&threads->finished, &offload->link);
    if (threads->is_awaited)
        INVARIANT(pthread_cond_signal(&threads->has_finished) == 0);
    unlock(threads);
    if (is_first)
        INVARIANT(eventfd_write(threads->finished_watch.fd, 1) == 0);
}

static void *run_thread(void *arg)
{
    struct io_thread *self = arg;
    size_t number = (size_t)(self - self->all->threads) + 1;
    loop_ask_for_prompt_wakeups();
    for (struct offload *offload; (offload = take(self->all));) {
        offload->work(offload->arg, number);
        hand_back(self->all, offload);
    }
    return NULL;
}

void world_offload(struct offload *offload)
{
    list_append(&loop_of(offload->os)->io_threads->gathered, &offload->link);
}

void io_threads_hand_over(struct io_threads *threads)
{
    if (!threads || list_empty(&threads->gathered))
        return;
    lock(threads);
    list_splice(&threads->waiting, &threads->gathered);
    unlock(threads);
    INVARIANT(pthread_cond_signal(&threads->has_work) == 0);
}

void world_take_back(struct offload *offload)
{
    struct io_threads *threads = loop_of(offload->os)->io_threads;
    lock(threads);
    threads->is_awaited = true;
    while (offload->phase == OFFLOAD_RUNNING)
        INVARIANT(pthread_cond_wait(&threads->has_finished, &threads->lock) == 0);
    threads->is_awaited = false;
    list_remove(&offload->link);
    unlock(threads);
}

static void report_finished(void *arg, UNUSED unsigned states)
{
    struct io_threads *threads = arg;
    eventfd_t count;
    if (eventfd_read(threads->finished_watch.fd, &count) != 0)
        return;
    struct list finished;
    list_init(&finished);
    lock(threads);
    list_splice(&finished, &threads->finished);
    unlock(threads);
    for (struct offload *offload; (offload = LIST_POP(&finished, struct offload, link));)
        os_report_offload(offload);
}

size_t io_threads_for(size_t cores)
{
    /* One core is the state thread's, and one is left to interrupts and workers. */
    return cores < LEAST_CORES ? 0 : min_size(cores - 2, MOST_BY_DEFAULT);
}

int io_threads_start(struct os *os, size_t count)
{
    INVARIANT(count <= MOST_IO_THREADS);
    if (!count)
        return 0;
    struct io_threads *threads = loop_of(os)->io_threads = NEW(struct io_threads);
    threads->os = os;
    INVARIANT(pthread_mutex_init(&threads->lock, NULL) == 0);
    INVARIANT(pthread_cond_init(&threads->has_work, NULL) == 0);
    INVARIANT(pthread_cond_init(&threads->has_finished, NULL) == 0);
    list_init(&threads->gathered);
    list_init(&threads->waiting);
    list_init(&threads->finished);

    watch_init(&threads->finished_watch, os, report_finished, threads);
    int err = watch_adopt(&threads->finished_watch, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC));
    while (!err && threads->count < count) {
        struct io_thread *thread = &threads->threads[threads->count];
        thread->all = threads;
        err = thread_start(&thread->id, "io", run_thread, thread);
        threads->count += !err;
    }
    if (err)
        return err;
    os->io_threads = count;
    os->least_offloaded_bytes = LEAST_OFFLOADED_BYTES;
    os->calls_kept = CALLS_KEPT;
    return 0;
}

void io_threads_free(struct io_threads *threads)
{
    if (!threads)
        return;
    lock(threads);
    threads->stopping = true;
    unlock(threads);
    INVARIANT(pthread_cond_broadcast(&threads->has_work) == 0);
    for (size_t i = 0; i < threads->count; i++)
        INVARIANT(pthread_join(threads->threads[i].id, NULL) == 0);
    watch_close(&threads->finished_watch);
    INVARIANT(pthread_cond_destroy(&threads->has_finished) == 0);
    INVARIANT(pthread_cond_destroy(&threads->has_work) == 0);
    INVARIANT(pthread_mutex_destroy(&threads->lock) == 0);
    free(threads);
}
