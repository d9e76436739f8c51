#include "log/formats.h"

#include <errno.h>

#include "log/folder.h"
#include "log/internal.h"
#include "log/layout.h"

enum {
    /* A higher number is far more likely to be damage, which recovery mends. */
    HIGHEST_LIKELY_VERSION = 15,
    HEAD_BYTES = 64,
    TAIL_BYTES = 16 * 1024, /* A few index intervals. */
};

/* Empty if the file is missing. */
static struct slice read_part(struct io *io, const char *path, int64_t position, size_t len)
{
    int fd = io->err ? io->err : file_open(io->os, path, FILE_READ_ONLY);
    if (fd == -ENOENT || !io_check(io, fd, "open", path))
        return SLICE("");
    char *bytes = ARENA_NEW(&io->arena, char, len);
    len = io_read(io, fd, path, bytes, len, position);
    io_close(io, fd, path);
    return (struct slice){bytes, len};
}

static void judge(struct newer_file *found, const char *path, int32_t version, int32_t known)
{
    if (!found->path && version > known && version <= HIGHEST_LIKELY_VERSION)
        *found = (struct newer_file){path, version, known};
}

/* For the text files, which start with their version, or with a label and then that. */
static void judge_text(struct newer_file *found, struct io *io, const char *folder,
                       const char *name, const char *label)
{
    const char *path = io_path(io, "%s/%s", folder, name);
    struct slice head = read_part(io, path, 0, HEAD_BYTES);
    if (!slice_starts_with(head, slice_from(label)))
        return;
    head = slice_skip(head, strlen(label));
    size_t len = 0;
    while (len < head.len && !strchr("\n,}", head.data[len]))
        len++;
    int32_t version;
    if (len < head.len && slice_to_i32(slice_trim((struct slice){head.data, len}), &version))
        judge(found, path, version, 0);
}

struct newer_file formats_of_dir(struct io *io, const char *dir)
{
    struct newer_file found = {0};
    judge_text(&found, io, dir, CLEAN_MARKER_FILE, "{\"version\":");
    for (enum checkpoint_type type = 0; type < CHECKPOINT_TYPES; type++)
        judge_text(&found, io, dir, checkpoint_file_name(type), "");
    return found;
}

static void judge_number(struct newer_file *found, struct io *io, const char *path, int32_t known)
{
    struct slice head = read_part(io, path, 0, sizeof(int16_t));
    if (head.len == sizeof(int16_t))
        judge(found, path, load_i16(head.data), known);
}

/* The CRC does not cover a batch's format, so one odd batch is damage. Two in a row are not. */
static void judge_batches(struct newer_file *found, struct io *io, const char *path,
                          int64_t position)
{
    struct slice window = {0};
    int8_t previous = -1;
    for (size_t reads = 0; reads < 2 || window.len > BATCH_AT_MAGIC;) {
        if (window.len <= BATCH_AT_MAGIC) {
            window = read_part(io, path, position, reads++ ? BATCH_HEADER_BYTES : TAIL_BYTES);
            continue;
        }
        int8_t magic = (int8_t)window.data[BATCH_AT_MAGIC];
        int64_t size = (int64_t)load_i32(window.data + BATCH_AT_LENGTH) + BATCH_PREFIX_BYTES;
        if (magic == previous)
            judge(found, path, magic, BATCH_MAGIC);
        if (size <= BATCH_AT_MAGIC)
            return;
        previous = magic;
        position += size;
        window = slice_skip(window, min_size((size_t)size, window.len));
    }
}

/* Of the last indexed batch but one, so that two batches follow. 0 if there is none. */
static int64_t tail_position(struct io *io, const char *folder, int64_t base)
{
    const char *path = segment_path(io, folder, base, ".index");
    struct file_info info;
    if (!io_stat(io, path, &info) || info.size / OFFSET_ENTRY_BYTES < 2)
        return 0;
    struct slice entry = read_part(
        io, path, (info.size / OFFSET_ENTRY_BYTES - 2) * OFFSET_ENTRY_BYTES, OFFSET_ENTRY_BYTES);
    return entry.len == OFFSET_ENTRY_BYTES
               ? max_i64(load_i32(entry.data + OFFSET_ENTRY_AT_POSITION), 0)
               : 0;
}

static void judge_last_segment(struct newer_file *found, struct io *io, const char *folder,
                               const struct folder_files *files)
{
    for (size_t i = files->segments.count; i-- > 0;) {
        int64_t base = files->segments.items[i];
        const char *path = segment_path(io, folder, base, ".log");
        struct file_info info;
        if (io_stat(io, path, &info) && info.size > 0) {
            judge_batches(found, io, path,
                          info.size > TAIL_BYTES ? tail_position(io, folder, base) : 0);
            return;
        }
    }
}

struct newer_file formats_of_folder(struct io *io, const char *folder)
{
    struct newer_file found = {0};
    struct folder_files files = folder_list(io, folder);
    judge_text(&found, io, folder, METADATA_FILE, "version:");
    judge_text(&found, io, folder, EPOCHS_FILE, "");
    if (files.snapshots.count)
        judge_number(
            &found, io,
            segment_path(io, folder, files.snapshots.items[files.snapshots.count - 1], ".snapshot"),
            SNAPSHOT_VERSION);
    if (files.abort_indexes.count)
        judge_number(&found, io,
                     segment_path(io, folder,
                                  files.abort_indexes.items[files.abort_indexes.count - 1],
                                  ".txnindex"),
                     0);
    judge_last_segment(&found, io, folder, &files);
    folder_files_free(&files);
    return found;
}
