#include "os/linux/workers.h"

#include <sys/eventfd.h>

#include "os/linux/resources.h"
#include "os/linux/world.h"
#include "os/world.h"

enum {
    FIRST_THREADS = 2, /* One for each lane, so that no job depends on starting another. */
    LEAST_LIMIT = 4,   /* Workers mostly wait for the disk, so even one core can use several. */
    GREATEST_LIMIT = 16,
};

struct job {
    enum lane lane;
    os_cb *work;
    os_cb *done;
    void *arg;
    struct list link;
};

struct workers {
    struct os *os;
    struct watch finished_watch;
    pthread_t threads[GREATEST_LIMIT];

    pthread_mutex_t lock; /* Guards all that follows. */
    pthread_cond_t wake;
    size_t thread_count;
    size_t thread_limit;
    struct list waiting[LANE_BULK + 1];
    size_t unfinished[LANE_BULK + 1];
    size_t bulk_running;
    struct list finished;
    bool stopping;
};

static void lock(struct workers *workers)
{
    INVARIANT(pthread_mutex_lock(&workers->lock) == 0);
}

static void unlock(struct workers *workers)
{
    INVARIANT(pthread_mutex_unlock(&workers->lock) == 0);
}

static struct job *take_job(struct workers *workers)
{
    struct job *job = LIST_POP(&workers->waiting[LANE_URGENT], struct job, link);
    if (job || workers->bulk_running + 1 >= workers->thread_count)
        return job;
    job = LIST_POP(&workers->waiting[LANE_BULK], struct job, link);
    workers->bulk_running += job != NULL;
    return job;
}

static void hand_back(struct workers *workers, struct job *job)
{
    workers->bulk_running -= job->lane == LANE_BULK;
    workers->unfinished[job->lane]--;
    bool is_first = list_empty(&workers->finished);
    list_append(&workers->finished, &job->link);
    if (!is_first)
        return;
    /* The state thread may take this core as it wakes, and must not then find the lock held. */
    unlock(workers);
    INVARIANT(eventfd_write(workers->finished_watch.fd, 1) == 0);
    lock(workers);
}

static void *run_worker(void *arg)
{
    struct workers *workers = arg;
    lock(workers);
    while (!workers->stopping) {
        struct job *job = take_job(workers);
        if (!job) {
            INVARIANT(pthread_cond_wait(&workers->wake, &workers->lock) == 0);
            continue;
        }
        unlock(workers);
        job->work(job->arg);
        lock(workers);
        hand_back(workers, job);
    }
    unlock(workers);
    return NULL;
}

static int add_thread(struct workers *workers)
{
    int err = thread_start(&workers->threads[workers->thread_count], "worker", run_worker, workers);
    if (err)
        workers->thread_limit = workers->thread_count;
    else
        workers->thread_count++;
    return err;
}

void world_submit(struct os *os, enum lane lane, os_cb *work, os_cb *done, void *arg)
{
    struct workers *workers = loop_of(os)->workers;
    struct job *job = NEW(struct job);
    *job = (struct job){.lane = lane, .work = work, .done = done, .arg = arg};

    lock(workers);
    list_append(&workers->waiting[lane], &job->link);
    workers->unfinished[lane]++;
    size_t needed = workers->unfinished[LANE_BULK] + max_size(workers->unfinished[LANE_URGENT], 1);
    if (workers->thread_count < min_size(needed, workers->thread_limit))
        (void)add_thread(workers); /* Without it, the job waits its turn. */
    unlock(workers);
    INVARIANT(pthread_cond_signal(&workers->wake) == 0);
}

static void jobs_finished(void *arg, UNUSED unsigned states)
{
    struct workers *workers = arg;
    eventfd_t count;
    if (eventfd_read(workers->finished_watch.fd, &count) != 0)
        return;

    struct list finished;
    list_init(&finished);
    lock(workers);
    list_splice(&finished, &workers->finished);
    unlock(workers);

    for (struct job *job; (job = LIST_POP(&finished, struct job, link));) {
        job->done(job->arg);
        free(job);
        os_job_finished(workers->os);
    }
}

int workers_new(struct os *os, struct workers **created)
{
    struct workers *workers = *created = NEW(struct workers);
    workers->os = os;
    workers->thread_limit = min_size(max_size(cores_available(), LEAST_LIMIT), GREATEST_LIMIT);
    INVARIANT(pthread_mutex_init(&workers->lock, NULL) == 0);
    INVARIANT(pthread_cond_init(&workers->wake, NULL) == 0);
    list_init(&workers->waiting[LANE_URGENT]);
    list_init(&workers->waiting[LANE_BULK]);
    list_init(&workers->finished);

    watch_init(&workers->finished_watch, os, jobs_finished, workers);
    int err = watch_adopt(&workers->finished_watch, eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC));
    lock(workers);
    while (!err && workers->thread_count < FIRST_THREADS)
        err = add_thread(workers);
    unlock(workers);
    return err;
}

void workers_free(struct workers *workers)
{
    if (!workers)
        return;
    lock(workers);
    workers->stopping = true;
    unlock(workers);
    INVARIANT(pthread_cond_broadcast(&workers->wake) == 0);
    for (size_t i = 0; i < workers->thread_count; i++)
        INVARIANT(pthread_join(workers->threads[i], NULL) == 0);

    list_splice(&workers->finished, &workers->waiting[LANE_URGENT]);
    list_splice(&workers->finished, &workers->waiting[LANE_BULK]);
    for (struct job *job; (job = LIST_POP(&workers->finished, struct job, link));)
        free(job);
    watch_close(&workers->finished_watch);
    INVARIANT(pthread_cond_destroy(&workers->wake) == 0);
    INVARIANT(pthread_mutex_destroy(&workers->lock) == 0);
    free(workers);
}
