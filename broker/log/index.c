#include "log/index.h"

#include <errno.h>

struct index_file {
    struct io *io;
    const char *path;
    int fd; /* Negative if the file is missing. */
    size_t entry_bytes;
};

static struct index_file open_index(struct io *io, const char *folder, int64_t base,
                                    size_t entry_bytes)
{
    const char *suffix = entry_bytes == OFFSET_ENTRY_BYTES ? ".index" : ".timeindex";
    const char *path = segment_path(io, folder, base, suffix);
    int fd = io->err ? io->err : file_open(io->os, path, FILE_READ_ONLY);
    if (fd != -ENOENT)
        io_check(io, fd, "open", path);
    return (struct index_file){io, path, fd, entry_bytes};
}

static bool read_entry(const struct index_file *file, int64_t number, char *entry)
{
    return file->fd >= 0 && io_read(file->io, file->fd, file->path, entry, file->entry_bytes,
                                    number * (int64_t)file->entry_bytes) == file->entry_bytes;
}

/* Finds the last entry whose first field is at most key, and closes the file. */
static bool search(struct index_file file, int64_t stored_bytes, int64_t key, char *found)
{
    bool any = false;
    char entry[TIME_ENTRY_BYTES];
    for (int64_t low = 0, high = stored_bytes / (int64_t)file.entry_bytes; low < high;) {
        int64_t middle = low + (high - low) / 2;
        if (!read_entry(&file, middle, entry) ||
            (file.entry_bytes == OFFSET_ENTRY_BYTES ? load_i32(entry) : load_i64(entry)) > key) {
            high = middle;
            continue;
        }
        memcpy(found, entry, file.entry_bytes);
        any = true;
        low = middle + 1;
    }
    io_close(file.io, file.fd, file.path);
    return any;
}

static int32_t entry_position(const char *entry)
{
    return load_i32(entry + OFFSET_ENTRY_AT_POSITION);
}

static struct time_entry decode_time(const char *entry, int64_t base)
{
    return (struct time_entry){load_i64(entry), base + load_i32(entry + TIME_ENTRY_AT_OFFSET)};
}

int64_t index_find_position(struct io *io, const char *folder, const struct segment *segment,
                            int64_t offset)
{
    char entry[OFFSET_ENTRY_BYTES];
    if (offset <= segment->base || !segment->offsets.stored_bytes ||
        !search(open_index(io, folder, segment->base, sizeof entry), segment->offsets.stored_bytes,
                offset - segment->base, entry))
        return 0;
    return (uint32_t)entry_position(entry);
}

int64_t index_find_pending_position(const struct segment *segment, int64_t offset)
{
    const struct buf *pending = &segment->offsets.pending;
    int64_t position = -1;
    for (size_t low = 0, high = pending->len / OFFSET_ENTRY_BYTES; low < high;) {
        size_t middle = low + (high - low) / 2;
        const char *entry = pending->data + middle * OFFSET_ENTRY_BYTES;
        if (load_i32(entry) > offset - segment->base) {
            high = middle;
        } else {
            position = entry_position(entry);
            low = middle + 1;
        }
    }
    return position;
}

bool index_find_time(struct io *io, const char *folder, const struct segment *segment,
                     int64_t timestamp, struct time_entry *entry)
{
    char bytes[TIME_ENTRY_BYTES];
    if (!search(open_index(io, folder, segment->base, sizeof bytes), segment->times.stored_bytes,
                timestamp - 1, bytes))
        return false;
    *entry = decode_time(bytes, segment->base);
    return true;
}

/* Reads the first and the last entry, and closes the file. Returns its size, or -1 if it is
 * missing or ends within an entry. */
static int64_t read_ends(struct index_file file, char *first, char *last)
{
    int64_t size = file.fd < 0 ? -1 : file_size(file.io->os, file.fd);
    int64_t count = size / (int64_t)file.entry_bytes;
    if (size < 0 || size % (int64_t)file.entry_bytes ||
        (count && !(read_entry(&file, 0, first) && read_entry(&file, count - 1, last))))
        size = -1;
    io_close(file.io, file.fd, file.path);
    return size;
}

