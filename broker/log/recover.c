#include "log/recover.h"

#include "log/folder.h"
#include "log/index.h"

/* One walk over a folder's segments. */
struct walk {
    struct io *io;
    struct recovery *recovery;
    struct log_state *state;
    const char *folder;
    struct folder_files files;
    int64_t synced_offset;
    int64_t epochs_from;    /* Batches from here on are not in the epochs yet. */
    int64_t producers_from; /* Likewise. */
    struct buf epochs_text; /* As found. */
};

void log_state_free(struct log_state *state)
{
    VEC_EACH (segment, &state->segments)
        segment_free(*segment);
    VEC_FREE(&state->segments);
    VEC_FREE(&state->damage);
    epochs_free(&state->epochs);
    producers_free(&state->producers);
    transactions_free(&state->transactions);
}

void damage_report(struct io *io, const char *folder, struct damage *damage)
{
    const char *copy =
        folder_keep_aside(io, folder, damage->segment_base, damage->position, damage->end_position);
    io_remark(io, NOTE_ERROR,
              "%s is damaged from byte %" PRId64 " to %" PRId64 ": offsets %" PRId64 " to %" PRId64
              " cannot be read until another replica supplies them. The bytes are kept in %s",
              segment_path(io, folder, damage->segment_base, ".log"), damage->position,
              damage->end_position, damage->offset, damage->end_offset - 1, copy);
    damage->reported = true;
}

void segment_reindex(struct io *io, const char *path, struct segment *segment, int64_t end_offset,
                     int32_t index_interval_bytes)
{
    struct scanner scanner;
    scanner_open(&scanner, io, path, segment->base, segment->written, end_offset);
    for (struct scanned batch; scanner_next_sound(&scanner, &batch);) {
        segment->size = batch.position;
        segment_add_batch(segment, &batch.header, index_interval_bytes);
    }
    scanner_close(&scanner);
    segment->size = segment->written;
    segment_finish_indexes(segment);
}

static void load_epochs(struct walk *walk)
{
    const char *path = io_path(walk->io, "%s/" EPOCHS_FILE, walk->folder);
    bool found = io_read_file(walk->io, path, &walk->epochs_text);
    if (found && epochs_decode(&walk->state->epochs, buf_slice(&walk->epochs_text))) {
        walk->epochs_from = walk->synced_offset;
        if (walk->recovery->closed_ms < 0)
            epochs_cut_end(&walk->state->epochs, walk->epochs_from);
    } else if (found && walk->epochs_text.len) { /* Kafka leaves it empty until it has an epoch. */
        io_remark(walk->io, NOTE_WARN, "%s is damaged, and is rebuilt from the log", path);
    }
}

static void remove_newest_snapshot(struct walk *walk)
{
    int64_t offset = walk->files.snapshots.items[--walk->files.snapshots.count];
    io_remove(walk->io, segment_path(walk->io, walk->folder, offset, ".snapshot"));
    io_sync_folder(walk->io, walk->folder);
}

static int64_t newest_snapshot(const struct walk *walk)
{
    size_t count = walk->files.snapshots.count;
    return count ? walk->files.snapshots.items[count - 1] : -1;
}

/* From the newest sound snapshot that is not above limit. */
static void load_snapshot(struct walk *walk, int64_t limit)
{
    struct buf bytes = {0};
    walk->producers_from = 0;
    for (size_t i = walk->files.snapshots.count; i-- > 0 && !walk->io->err;) {
        int64_t offset = walk->files.snapshots.items[i];
        if (offset > limit)
            continue;
        const char *path = segment_path(walk->io, walk->folder, offset, ".snapshot");
        if (io_read_file(walk->io, path, &bytes) &&
            producers_decode(&walk->state->producers, buf_slice(&bytes))) {
            walk->producers_from = offset;
            break;
        }
        if (io_remove(walk->io, path))
            io_remark(walk->io, NOTE_WARN, "%s is damaged, and is rebuilt from the log", path);
        VEC_REMOVE(&walk->files.snapshots, i, 1);
    }
    buf_free(&bytes);
}

/* Those below the snapshot. Returns the base of a segment whose index is damaged, or -1. */
static int64_t load_aborts(struct walk *walk)
{
    const struct folder_files *files = &walk->files;
    for (size_t i = 0; i < files->segments.count && files->abort_indexes.count; i++) {
        int64_t base = files->segments.items[i];
        if (base >= walk->producers_from ||
            !offsets_contain(files->abort_indexes.items, files->abort_indexes.count, base))
            continue;
        const char *path = segment_path(walk->io, walk->folder, base, ".txnindex");
        int64_t next_base =
            i + 1 < files->segments.count ? files->segments.items[i + 1] : INT64_MAX;
        if (!aborts_read(walk->io, path, base, next_base, walk->producers_from,
                         &walk->state->transactions.aborts)) {
            io_remark(walk->io, NOTE_WARN, "%s is damaged, and is rebuilt from the log", path);
            return base;
        }
    }
    return -1;
}

