/* Chooses the log that most needs compaction, and sees one pass over it through. */
#include <errno.h>

#include "config/budget.h"
#include "log/compaction.h"
#include "log/folder.h"
#include "log/internal.h"

struct cleaning {
    struct log *log;
    uint32_t shape;
    bool busy; /* A job has the compaction. */
    struct timer pause;
    struct pace pace;
    int64_t began_ms;
    int64_t bytes_before;
    int64_t bytes_after;
    struct compaction compaction;
};

struct cleaner_job {
    struct job job;
    struct cleaning *cleaning;
    enum compaction_result result;
    bool completed;
    const int64_t *bases;
    size_t count;
};

struct need {
    size_t segments; /* How many may be rewritten. */
    double urgency;  /* Not above 0 if none need be. */
};

static bool may_compact(const struct log *log)
{
    return log->configured && (log->config->cleanup_policy & CLEANUP_COMPACT) && log_is_live(log) &&
           log->store->config->log_cleaner_enable && !log->truncation && !log->move &&
           !log->state.damage.count && !log->restoration;
}

static bool is_overdue(const struct log *log, const struct segment *segment)
{
    int64_t oldest_ms =
        segment->first_timestamp >= 0 ? segment->first_timestamp : segment->created_ms;
    return segment->size &&
           log->store->os->wall_ms - oldest_ms > log->config->max_compaction_lag_ms;
}

static struct need assess(const struct log *log)
{
    const struct topic_config *config = log->config;
    int64_t now_ms = log->store->os->wall_ms;
    int64_t dirty_offset = max_i64(log->cleaned_offset, log->offsets.start);
    int64_t bytes = 0;
    int64_t dirty_bytes = 0;
    bool overdue = log->tombstones_due_ms && log->tombstones_due_ms <= now_ms;
    size_t count = 0;
    for (; count + 1 < log->state.segments.count; count++) {
        const struct segment *segment = log->state.segments.items[count];
        const struct segment *next = log->state.segments.items[count + 1];
        bool dirty = next->base > dirty_offset;
        bool too_young = config->min_compaction_lag_ms > 0 &&
                         segment_newest_ms(segment) > now_ms - config->min_compaction_lag_ms;
        if (next->base > log->offsets.last_stable || !segment_follows_saved(next) ||
            (dirty && too_young))
            break;
        bytes += segment->size;
        dirty_bytes += dirty ? segment->size : 0;
        overdue |= dirty && is_overdue(log, segment);
    }
    double ratio = bytes ? (double)dirty_bytes / (double)bytes : 0;
    if (overdue && bytes)
        return (struct need){count, 1 + ratio};
    return (struct need){count, ratio > config->min_cleanable_dirty_ratio ? ratio : 0};
}

/* Not just its very last batch: a truncation may yet make an earlier one the last. */
static void plan_producer(struct compaction *compaction, const struct producer *producer,
                          int64_t high_watermark)
{
    if (!producer->batch_count)
        VEC_PUSH(&compaction->producers_without_batch, producer->id);
    for (size_t i = producer->batch_count; i-- > 0;) {
        VEC_PUSH(&compaction->producers_last_offsets, producer->batches[i].last_offset);
        if (producer->batches[i].last_offset < high_watermark)
            break;
    }
}

static void plan(struct compaction *compaction, const struct log *log, size_t segments)
{
    struct os *os = log->store->os;
    *compaction = (struct compaction){
        .dirty_offset = max_i64(log->cleaned_offset, log->offsets.start),
        .budget_bytes = min_i64(log->store->config->log_cleaner_dedupe_buffer_size,
                                (int64_t)budget_share(log->store->config, SHARE_CLEANER)),
        .seed = os_random(os),
        .now_ms = os->wall_ms,
        .delete_horizon_ms = add_saturating(os->wall_ms, log->config->delete_retention_ms),
        .segment_bytes = log->config->segment_bytes,
        .segment_index_bytes = log->config->segment_index_bytes,
        .index_interval_bytes = log->config->index_interval_bytes,
    };
    for (size_t i = 0; i < segments; i++) {
        const struct segment *segment = log->state.segments.items[i];
        VEC_PUSH(&compaction->sources,
                 (struct compaction_source){segment->base, log_segment_end(log, i), segment->size,
                                            segment->modified_ms});
    }
    MAP_EACH (producer, &log->state.producers.by_id, struct producer)
        plan_producer(compaction, producer, log->offsets.high_watermark);
    int64_t end_offset = log->state.segments.items[segments]->base;
    VEC_EACH (abort, &log->state.transactions.aborts.entries)
        if (abort->first_offset < end_offset)
            VEC_PUSH(&compaction->aborts, *abort);
}

