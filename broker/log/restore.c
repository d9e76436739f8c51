/* Puts another replica's batches in the place of damaged bytes, by rewriting their segment. */
#include <errno.h>

#include "log/internal.h"

struct restoration {
    int64_t end_offset; /* Of the damage. */
    uint32_t generation;
    bool complete;
    struct buf batches;
    struct log_call *call;
};

struct restore_job {
    struct job job;
    struct damage damage;
    struct buf batches;
    int64_t next_offset;   /* After the batches. */
    int64_t kept_position; /* Where the old file goes on after them. */
    int64_t old_size;
    struct segment *rewritten;
    int64_t end_offset;
    int32_t index_interval_bytes;
};

struct log *store_next_damaged(struct store *store, size_t *cursor)
{
    if (!store->may_have_damage)
        return NULL;
    bool from_start = *cursor == 0;
    struct log_gap gap;
    for (struct log *log; (log = map_next(&store->logs, cursor));)
        if (log_first_gap(log, &gap))
            return log;
    store->may_have_damage = !from_start;
    return NULL;
}

bool log_first_gap(const struct log *log, struct log_gap *gap)
{
    VEC_EACH (damage, &log->state.damage) {
        *gap = (struct log_gap){max_i64(damage->offset, log->offsets.start), damage->end_offset};
        if (gap->offset <= gap->end_offset)
            return true;
    }
    return false;
}

static struct damage *find_damage(struct log *log, int64_t end_offset)
{
    VEC_EACH (damage, &log->state.damage)
        if (damage->end_offset == end_offset)
            return damage;
    return NULL;
}

static void end_restoration(struct log *log, int err)
{
    log_call_finish(log->restoration->call, err);
    buf_free(&log->restoration->batches);
    free(log->restoration);
    log->restoration = NULL;
}

void log_cancel_restoration(struct log *log)
{
    if (log->restoration)
        end_restoration(log, -ECANCELED);
}

/* Takes the batches that fit the damage. Returns the offset after them, or -1 at a bad one. */
static int64_t choose_batches(struct restore_job *restore, struct slice offered)
{
    const struct damage *damage = &restore->damage;
    int64_t next_offset = damage->offset;
    for (struct batch_header header; offered.len; offered = slice_skip(offered, header.size)) {
        if (batch_peek(offered, &header) != BATCH_WHOLE ||
            !batch_crc_ok((struct slice){offered.data, header.size}))
            return -1;
        if (header.last_offset < next_offset || header.base_offset >= damage->end_offset)
            continue;
        bool opens_segment = !damage->position && !restore->batches.len;
        if ((header.base_offset < next_offset && !opens_segment) ||
            header.last_offset >= damage->end_offset)
            return -1;
        buf_append(&restore->batches, offered.data, header.size);
        next_offset = header.last_offset + 1;
    }
    return next_offset;
}

static bool prepare_restore(struct job *job)
{
    struct restore_job *restore = (struct restore_job *)job;
    struct log *log = job->log;
    struct restoration *restoration = log->restoration;
    const struct damage *damage = restoration ? find_damage(log, restoration->end_offset) : NULL;
    if (!damage || !damage->reported || log->generation != restoration->generation) {
        if (restoration)
            end_restoration(log, -EAGAIN);
        return false;
    }
    size_t number = log_segment_at(log, damage->segment_base);
    const struct segment *segment = log->state.segments.items[number];
    if (!log_seal(log, number)) {
        log->chores_wanted |= 1U << CHORE_RESTORE;
        return false;
    }
    restore->damage = *damage;
    restore->batches = restoration->batches;
    restoration->batches = (struct buf){0};
    restore->kept_position = restoration->complete ? damage->end_position : damage->position;
    restore->old_size = segment->written;
    restore->rewritten = segment_new(segment->base, segment->modified_ms);
    restore->rewritten->has_file = true;
    restore->end_offset = log_segment_end(log, number);
    restore->index_interval_bytes = log->config->index_interval_bytes;
    log_begin_reshaping(log);
    return true;
}