static void load_producers(struct walk *walk)
{
    struct log_state *state = walk->state;
    for (int64_t limit = INT64_MAX; limit >= 0; limit = load_aborts(walk)) {
        producers_free(&state->producers);
        transactions_free(&state->transactions);
        load_snapshot(walk, limit);
    }
    transactions_resume(&state->transactions, &state->producers);
    state->snapshot_offset = newest_snapshot(walk);
}

static void write_aborts(struct walk *walk, int64_t base, int64_t next_base)
{
    const struct folder_files *files = &walk->files;
    const char *path = segment_path(walk->io, walk->folder, base, ".txnindex");
    struct abort_range range = aborts_between(&walk->state->transactions.aborts, base, next_base);
    if (!range.count &&
        offsets_contain(files->abort_indexes.items, files->abort_indexes.count, base))
        io_remove(walk->io, path);
    aborts_write(walk->io, path, range);
}

static void take_batch(struct walk *walk, struct segment *segment, const struct scanned *batch)
{
    const struct batch_header *header = &batch->header;
    segment->size = batch->position;
    segment_add_batch(segment, header, walk->recovery->index_interval_bytes);
    /* As on a follower, a gap that compaction left counts towards the later epoch. */
    if (header->last_offset >= walk->epochs_from) {
        epochs_assign(&walk->state->epochs, header->leader_epoch, walk->epochs_from);
        walk->epochs_from = header->last_offset + 1;
    }
    if (header->last_offset >= walk->producers_from && header->producer_id >= 0)
        transactions_record(&walk->state->transactions, &walk->state->producers, header,
                            batch->bytes);
    walk->recovery->end_offset = header->last_offset + 1;
    walk->recovery->scanned_bytes += (int64_t)header->size;
}

/* Starts at the last indexed batch below trusted_offset, if that agrees with both indexes. */
static void resume(struct walk *walk, struct segment *segment, struct scanner *scanner,
                   int64_t trusted_offset)
{
    int64_t last_offset = index_rewind(walk->io, walk->folder, segment, trusted_offset);
    struct scanned batch;
    if (last_offset >= 0 && scanner_seek(scanner, segment->size, last_offset) &&
        scanner_next(scanner, &batch) && batch.header.last_offset == last_offset &&
        batch.header.max_timestamp <= segment->max_timestamp) {
        take_batch(walk, segment, &batch);
        return;
    }
    segment_reset(segment);
    scanner_seek(scanner, 0, segment->base);
}

static void cut_segment(struct walk *walk, struct segment *segment, int64_t position)
{
    struct io *io = walk->io;
    const char *path = segment_path(io, walk->folder, segment->base, ".log");
    const char *copy =
        folder_keep_aside(io, walk->folder, segment->base, position, segment->written);
    io_remark(io, NOTE_WARN,
              "%s is torn or damaged at byte %" PRId64 ", so the log now ends at offset %" PRId64
              ". The rest is kept in %s",
              path, position, walk->recovery->end_offset, copy);
    io_write_file(io, path, SLICE(""), position);
    segment->written = position;
}

/* Newest first and one at a time, so that a crash leaves no hole. */
static void drop_segments_after(struct walk *walk, int64_t base)
{
    struct io *io = walk->io;
    while (walk->files.segments.items[walk->files.segments.count - 1] > base) {
        int64_t last = walk->files.segments.items[--walk->files.segments.count];
        const char *path = segment_path(io, walk->folder, last, ".log");
        io_rename(io, path, io_path(io, "%s.damaged", path));
        segment_remove_files(io, walk->folder, last);
        io_sync_folder_now(io, walk->folder);
        io_remark(io, NOTE_WARN, "%s follows a lost part of the log, and is kept as %s.damaged",
                  path, path);
    }
}

/* Damage to what was synced is stepped over, to be restored later. Anywhere else it is where the
 * writing stopped. Without a checkpoint, the newest snapshot tells the two apart. */
