#include "log/compaction.h"

#include <errno.h>

#include "log/folder.h"
#include "wire/batch_builder.h"

enum {
    STEP_BYTES = 1 << 20
};

struct step {
    struct compaction *compaction;
    struct io *io;
    const char *folder;
    struct buf output;
};

static int compare_aborts(const void *a, const void *b)
{
    const struct abort_entry *left = a;
    const struct abort_entry *right = b;
    if (left->producer_id != right->producer_id)
        return left->producer_id < right->producer_id ? -1 : 1;
    return (left->first_offset > right->marker_offset) -
           (left->marker_offset < right->first_offset);
}

/* The aborted transaction that a batch or marker belongs to, or NULL. */
static const struct abort_entry *find_abort(const struct compaction *compaction,
                                            const struct batch_header *header)
{
    struct abort_entry key = {header->producer_id, header->last_offset, header->last_offset, 0};
    if (!header->transactional || !compaction->aborts.count)
        return NULL;
    return bsearch(&key, compaction->aborts.items, compaction->aborts.count, sizeof key,
                   compare_aborts);
}

static void end_mapping(struct compaction *compaction, int64_t offset)
{
    compaction->mapped = true;
    compaction->mapped_offset = offset;
    while (compaction->sources.count > 1 &&
           compaction->sources.items[compaction->sources.count - 1].base >= offset)
        compaction->sources.count--;
    compaction->source = 0;
    compaction->position = 0;
}

static void map_batch(struct compaction *compaction, const struct scanned *batch)
{
    if (batch->header.last_offset < compaction->dirty_offset || batch->header.control ||
        find_abort(compaction, &batch->header))
        return;
    struct record_reader reader;
    record_reader_open(&reader, batch->bytes, RECORDS_MAX_BYTES);
    for (struct record record; !compaction->mapped && record_reader_next(&reader, &record);) {
        /* A producer can state any offsets inside a batch. */
        int64_t offset = min_i64(record.offset, batch->header.last_offset);
        if (record.key.data && offset >= compaction->dirty_offset &&
            !key_map_put(&compaction->keys, record.key, offset))
            end_mapping(compaction, offset);
    }
    record_reader_close(&reader);
}

static bool is_kept(const struct compaction *compaction, const struct batch_header *header,
                    const struct record *record)
{
    if (header->control)
        return true;
    if (find_abort(compaction, header))
        return false;
    if (record->offset >= compaction->mapped_offset)
        return true;
    bool expired = !record->value.data && header->delete_horizon_ms != NO_TIMESTAMP &&
                   header->delete_horizon_ms <= compaction->now_ms;
    return record->key.data && !expired &&
           record->offset >= key_map_get(&compaction->keys, record->key);
}

struct census {
    int64_t records;
    int64_t kept;
    bool keeps_tombstone;
    bool readable;
};

static struct census take_census(const struct compaction *compaction, const struct scanned *batch)
{
    struct census census = {.readable = true};
    struct record_reader reader;
    record_reader_open(&reader, batch->bytes, RECORDS_MAX_BYTES);
    for (struct record record; record_reader_next(&reader, &record); census.records++) {
        bool kept = is_kept(compaction, &batch->header, &record);
        census.kept += kept;
        /* Rebuilding a batch that states false offsets would make it overlap its neighbours. */
        census.readable &=
            record.offset <= batch->header.last_offset &&
            (record.offset >= batch->header.base_offset || batch->header.magic < BATCH_MAGIC);
        census.keeps_tombstone |= kept && !record.value.data;
    }
    census.readable &= record_reader_close(&reader) == RECORDS_OK;
    return census;
}

static void emit(struct step *step, struct slice bytes)
{
    struct batch_header header;
    INVARIANT(batch_peek(bytes, &header) == BATCH_WHOLE);
    segment_add_batch(step->compaction->output, &header, step->compaction->index_interval_bytes);
    buf_append(&step->output, bytes.data, bytes.len);
}

static void emit_rebuilt(struct step *step, const struct scanned *batch,
                         const struct batch_header *like)
{
    struct batch_builder builder;
    batch_builder_begin(&builder, like);
    struct record_reader reader;
    record_reader_open(&reader, batch->bytes, RECORDS_MAX_BYTES);
    for (struct record record; record_reader_next(&reader, &record);)
        if (is_kept(step->compaction, &batch->header, &record))
            batch_builder_add(&builder, &record);
    record_reader_close(&reader);
    struct batch rebuilt = batch_builder_finish(&builder);
    emit(step, batch_bytes(rebuilt));
    blob_unref(rebuilt.owner);
}

/* That one stays, if only as a header: it takes a consumer past the gap before it, and shows
 * recovery which segments the output replaces. */