static void adopt_times(struct segment *segment, const char *first, const char *last)
{
    struct time_entry newest = decode_time(last, segment->base);
    segment->first_timestamp = load_i64(first); /* Close enough, for rolling by time. */
    segment->max_timestamp = segment->indexed_timestamp = newest.timestamp;
    segment->max_timestamp_offset = newest.offset;
}

static bool load_offsets(struct io *io, const char *folder, struct segment *segment,
                         int64_t end_offset)
{
    char first[OFFSET_ENTRY_BYTES] = {0};
    char last[OFFSET_ENTRY_BYTES] = {0};
    int64_t size = read_ends(open_index(io, folder, segment->base, sizeof last), first, last);
    if (size <= 0)
        return size == 0;
    segment->offsets.stored_bytes = size;
    segment->indexed_position = entry_position(last);
    return load_i32(first) >= 0 && load_i32(last) >= load_i32(first) &&
           segment->base + load_i32(last) < end_offset && entry_position(first) > 0 &&
           entry_position(last) >= entry_position(first) && entry_position(last) < segment->written;
}

static bool load_times(struct io *io, const char *folder, struct segment *segment,
                       int64_t end_offset)
{
    char first[TIME_ENTRY_BYTES] = {0};
    char last[TIME_ENTRY_BYTES] = {0};
    int64_t size = read_ends(open_index(io, folder, segment->base, sizeof last), first, last);
    /* An empty one is right only for batches without timestamps, which takes a look to tell. */
    if (size <= 0)
        return false;
    segment->times.stored_bytes = size;
    adopt_times(segment, first, last);
    return segment->max_timestamp > 0 && segment->max_timestamp >= segment->first_timestamp &&
           segment->max_timestamp_offset >= segment->base &&
           segment->max_timestamp_offset < end_offset;
}

bool index_load_finished(struct io *io, const char *folder, struct segment *segment,
                         int64_t end_offset)
{
    segment->size = segment->written;
    if (load_offsets(io, folder, segment, end_offset) &&
        load_times(io, folder, segment, end_offset))
        return true;
    segment_reset(segment);
    return false;
}

/* Kafka pads an active index with zeroes, and a crash can leave anything: take what rises. */
static int64_t rewind_offsets(struct segment *segment, struct slice entries, int64_t trusted_offset)
{
    int64_t last_offset = -1;
    for (; entries.len >= OFFSET_ENTRY_BYTES; entries = slice_skip(entries, OFFSET_ENTRY_BYTES)) {
        int64_t offset = segment->base + load_i32(entries.data);
        int64_t position = entry_position(entries.data);
        if (offset <= last_offset || offset < segment->base || offset >= trusted_offset ||
            position <= segment->size || position >= segment->written)
            break;
        last_offset = offset;
        segment->size = segment->indexed_position = position;
        segment->offsets.stored_bytes += OFFSET_ENTRY_BYTES;
    }
    return last_offset;
}

static void rewind_times(struct segment *segment, struct slice entries, int64_t last_offset)
{
    for (size_t at = 0; at + TIME_ENTRY_BYTES <= entries.len; at += TIME_ENTRY_BYTES) {
        struct time_entry entry = decode_time(entries.data + at, segment->base);
        if (entry.timestamp <= segment->max_timestamp || entry.offset > last_offset ||
            entry.offset < segment->max_timestamp_offset)
            break;
        adopt_times(segment, entries.data, entries.data + at);
        segment->times.stored_bytes += TIME_ENTRY_BYTES;
    }
}

int64_t index_rewind(struct io *io, const char *folder, struct segment *segment,
                     int64_t trusted_offset)
{
    segment_reset(segment);
    if (trusted_offset <= segment->base)
        return -1;
    struct buf entries = {0};
    io_read_file(io, segment_path(io, folder, segment->base, ".index"), &entries);
    int64_t last_offset = rewind_offsets(segment, buf_slice(&entries), trusted_offset);
    if (last_offset >= 0) {
        io_read_file(io, segment_path(io, folder, segment->base, ".timeindex"), &entries);
        rewind_times(segment, buf_slice(&entries), last_offset);
    }
    buf_free(&entries);
    return last_offset;
}