static void write_draft(struct restore_job *restore, const char *path, const char *draft)
{
    struct io *io = &restore->job.io;
    int64_t size = io_copy(io, path, 0, draft, 0, restore->damage.position);
    io_write_file(io, draft, buf_slice(&restore->batches), size);
    size += (int64_t)restore->batches.len;
    size += io_copy(io, path, restore->kept_position, draft, size,
                    restore->old_size - restore->kept_position);
    io_check(io, size > INT32_MAX ? -ENOSPC : 0, "fit the batches into", draft);
    restore->rewritten->written = size;
    segment_reindex(io, draft, restore->rewritten, restore->end_offset,
                    restore->index_interval_bytes);
    io_sync_file(io, draft);
    io_commit(io);
}

static void do_restore(struct job *job)
{
    struct restore_job *restore = (struct restore_job *)job;
    struct io *io = &job->io;
    struct buf offered = restore->batches;
    restore->batches = (struct buf){0};
    restore->next_offset = choose_batches(restore, buf_slice(&offered));
    buf_free(&offered);
    if (restore->next_offset < 0)
        return;
    int64_t base = restore->damage.segment_base;
    const char *path = segment_path(io, job->folder, base, ".log");
    const char *draft = io_path(io, "%s.tmp", path);
    write_draft(restore, path, draft);
    if (io->err) {
        (void)file_remove(io->os, draft); /* Or else the next start removes it. */
        return;
    }
    io_remove(io, segment_path(io, job->folder, base, ".index"));
    io_remove(io, segment_path(io, job->folder, base, ".timeindex"));
    io_sync_folder_now(io, job->folder);
    io_rename(io, draft, path);
    io_sync_folder_now(io, job->folder);
    segment_write_indexes(io, job->folder, restore->rewritten, "", true);
    segment_indexes_written(restore->rewritten, restore->rewritten);
    io_commit(io);
    io_make_failure_final(io);
}

static void update_damage(struct log *log, const struct restore_job *restore, bool complete)
{
    int64_t growth = restore->rewritten->written - restore->old_size;
    struct damage *mended = find_damage(log, restore->damage.end_offset);
    VEC_EACH (damage, &log->state.damage) {
        if (damage->segment_base == mended->segment_base &&
            damage->position >= restore->damage.position) {
            damage->position += growth;
            damage->end_position += growth;
        }
    }
    mended->offset = restore->next_offset;
    if (complete)
        VEC_REMOVE(&log->state.damage, (size_t)(mended - log->state.damage.items), 1);
}

static void finish_restore(struct job *job, bool ok)
{
    struct restore_job *restore = (struct restore_job *)job;
    struct log *log = job->log;
    buf_free(&restore->batches);
    if (ok && restore->next_offset >= 0) {
        update_damage(log, restore, log->restoration->complete);
        log_replace_segments(log, 1, restore->rewritten);
        /* The batches may hold values that compaction had removed here. */
        log->cleaned_offset = min_i64(log->cleaned_offset, restore->damage.offset);
    } else {
        segment_free(restore->rewritten);
    }
    log_end_reshaping(log);
    if (log->restoration)
        end_restoration(log, restore->next_offset < 0 ? -EBADMSG : job->io.err);
}

const struct chore_kind restore_chore = {sizeof(struct restore_job), LANE_BULK, prepare_restore,
                                         do_restore, finish_restore};

void log_restore(struct log *log, struct log_gap gap, struct buf *batches, bool complete,
                 log_cb *done, void *arg)
{
    INVARIANT(!log->restoration);
    log->restoration = NEW(struct restoration);
    *log->restoration = (struct restoration){gap.end_offset, log->generation, complete, *batches,
                                             log_call_new(log, done, arg)};
    *batches = (struct buf){0};
    log_want(log, CHORE_RESTORE);
}