static bool ends_group(const struct compaction *compaction, const struct scanned *batch)
{
    const struct compaction_source *sources = compaction->sources.items;
    if (batch->position + (int64_t)batch->header.size < sources[compaction->source].size)
        return false;
    for (size_t i = compaction->source + 1; i < compaction->group_end; i++)
        if (sources[i].size)
            return false;
    return true;
}

static bool is_producers_last(const struct compaction *compaction,
                              const struct batch_header *header)
{
    return header->producer_id >= 0 &&
           offsets_contain(compaction->producers_last_offsets.items,
                           compaction->producers_last_offsets.count, header->last_offset);
}

static int64_t start_horizon(struct compaction *compaction, const struct batch_header *header)
{
    int64_t horizon_ms = header->delete_horizon_ms == NO_TIMESTAMP ? compaction->delete_horizon_ms
                                                                   : header->delete_horizon_ms;
    if (horizon_ms > compaction->now_ms || horizon_ms != header->delete_horizon_ms)
        compaction->last_horizon_ms = max_i64(compaction->last_horizon_ms, horizon_ms);
    return horizon_ms;
}

/* A marker's time starts once its transaction's batches are gone. */
static void filter_marker(struct step *step, const struct scanned *batch)
{
    struct compaction *compaction = step->compaction;
    const struct batch_header *header = &batch->header;
    int64_t *unmarked = map_remove(&compaction->unmarked, SLICE_OF(header->producer_id));
    const struct abort_entry *abort = find_abort(compaction, header);
    struct batch_header like = *header;
    if (!unmarked && header->record_count)
        like.delete_horizon_ms = start_horizon(compaction, header);
    else if (abort && abort->marker_offset == header->last_offset)
        VEC_PUSH(&compaction->output_aborts.entries, *abort);

    if (like.delete_horizon_ms != header->delete_horizon_ms)
        emit_rebuilt(step, batch, &like);
    else if (unmarked || header->delete_horizon_ms > compaction->now_ms ||
             ends_group(compaction, batch) ||
             offsets_contain(compaction->producers_without_batch.items,
                             compaction->producers_without_batch.count, header->producer_id))
        emit(step, batch->bytes);
    free(unmarked);
}

static void filter_batch(struct step *step, const struct scanned *batch)
{
    struct compaction *compaction = step->compaction;
    const struct batch_header *header = &batch->header;
    struct census census = take_census(compaction, batch);
    if (census.readable && !census.kept && !ends_group(compaction, batch) &&
        !is_producers_last(compaction, header))
        return;
    if (header->transactional && !map_get(&compaction->unmarked, SLICE_OF(header->producer_id))) {
        int64_t *id = xmemdup(&header->producer_id, sizeof *id);
        map_add(&compaction->unmarked, SLICE_OF(*id), id);
    }
    struct batch_header like = *header;
    /* A tombstone's time starts once the values before it are gone. */
    if (census.keeps_tombstone && census.readable && like.last_offset < compaction->mapped_offset)
        like.delete_horizon_ms = start_horizon(compaction, header);
    if (!census.readable ||
        (census.kept == census.records && like.delete_horizon_ms == header->delete_horizon_ms))
        emit(step, batch->bytes);
    else
        emit_rebuilt(step, batch, &like);
}

/* Reads on in the present source, and moves to the next at its end. */
static enum compaction_result read_source(struct step *step)
{
    struct compaction *compaction = step->compaction;
    struct compaction_source source = compaction->sources.items[compaction->source];
    bool mapping = !compaction->mapped;
    struct scanner scanner;
    scanner_open(&scanner, step->io, segment_path(step->io, step->folder, source.base, ".log"),
                 source.base, source.size, source.end_offset);
    if (compaction->position) {
        scanner.position = compaction->position;
        scanner.next_offset = compaction->next_offset;
    }
    enum compaction_result result = COMPACTION_GOES_ON;
    while (compaction->step_bytes < STEP_BYTES && mapping != compaction->mapped) {
        struct scanned batch;
        if (!scanner_next(&scanner, &batch)) {
            if (!scanner_at_damage(&scanner))
                break;
            compaction->damage = scanner_skip_damage(&scanner);
            result = COMPACTION_MET_DAMAGE;
            break;
        }
        compaction->step_bytes += (int64_t)batch.header.size;
        if (mapping)
            map_batch(compaction, &batch);
        else if (batch.header.control)
            filter_marker(step, &batch);
        else
            filter_batch(step, &batch);
    }
    scanner_close(&scanner);
    if (mapping != compaction->mapped) {
        bool at_end = scanner.position == source.size;
        compaction->position = at_end ? 0 : scanner.position;
        compaction->next_offset = scanner.next_offset;
        compaction->source += at_end;
    }
    return result;
}