static void scan_segment(struct walk *walk, struct segment *segment, int64_t trusted_offset,
                         int64_t next_base)
{
    struct io *io = walk->io;
    const char *path = segment_path(io, walk->folder, segment->base, ".log");
    struct scanner scanner;
    scanner_open(&scanner, io, path, segment->base, segment->written, next_base);
    if (!io->err && walk->recovery->distrust_cache && next_base > walk->synced_offset)
        io_check(io, file_drop_cache(io->os, scanner.fd), "read", path);
    resume(walk, segment, &scanner, trusted_offset);
    for (;;) {
        for (struct scanned batch; scanner_next(&scanner, &batch);)
            take_batch(walk, segment, &batch);
        if (!scanner_at_damage(&scanner))
            break;
        int64_t synced_offset =
            walk->recovery->recovery_point < 0 ? newest_snapshot(walk) : walk->synced_offset;
        struct damage damage = {.position = scanner.position, .end_offset = INT64_MAX};
        if (scanner.next_offset < synced_offset)
            damage = scanner_skip_damage(&scanner);
        if (damage.end_offset > synced_offset) {
            drop_segments_after(walk, segment->base);
            cut_segment(walk, segment, damage.position);
            break;
        }
        damage_report(io, walk->folder, &damage);
        VEC_PUSH(&walk->state->damage, damage);
    }
    scanner_close(&scanner);
    segment->size = segment->written;
    segment_finish_indexes(segment);
    segment_write_indexes(io, walk->folder, segment, "", true);
    segment_indexes_written(segment, segment);
    write_aborts(walk, segment->base, next_base);
}

/* A segment that ends early has lost its tail, unless compaction made the gap. That touches only
 * segments that were synced, as a later snapshot shows even where the checkpoint lags. */
static bool is_hole_before(const struct walk *walk, int64_t next_base)
{
    return walk->recovery->end_offset < next_base && walk->recovery->recovery_point >= 0 &&
           next_base > max_i64(walk->synced_offset, newest_snapshot(walk));
}

static void load_segment(struct walk *walk, size_t number)
{
    struct io *io = walk->io;
    struct recovery *recovery = walk->recovery;
    int64_t base = walk->files.segments.items[number];
    bool last = number + 1 == walk->files.segments.count;
    int64_t next_base = last ? INT64_MAX : walk->files.segments.items[number + 1];
    struct file_info info;
    io_stat(io, segment_path(io, walk->folder, base, ".log"), &info);
    struct segment *segment = segment_new(base, info.modified_ms);
    segment->written = info.size;
    segment->has_file = true;
    VEC_PUSH(&walk->state->segments, segment);

    bool clean = recovery->closed_ms >= 0;
    bool tampered = clean && info.modified_ms > recovery->closed_ms;
    int64_t trusted_offset =
        tampered ? base
                 : min_i64(walk->synced_offset, min_i64(walk->epochs_from, walk->producers_from));
    /* A clean stop leaves both a recovery point and a snapshot at the log's end. */
    bool end_known = clean && walk->synced_offset == walk->producers_from;
    int64_t end_offset = last && end_known ? walk->synced_offset : next_base;
    recovery->end_offset = base;
    if (info.size == 0 && (clean || base == 0) && walk->synced_offset <= base && last &&
        !walk->files.abort_indexes.count)
        return;
    if (end_offset <= trusted_offset &&
        (info.size ? index_load_finished(io, walk->folder, segment, end_offset) : !last)) {
        recovery->end_offset = end_offset;
        return;
    }
    /* Where the indexes have just proved wrong, none of them is kept. */
    scan_segment(walk, segment, end_offset <= trusted_offset ? base : trusted_offset, next_base);
    if (!last && !io->err && is_hole_before(walk, next_base))
        drop_segments_after(walk, base);
}

static void start_afresh(struct walk *walk, int64_t offset)
{
    struct io *io = walk->io;
    io_commit(io);
    while (walk->files.segments.count) {
        segment_remove_files(io, walk->folder,
                             walk->files.segments.items[--walk->files.segments.count]);
        io_sync_folder_now(io, walk->folder);
    }
    io_write_file(io, segment_path(io, walk->folder, offset, ".log"), SLICE(""), 0);
    io_remove(io, io_path(io, "%s/" EPOCHS_FILE, walk->folder));
    while (walk->files.snapshots.count)
        remove_newest_snapshot(walk);
    io_sync_folder_now(io, walk->folder);
    VEC_PUSH(&walk->files.segments, offset);
}

/* Adds the epochs of a segment's batches from *from up to limit. False if one of them has none. */
static bool read_epochs(struct walk *walk, const struct segment *segment, int64_t *from,
                        int64_t limit, struct epochs *epochs)
{
    struct scanner scanner;
    scanner_open(&scanner, walk->io, segment_path(walk->io, walk->folder, segment->base, ".log"),
                 segment->base, segment->written, INT64_MAX);
    bool have_epochs = true;
    for (struct scanned batch;
         have_epochs && scanner_next_sound(&scanner, &batch) && batch.header.base_offset < limit;) {
        if (batch.header.last_offset < *from)
            continue;
        have_epochs = batch.header.leader_epoch >= 0;
        epochs_assign(epochs, batch.header.leader_epoch, *from);
        *from = batch.header.last_offset + 1;
    }
    scanner_close(&scanner);
    return have_epochs;
}