static void release(struct cleaning *cleaning)
{
    cleaning->log->store->cleaning = NULL;
    cleaning->log->being_cleaned = false;
    compaction_free(&cleaning->compaction);
    log_unref(cleaning->log);
    free(cleaning);
}

static struct cleaner_job *cleaner_job_new(struct cleaning *cleaning)
{
    struct cleaner_job *job = job_new(sizeof *job, cleaning->log->dir, cleaning->log);
    job->cleaning = cleaning;
    cleaning->busy = true;
    return job;
}

static void do_end(struct job *job)
{
    compaction_abandon(&((struct cleaner_job *)job)->cleaning->compaction, &job->io, job->folder);
}

static void finish_end(struct job *job)
{
    struct cleaner_job *ending = (struct cleaner_job *)job;
    release(ending->cleaning);
    bool ok = job_succeeded(job);
    log_apply_retention(job->log);
    if (ok && ending->completed)
        store_clean(job->dir->store);
}

static void end(struct cleaning *cleaning, bool completed)
{
    timer_stop(&cleaning->pause);
    cleaning->log->chores_wanted &= ~(1U << CHORE_SWAP);
    struct cleaner_job *ending = cleaner_job_new(cleaning);
    ending->completed = completed;
    job_submit(&ending->job, LANE_BULK, do_end, finish_end);
}

void store_interrupt_cleaning(struct store *store)
{
    if (store->cleaning && !store->cleaning->busy)
        end(store->cleaning, false);
}

static bool is_current(const struct cleaning *cleaning)
{
    return may_compact(cleaning->log) && cleaning->log->shape == cleaning->shape;
}

static void do_step(struct job *job)
{
    struct cleaner_job *step = (struct cleaner_job *)job;
    step->result = compaction_step(&step->cleaning->compaction, &job->io, job->folder);
}

static void finish_step(struct job *job)
{
    struct cleaner_job *step = (struct cleaner_job *)job;
    struct cleaning *cleaning = step->cleaning;
    struct compaction *compaction = &cleaning->compaction;
    struct log *log = cleaning->log;
    struct store *store = log->store;
    cleaning->busy = false;
    if (!is_current(cleaning) || !job_succeeded(job) ||
        !dir_borrow_reserve(log->dir, compaction->step_growth_bytes)) {
        end(cleaning, false);
        return;
    }
    int64_t delay_ms = pace_delay_ms(&cleaning->pace, store->os->now_ms, compaction->step_bytes,
                                     store->config->log_cleaner_io_max_bytes_per_second);
    if (step->result == COMPACTION_GOES_ON) {
        timer_start(&cleaning->pause, delay_ms);
    } else if (step->result == COMPACTION_GROUP_READY) {
        log_want(log, CHORE_SWAP);
    } else {
        log_note_damage(log, compaction->damage);
        end(cleaning, true);
    }
}

static void take_step(void *arg)
{
    struct cleaning *cleaning = arg;
    if (is_current(cleaning))
        job_submit(&cleaner_job_new(cleaning)->job, LANE_BULK, do_step, finish_step);
    else
        end(cleaning, false);
}

