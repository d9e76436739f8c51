/* Work on payload bytes that never waits for long: a send, a receive, a checksum, an append. The
 * state thread does it itself unless offload_pays(), and otherwise hands it to an I/O thread.
 * State thread only. */
#pragma once
#include "os/os.h"

enum {
    MOST_IO_THREADS = 16
};

/* Touches only what it was lent. thread is from 1 to os->io_threads, or 0 for the state thread. */
typedef void offload_work_cb(void *arg, size_t thread);

struct offload {
    struct os *os;
    offload_work_cb *work;
    os_cb *done; /* Runs once, on the state thread, and may free this. */
    void *arg;

    /* The world's. */
    enum {
        OFFLOAD_WAITING,
        OFFLOAD_RUNNING,
        OFFLOAD_FINISHED,
    } phase;
    struct list link;
    void *record;
};

/* Whether so many bytes cost more to go through than to hand over. Never without I/O threads. */
static inline bool offload_pays(const struct os *os, size_t bytes)
{
    return bytes >= os->least_offloaded_bytes;
}

/* Likewise for a send or a write, which is dear even when it is small. The first few of a turn are
 * kept, so that a lightly loaded broker answers without waking a thread. */
static inline bool offload_call_pays(struct os *os, size_t bytes)
{
    return offload_pays(os, bytes) || (os->io_threads && ++os->calls_in_turn > os->calls_kept);
}

/* The caller fills in the first four fields. It counts as a job until done has run, which is never
 * inside this call. */
void offload_start(struct offload *offload);

/* Does or awaits the work, and runs done inside this call. For the rare owner that cannot go on
 * without it, such as one that closes. */
void offload_finish(struct offload *offload);
