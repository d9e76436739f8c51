#include <errno.h>

#include "log/internal.h"

static const struct chore_kind *const kinds[CHORE_TYPES] = {
    [CHORE_TRUNCATE] = &truncate_chore, [CHORE_SYNC] = &sync_chore,
    [CHORE_SAVE] = &save_chore,         [CHORE_REMOVE] = &remove_chore,
    [CHORE_MEND] = &mend_chore,         [CHORE_RESTORE] = &restore_chore,
    [CHORE_SWAP] = &swap_chore,         [CHORE_SWITCH] = &switch_chore,
};

void log_want(struct log *log, enum chore_type type)
{
    if (log->retired)
        return;
    log->chores_wanted |= 1U << type;
    task_defer(&log->task);
}

static void finish_chore(struct job *job)
{
    struct log *log = job->log;
    bool ok = job_succeeded(job) && !log->retired;
    kinds[log->chore]->finish(job, ok);
    log->chore_running = false;
    if (log->deletion)
        deletion_proceed(log->deletion);
    if (log->retired)
        return;
    if (!ok && log->chore <= CHORE_MEND) {
        log->chores_wanted |= 1U << log->chore;
        log->chores_postponed |= 1U << log->chore;
        log_retry_later(log);
    }
    task_defer(&log->task);
}

void log_start_chore(struct log *log)
{
    for (enum chore_type type = 0; type < CHORE_TYPES && !log->chore_running; type++) {
        /* Only the chore that left the files half changed knows how to go on. */
        if (!(log->chores_wanted & ~log->chores_postponed & (1U << type)) ||
            (log->reshaping && type != log->chore))
            continue;
        log->chores_wanted &= ~(1U << type);
        const struct chore_kind *kind = kinds[type];
        struct job *job = job_new(kind->size, log->dir, log);
        if (!kind->prepare(job)) {
            job_free(job);
            continue;
        }
        log->chore = type;
        log->chore_running = true;
        /* Where clients wait for syncs, they also wait for the chore before. */
        bool syncs = log->config->flush_messages != INT64_MAX;
        job_submit(job, syncs ? LANE_URGENT : kind->lane, kind->work, finish_chore);
    }
}

void log_retry_later(struct log *log)
{
    if (!list_linked(&log->retry_link))
        list_append(&log->store->retries, &log->retry_link);
}

void store_retry(struct store *store)
{
    for (struct log *log; (log = LIST_POP(&store->retries, struct log, retry_link));) {
        log->stalled = false;
        log->chores_postponed = 0;
        task_defer(&log->task);
    }
}

void log_begin_reshaping(struct log *log)
{
    log->reshaping = true;
    log->rewrites++;
    log->shape++;
}

void log_end_reshaping(struct log *log)
{
    log->reshaping = false;
    log->shape++;
    log_calls_finish(&log->parked_reads, -EAGAIN);
}