static bool prepare_swap(struct job *job)
{
    struct cleaner_job *swap = (struct cleaner_job *)job;
    struct cleaning *cleaning = swap->cleaning = job->dir->store->cleaning;
    if (!is_current(cleaning)) {
        end(cleaning, false);
        return false;
    }
    const struct compaction *compaction = &cleaning->compaction;
    swap->count = compaction->group_end - compaction->group;
    int64_t *bases = ARENA_NEW(&job->io.arena, int64_t, swap->count);
    for (size_t i = 0; i < swap->count; i++)
        bases[i] = compaction->sources.items[compaction->group + i].base;
    swap->bases = bases;
    cleaning->busy = true;
    log_begin_reshaping(job->log);
    return true;
}

static void do_swap(struct job *job)
{
    struct cleaner_job *swap = (struct cleaner_job *)job;
    folder_swap_in(&job->io, job->folder, swap->bases, swap->count,
                   swap->cleaning->compaction.output_aborts.entries.count > 0);
    io_make_failure_final(&job->io);
}

static void conclude(struct cleaning *cleaning)
{
    struct log *log = cleaning->log;
    struct os *os = log->store->os;
    const struct compaction *compaction = &cleaning->compaction;
    log->cleaned_offset = max_i64(log->cleaned_offset, compaction->mapped_offset);
    log->tombstones_due_ms = compaction->last_horizon_ms;
    dir_write_checkpoints(log->dir, 1 << CHECKPOINT_CLEANER);
    dir_probe_space(log->dir);
    note_info(os,
              "%s-%d: compacted up to offset %" PRId64 ", from %" PRId64 " to %" PRId64
              " bytes, with %zu keys in memory, in %" PRId64 " ms",
              log->topic, log->partition, compaction->mapped_offset, cleaning->bytes_before,
              cleaning->bytes_after, compaction->keys.count, os->now_ms - cleaning->began_ms);
    end(cleaning, true);
}

static void finish_swap(struct job *job, bool ok)
{
    struct cleaner_job *swap = (struct cleaner_job *)job;
    struct cleaning *cleaning = swap->cleaning;
    struct compaction *compaction = &cleaning->compaction;
    struct log *log = job->log;
    struct segment *output = compaction->output;
    compaction->output = NULL; /* Even after a failure: its files are recovery's to judge now. */
    cleaning->busy = false;
    if (!ok) {
        segment_free(output);
        end(cleaning, false);
        return;
    }
    for (size_t i = compaction->group; i < compaction->group_end; i++)
        cleaning->bytes_before += compaction->sources.items[i].size;
    cleaning->bytes_after += output->size;
    aborts_replace(&log->state.transactions.aborts, output->base,
                   compaction->sources.items[compaction->group_end - 1].end_offset,
                   aborts_between(&compaction->output_aborts, 0, INT64_MAX));
    log_replace_segments(log, swap->count, output);
    log_end_reshaping(log);
    cleaning->shape = log->shape;
    if (compaction->source == compaction->sources.count)
        conclude(cleaning);
    else if (log_is_live(log))
        timer_start(&cleaning->pause, pace_delay_ms(&cleaning->pace, job->io.os->now_ms, 0, 1));
    else
        end(cleaning, false);
}

const struct chore_kind swap_chore = {sizeof(struct cleaner_job), LANE_BULK, prepare_swap, do_swap,
                                      finish_swap};

void store_clean(struct store *store)
{
    if (store->cleaning)
        return;
    struct log *chosen = NULL;
    struct need greatest = {0};
    MAP_EACH (log, &store->logs, struct log) {
        if (!may_compact(log) || log->reshaping)
            continue;
        if (is_overdue(log, log_active(log)))
            log_roll(log, log->offsets.next);
        struct need need = assess(log);
        if (need.urgency > greatest.urgency) {
            greatest = need;
            chosen = log;
        }
    }
    if (!chosen)
        return;
    struct cleaning *cleaning = store->cleaning = NEW(struct cleaning);
    cleaning->log = log_ref(chosen);
    cleaning->shape = chosen->shape;
    cleaning->began_ms = store->os->now_ms;
    chosen->being_cleaned = true;
    timer_init(&cleaning->pause, store->os, take_step, cleaning);
    plan(&cleaning->compaction, chosen, greatest.segments);
    take_step(cleaning);
}