static enum compaction_result map_some(struct step *step)
{
    struct compaction *compaction = step->compaction;
    int64_t end_offset = compaction->sources.items[compaction->sources.count - 1].end_offset;
    if (!compaction->keys.slots) {
        key_map_init(&compaction->keys, compaction->budget_bytes, compaction->dirty_offset,
                     end_offset, compaction->seed);
        offsets_sort(compaction->producers_last_offsets.items,
                     compaction->producers_last_offsets.count);
        offsets_sort(compaction->producers_without_batch.items,
                     compaction->producers_without_batch.count);
        if (compaction->aborts.count)
            qsort(compaction->aborts.items, compaction->aborts.count, sizeof(struct abort_entry),
                  compare_aborts);
    }
    while (compaction->source < compaction->sources.count &&
           compaction->sources.items[compaction->source].end_offset <= compaction->dirty_offset)
        compaction->source++;
    if (compaction->source < compaction->sources.count)
        return read_source(step);
    end_mapping(compaction, end_offset);
    return COMPACTION_GOES_ON;
}

static const char *output_path(struct io *io, const char *folder, const struct segment *output)
{
    return segment_path(io, folder, output->base, ".log.cleaned");
}

static void begin_group(struct step *step)
{
    struct compaction *compaction = step->compaction;
    const struct compaction_source *sources = compaction->sources.items;
    size_t first = compaction->group = compaction->source;
    int64_t entry_bytes = max_i64(compaction->index_interval_bytes, BATCH_HEADER_BYTES);
    int64_t max_bytes = min_i64(compaction->segment_bytes,
                                compaction->segment_index_bytes / TIME_ENTRY_BYTES * entry_bytes);
    int64_t size = sources[first].size;
    size_t end = first + 1;
    for (; end < compaction->sources.count && size + sources[end].size <= max_bytes &&
           sources[end].end_offset - sources[first].base <= INT32_MAX;
         end++)
        size += sources[end].size;
    compaction->group_end = end;
    compaction->output_aborts.entries.count = 0;
    compaction->output = segment_new(sources[first].base, sources[end - 1].modified_ms);
    compaction->output->has_file = true;
    io_write_file(step->io, output_path(step->io, step->folder, compaction->output), SLICE(""), 0);
}

static void write_output(struct step *step)
{
    struct io *io = step->io;
    struct segment *output = step->compaction->output;
    const char *path = output_path(io, step->folder, output);
    io_check(io, output->size > INT32_MAX ? -ENOSPC : 0, "fit the batches into", path);
    int fd = io_open(io, path, FILE_WRITE);
    io_write(io, fd, path, buf_slice(&step->output), output->written);
    if (!io->err && step->output.len)
        io_check(io, file_start_writeback(io->os, fd, output->written, (int64_t)step->output.len),
                 "write", path);
    io_close(io, fd, path);
    output->written = output->size;
    step->compaction->step_growth_bytes = (int64_t)step->output.len;
    step->compaction->step_bytes += (int64_t)step->output.len;
}

static void finish_group(struct step *step)
{
    struct io *io = step->io;
    struct segment *output = step->compaction->output;
    const char *path = output_path(io, step->folder, output);
    if (!io->err)
        io_check(io, file_set_modified(io->os, path, output->modified_ms), "date", path);
    segment_finish_indexes(output);
    segment_write_indexes(io, step->folder, output, ".cleaned", true);
    segment_indexes_written(output, output);
    aborts_write(io, segment_path(io, step->folder, output->base, ".txnindex.cleaned"),
                 aborts_between(&step->compaction->output_aborts, 0, INT64_MAX));
    io_commit(io);
}

static enum compaction_result rewrite_some(struct step *step)
{
    struct compaction *compaction = step->compaction;
    if (!compaction->output)
        begin_group(step);
    enum compaction_result result = read_source(step);
    write_output(step);
    if (result || compaction->source < compaction->group_end)
        return result;
    finish_group(step);
    return COMPACTION_GROUP_READY;
}

enum compaction_result compaction_step(struct compaction *compaction, struct io *io,
                                       const char *folder)
{
    struct step step = {compaction, io, folder, {0}};
    compaction->step_bytes = compaction->step_growth_bytes = 0;
    enum compaction_result result = compaction->mapped ? rewrite_some(&step) : map_some(&step);
    buf_free(&step.output);
    return result;
}

void compaction_abandon(struct compaction *compaction, struct io *io, const char *folder)
{
    if (compaction->output)
        folder_remove_cleaned(io, folder, compaction->output->base);
    key_map_free(&compaction->keys);
}

void compaction_free(struct compaction *compaction)
{
    VEC_FREE(&compaction->sources);
    VEC_FREE(&compaction->producers_last_offsets);
    VEC_FREE(&compaction->producers_without_batch);
    VEC_FREE(&compaction->aborts);
    VEC_FREE(&compaction->output_aborts.entries);
    MAP_EACH (id, &compaction->unmarked, int64_t)
        free(id);
    map_free(&compaction->unmarked);
    key_map_free(&compaction->keys);
    segment_free(compaction->output);
}
