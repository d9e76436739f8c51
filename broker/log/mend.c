/* What readers found wrong: damage is kept aside, and a bad index is rebuilt. */
#include "log/internal.h"

void log_note_damage(struct log *log, struct damage damage)
{
    VEC_EACH (known, &log->state.damage)
        if (known->segment_base == damage.segment_base && known->position == damage.position)
            return;
    VEC_PUSH(&log->state.damage, damage);
    log->store->may_have_damage = true;
    log_want(log, CHORE_MEND);
}

void log_forget_damage(struct log *log, int64_t base, int64_t end_base)
{
    for (size_t i = log->state.damage.count; i-- > 0;) {
        int64_t found_in = log->state.damage.items[i].segment_base;
        if (found_in >= base && found_in < end_base)
            VEC_REMOVE(&log->state.damage, i, 1);
    }
}

void log_note_bad_index(struct log *log, int64_t base)
{
    VEC_EACH (known, &log->bad_indexes)
        if (*known == base)
            return;
    VEC_PUSH(&log->bad_indexes, base);
    log_want(log, CHORE_MEND);
}

struct mend_job {
    struct job job;
    struct damage damage;
    struct segment *rebuilt; /* NULL if it is damage that is reported. */
    int64_t end_offset;
    int32_t index_interval_bytes;
};

/* If the segment is not ready, the next reader to stumble asks again. */
static bool prepare_rebuild(struct mend_job *mend, struct log *log, int64_t base)
{
    size_t number = log_segment_at(log, base);
    struct segment *segment = log->state.segments.items[number];
    if (segment->base != base || !log_seal(log, number))
        return false;
    log_begin_reshaping(log);
    mend->rebuilt = segment_new(base, segment->modified_ms);
    mend->rebuilt->written = segment->written;
    mend->rebuilt->has_file = true;
    mend->end_offset = log_segment_end(log, number);
    mend->index_interval_bytes = log->config->index_interval_bytes;
    return true;
}

static bool prepare_mend(struct job *job)
{
    struct mend_job *mend = (struct mend_job *)job;
    struct log *log = job->log;
    VEC_EACH (damage, &log->state.damage) {
        mend->damage = *damage;
        if (!damage->reported)
            return true;
    }
    while (log->bad_indexes.count)
        if (prepare_rebuild(mend, log, log->bad_indexes.items[--log->bad_indexes.count]))
            return true;
    return false;
}

static void do_mend(struct job *job)
{
    struct mend_job *mend = (struct mend_job *)job;
    struct io *io = &job->io;
    if (!mend->rebuilt) {
        damage_report(io, job->folder, &mend->damage);
        return;
    }
    const char *path = segment_path(io, job->folder, mend->rebuilt->base, ".log");
    io_remark(io, NOTE_WARN, "an index of %s is damaged, and is rebuilt", path);
    segment_reindex(io, path, mend->rebuilt, mend->end_offset, mend->index_interval_bytes);
    segment_write_indexes(io, job->folder, mend->rebuilt, "", true);
    segment_indexes_written(mend->rebuilt, mend->rebuilt);
    io_commit(io);
}

static void finish_mend(struct job *job, bool ok)
{
    struct mend_job *mend = (struct mend_job *)job;
    struct log *log = job->log;
    if (mend->rebuilt) {
        if (ok)
            log_replace_segments(log, 1, mend->rebuilt);
        else
            segment_free(mend->rebuilt);
        log_end_reshaping(log);
    } else if (ok) {
        VEC_EACH (damage, &log->state.damage)
            damage->reported |= damage->segment_base == mend->damage.segment_base &&
                                damage->position == mend->damage.position;
    }
    log_want(log, CHORE_MEND);
}

const struct chore_kind mend_chore = {sizeof(struct mend_job), LANE_BULK, prepare_mend, do_mend,
                                      finish_mend};