/* The epochs may have been cut to a start offset that a crash then took back. Without those of the
 * records that have returned, a follower could not be told that its own differ. */
static void extend_epochs_to_start(struct walk *walk)
{
    struct epochs *known = &walk->state->epochs;
    int64_t from = walk->recovery->start_offset;
    if (!known->starts.count || known->starts.items[0].offset <= from)
        return;
    struct epoch_start first = known->starts.items[0];
    struct epochs all = {0};
    VEC_EACH (segment, &walk->state->segments) {
        if ((*segment)->base < first.offset &&
            !read_epochs(walk, *segment, &from, first.offset, &all)) {
            epochs_free(&all);
            return;
        }
    }
    epochs_assign(&all, first.epoch, min_i64(from, first.offset));
    VEC_EACH (start, &known->starts)
        epochs_assign(&all, start->epoch, start->offset);
    epochs_free(known);
    *known = all;
}

static void save_state(struct walk *walk)
{
    struct io *io = walk->io;
    struct log_state *state = walk->state;
    int64_t end_offset = walk->recovery->end_offset;
    if (end_offset == state->segments.items[0]->base && !state->epochs.starts.count &&
        !walk->epochs_text.len)
        return;
    struct buf bytes = {0};
    epochs_encode(&state->epochs, &bytes);
    if (!slice_equal(buf_slice(&bytes), buf_slice(&walk->epochs_text)))
        io_replace(io, walk->folder, EPOCHS_FILE, buf_slice(&bytes));
    if (state->snapshot_offset != end_offset) {
        producers_encode(&state->producers, &bytes);
        io_replace(io, walk->folder, io_path(io, SEGMENT_NAME ".snapshot", end_offset),
                   buf_slice(&bytes));
        state->snapshot_offset = end_offset;
    }
    buf_free(&bytes);
}

/* Only those at the start of a segment are of use, beside the newest. */
static void remove_stray_snapshots(struct walk *walk)
{
    size_t at = 0;
    VEC_EACH (offset, &walk->files.snapshots) {
        while (at + 1 < walk->files.segments.count && walk->files.segments.items[at] < *offset)
            at++;
        if (*offset != walk->files.segments.items[at] && *offset != newest_snapshot(walk))
            io_remove(walk->io, segment_path(walk->io, walk->folder, *offset, ".snapshot"));
    }
}

/* False if it found that it had started from wrong premises, and has corrected them. */
static bool walk_folder(struct walk *walk)
{
    struct recovery *recovery = walk->recovery;
    if (!walk->files.segments.count)
        start_afresh(walk, recovery->start_offset);
    load_epochs(walk);
    load_producers(walk);
    for (size_t i = 0; i < walk->files.segments.count && !walk->io->err; i++)
        load_segment(walk, i);
    if (walk->io->err)
        return true;

    if (recovery->end_offset < recovery->recovery_point)
        recovery->lost_synced_data = true;
    if (recovery->end_offset < recovery->start_offset) {
        start_afresh(walk, recovery->start_offset);
        return false;
    }
    if (recovery->end_offset < newest_snapshot(walk)) {
        while (recovery->end_offset < newest_snapshot(walk))
            remove_newest_snapshot(walk);
        return false;
    }
    recovery->start_offset = max_i64(recovery->start_offset, walk->files.segments.items[0]);
    bool as_closed = recovery->closed_ms >= 0 && !recovery->lost_synced_data;
    epochs_cut_end(&walk->state->epochs, recovery->end_offset + as_closed);
    epochs_cut_start(&walk->state->epochs, recovery->start_offset);
    extend_epochs_to_start(walk);
    producers_expire(&walk->state->producers, recovery->expired_ms);
    remove_stray_snapshots(walk);
    save_state(walk);
    return true;
}

void recover_log(struct io *io, struct recovery *recovery)
{
    for (bool done = false; !done;) {
        log_state_free(&recovery->state);
        struct walk walk = {
            .io = io,
            .recovery = recovery,
            .state = &recovery->state,
            .folder = recovery->folder,
            .files = folder_tidy(io, recovery->folder),
            .synced_offset = max_i64(recovery->recovery_point, 0),
        };
        done = walk_folder(&walk);
        if (!done)
            io_commit(io); /* The next walk may remove files that this one has marked for it. */
        folder_files_free(&walk.files);
        buf_free(&walk.epochs_text);
    }
}
