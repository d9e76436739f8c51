#include "log/segment.h"

struct segment *segment_new(int64_t base, int64_t modified_ms)
{
    struct segment *segment = NEW(struct segment);
    segment->base = base;
    segment->created_ms = segment->modified_ms = modified_ms;
    segment_reset(segment);
    return segment;
}

void segment_reset(struct segment *segment)
{
    buf_free(&segment->offsets.pending);
    buf_free(&segment->times.pending);
    segment->offsets.stored_bytes = segment->times.stored_bytes = 0;
    segment->size = segment->indexed_position = 0;
    segment->first_timestamp = segment->max_timestamp = segment->indexed_timestamp = NO_TIMESTAMP;
    segment->max_timestamp_offset = segment->base;
}

void segment_free(struct segment *segment)
{
    if (!segment)
        return;
    INVARIANT(!segment->open);
    segment_reset(segment);
    buf_free(&segment->snapshot);
    free(segment);
}

void segment_finish_indexes(struct segment *segment)
{
    if (segment->max_timestamp <= segment->indexed_timestamp)
        return;
    char *entry = buf_extend(&segment->times.pending, TIME_ENTRY_BYTES);
    store_i64(entry, segment->max_timestamp);
    store_i32(entry + TIME_ENTRY_AT_OFFSET,
              (int32_t)(segment->max_timestamp_offset - segment->base));
    segment->indexed_timestamp = segment->max_timestamp;
}

void segment_add_batch(struct segment *segment, const struct batch_header *header,
                       int32_t index_interval_bytes)
{
    if (segment->size == 0)
        segment->first_timestamp = header->max_timestamp;
    if (header->max_timestamp > segment->max_timestamp) {
        segment->max_timestamp = header->max_timestamp;
        segment->max_timestamp_offset = header->last_offset;
    }
    if (segment->size - segment->indexed_position > index_interval_bytes) {
        char *entry = buf_extend(&segment->offsets.pending, OFFSET_ENTRY_BYTES);
        store_i32(entry, (int32_t)(header->last_offset - segment->base));
        store_i32(entry + OFFSET_ENTRY_AT_POSITION, (int32_t)segment->size);
        segment->indexed_position = segment->size;
        segment_finish_indexes(segment);
    }
    segment->size += (int64_t)header->size;
}

static void write_index(struct io *io, const char *path, const struct index *index, bool sync)
{
    io_write_file(io, path, buf_slice(&index->pending), index->stored_bytes);
    if (sync)
        io_sync_file(io, path);
}

void segment_write_indexes(struct io *io, const char *folder, const struct segment *segment,
                           const char *suffix, bool sync)
{
    const char *stem = segment_path(io, folder, segment->base, "");
    /* Times first: whoever resumes from an offset entry counts on the time entry beside it. */
    write_index(io, io_path(io, "%s.timeindex%s", stem, suffix), &segment->times, sync);
    write_index(io, io_path(io, "%s.index%s", stem, suffix), &segment->offsets, sync);
    if (sync) {
        io_sync_file(io, io_path(io, "%s.log%s", stem, suffix));
        io_sync_folder(io, folder);
    }
}

static void count_as_stored(struct index *index, int64_t stored_bytes)
{
    struct slice rest =
        slice_skip(buf_slice(&index->pending), (size_t)(stored_bytes - index->stored_bytes));
    struct buf pending = {0};
    buf_append(&pending, rest.data, rest.len);
    buf_free(&index->pending);
    *index = (struct index){stored_bytes, pending};
}

void segment_indexes_written(struct segment *segment, const struct segment *written)
{
    count_as_stored(&segment->offsets, index_bytes(&written->offsets));
    count_as_stored(&segment->times, index_bytes(&written->times));
}

void segment_remove_files(struct io *io, const char *folder, int64_t base)
{
    static const char *const suffixes[] = {".log", ".index", ".timeindex", ".txnindex"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        io_remove(io, segment_path(io, folder, base, suffixes[i]));
}
