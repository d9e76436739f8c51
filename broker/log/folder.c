#include "log/folder.h"

#include <errno.h>
#include <stdio.h>

#include "config/topic_name.h"
#include "log/scanner.h"

#define STAND_IN_FILE "stand-in"
#define METADATA_START "version: 0\ntopic_id: "

enum {
    NAME_MAX_LEN = 255,
    OFFSET_DIGITS = 20,
    UNIQUE_DIGITS = 32,
    REMOVALS_AT_ONCE = 32,
};

static const char *const swapped_files[] = {".log", ".index", ".timeindex", ".txnindex"};

static bool ends_with(const char *text, const char *suffix)
{
    size_t len = strlen(text);
    return len >= strlen(suffix) && strcmp(text + len - strlen(suffix), suffix) == 0;
}

enum folder_kind folder_parse_name(const char *name, struct slice *topic, int32_t *partition)
{
    enum folder_kind kind = FOLDER_CURRENT;
    size_t len = strlen(name);
    if (ends_with(name, "-delete") || ends_with(name, "-future")) {
        kind = ends_with(name, "-delete") ? FOLDER_DELETED : FOLDER_FUTURE;
        const char *dot = strrchr(name, '.');
        if (!dot || strspn(dot + 1, "0123456789abcdef") != UNIQUE_DIGITS)
            return FOLDER_FOREIGN;
        len = (size_t)(dot - name);
    }
    const char *dash = memrchr(name, '-', len);
    if (!dash)
        return FOLDER_FOREIGN;
    *topic = (struct slice){name, (size_t)(dash - name)};
    struct slice number = {dash + 1, len - topic->len - 1};
    bool plain = strspn(number.data, "0123456789") == number.len &&
                 (number.len == 1 || number.data[0] != '0');
    return plain && slice_to_i32(number, partition) && topic_name_check(*topic, NULL)
               ? kind
               : FOLDER_FOREIGN;
}

static int format_suffix(char *suffix, size_t size, int32_t partition, const uint64_t unique[2],
                         enum folder_kind kind)
{
    static const char *const words[] = {
        [FOLDER_FUTURE] = "future", [FOLDER_DELETED] = "delete", [FOLDER_STRAY] = "stray"};
    return snprintf(suffix, size, "-%d.%016" PRIx64 "%016" PRIx64 "-%s", partition, unique[0],
                    unique[1], words[kind]);
}

bool folder_future_name_fits(struct slice topic, int32_t partition)
{
    return topic.len + (size_t)format_suffix(NULL, 0, partition, (uint64_t[2]){0}, FOLDER_FUTURE) <=
           NAME_MAX_LEN;
}

char *folder_unique_path(struct os *os, const char *dir, const char *topic, int32_t partition,
                         enum folder_kind kind)
{
    uint64_t unique[2];
    unique[0] = os_random(os);
    unique[1] = os_random(os);
    char suffix[64];
    int len = format_suffix(suffix, sizeof suffix, partition, unique, kind);
    return xprintf("%s/%.*s%s", dir, NAME_MAX_LEN - len, topic, suffix);
}

const char *folder_unique_path_in(struct io *io, const char *dir, struct slice topic,
                                  int32_t partition, enum folder_kind kind)
{
    char *path = folder_unique_path(
        io->os, dir, arena_printf(&io->arena, "%.*s", SLICE_ARGS(topic)).data, partition, kind);
    const char *copy = io_path(io, "%s", path);
    free(path);
    return copy;
}

static struct slice metadata_text(struct io *io, struct uuid topic_id)
{
    return arena_printf(&io->arena, METADATA_START "%s", uuid_format(topic_id).text);
}

void folder_fill(struct io *io, const char *folder, struct uuid topic_id)
{
    if (!uuid_is_zero(topic_id)) {
        const char *path = io_path(io, "%s/" METADATA_FILE, folder);
        io_write_file(io, path, metadata_text(io, topic_id), 0);
        io_sync_file(io, path);
    }
    io_write_file(io, segment_path(io, folder, 0, ".log"), SLICE(""), 0);
    io_sync_folder(io, folder);
}

void folder_mark_stand_in(struct io *io, const char *folder, int64_t made_ms)
{
    const char *path = io_path(io, "%s/" STAND_IN_FILE, folder);
    io_write_file(io, path, arena_printf(&io->arena, "%" PRId64 "\n", made_ms), 0);
    io_sync_file(io, path);
    io_sync_folder(io, folder);
}

int64_t folder_read_stand_in_ms(struct io *io, const char *folder)
{
    struct buf text = {0};
    int64_t made_ms;
    if (!io_read_file(io, io_path(io, "%s/" STAND_IN_FILE, folder), &text) ||
        !slice_to_i64(slice_trim(buf_slice(&text)), &made_ms))
        made_ms = 0;
    buf_free(&text);
    return made_ms;
}

struct uuid folder_read_topic_id(struct io *io, const char *folder)
{
    struct uuid id = {0};
    struct buf text = {0};
    const char *path = io_path(io, "%s/" METADATA_FILE, folder);
    if (io_read_file(io, path, &text) &&
        !(slice_starts_with(buf_slice(&text), SLICE(METADATA_START)) &&
          uuid_parse(slice_trim(slice_skip(buf_slice(&text), strlen(METADATA_START))), &id))) {
        io_remark(io, NOTE_WARN, "%s is damaged; the controller will supply the topic id", path);
        id = (struct uuid){0};
    }
    buf_free(&text);
    return id;
}

void folder_replace_topic_id(struct io *io, const char *folder, struct uuid topic_id)
{
    io_replace(io, folder, METADATA_FILE, metadata_text(io, topic_id));
}

const char *folder_parse_file_name(const struct listed *file, int64_t *offset)
{
    if (file->is_dir || strspn(file->name, "0123456789") != OFFSET_DIGITS ||
        !slice_to_i64((struct slice){file->name, OFFSET_DIGITS}, offset))
        return NULL;
    return file->name + OFFSET_DIGITS;
}

static struct folder_files collect_files(const struct listing *listing)
{
    struct folder_files files = {0};
    VEC_EACH (file, &listing->names) {
        int64_t offset;
        const char *suffix = folder_parse_file_name(file, &offset);
        if (suffix && strcmp(suffix, ".log") == 0)
            VEC_PUSH(&files.segments, offset);
        else if (suffix && strcmp(suffix, ".snapshot") == 0)
            VEC_PUSH(&files.snapshots, offset);
        else if (suffix && strcmp(suffix, ".txnindex") == 0)
            VEC_PUSH(&files.abort_indexes, offset);
    }
    return files;
}

struct folder_files folder_list(struct io *io, const char *folder)
{
    struct listing listing = io_list(io, folder);
    struct folder_files files = collect_files(&listing);
    VEC_FREE(&listing.names);
    return files;
}

void folder_files_free(struct folder_files *files)
{
    VEC_FREE(&files->segments);
    VEC_FREE(&files->snapshots);
    VEC_FREE(&files->abort_indexes);
}

static void rename_swapped(struct io *io, const char *folder, int64_t base, size_t first,
                           size_t end, const char *from, const char *to)
{
    for (size_t i = first; i < end; i++) {
        const char *path = segment_path(io, folder, base, swapped_files[i]);
        io_rename(io, io_path(io, "%s%s", path, from), io_path(io, "%s%s", path, to));
    }
    io_sync_folder_now(io, folder);
}

void folder_swap_in(struct io *io, const char *folder, const int64_t *bases, size_t count,
                    bool has_aborts)
{
    size_t files = COUNT_OF(swapped_files) - !has_aborts;
    rename_swapped(io, folder, bases[0], 0, files, ".cleaned", ".swap");
    for (size_t i = 0; i < count; i++) {
        segment_remove_files(io, folder, bases[i]);
        if (i > 0)
            io_remove(io, segment_path(io, folder, bases[i], ".snapshot"));
    }
    io_sync_folder_now(io, folder);
    /* While there is a .log.swap, recovery takes the plain indexes for the old segment's. */
    rename_swapped(io, folder, bases[0], 0, 1, ".swap", "");
    rename_swapped(io, folder, bases[0], 1, files, ".swap", "");
}

void folder_remove_cleaned(struct io *io, const char *folder, int64_t base)
{
    for (size_t i = 0; i < COUNT_OF(swapped_files); i++)
        io_remove(io, io_path(io, "%s.cleaned", segment_path(io, folder, base, swapped_files[i])));
}

/* Its offset and time indexes are left to be rebuilt. */
static void finish_swap(struct io *io, const char *folder, int64_t base)
{
    const char *path = segment_path(io, folder, base, ".log.swap");
    struct file_info info;
    io_stat(io, path, &info);
    struct scanner scanner;
    scanner_open(&scanner, io, path, base, info.size, INT64_MAX);
    int64_t end_offset = base + 1;
    for (struct scanned batch; scanner_next_sound(&scanner, &batch);)
        end_offset = scanner.next_offset;
    scanner_close(&scanner);

    struct folder_files files = folder_list(io, folder);
    segment_remove_files(io, folder, base);
    VEC_EACH (old, &files.segments)
        if (*old > base && *old < end_offset)
            segment_remove_files(io, folder, *old);
    folder_files_free(&files);
    io_sync_folder_now(io, folder);
    io_rename(io, path, segment_path(io, folder, base, ".log"));
    io_sync_folder_now(io, folder);
}

/* A .swap is whole, and the segments that it replaces may be gone, unless a .cleaned precedes or
 * accompanies it. Returns whether it changed anything. */
static bool settle_swaps(struct io *io, const char *folder, const struct listing *listing)
{
    int64_t lowest_cleaned = INT64_MAX;
    int64_t base;
    VEC_EACH (file, &listing->names)
        if (folder_parse_file_name(file, &base) && ends_with(file->name, ".cleaned"))
            lowest_cleaned = min_i64(lowest_cleaned, base);
    bool changed = false;
    VEC_EACH (file, &listing->names) {
        const char *suffix = folder_parse_file_name(file, &base);
        if (!suffix || !ends_with(suffix, ".swap"))
            continue;
        if (base < lowest_cleaned && strcmp(suffix, ".log.swap") == 0)
            finish_swap(io, folder, base);
        else if (base < lowest_cleaned && strcmp(suffix, ".txnindex.swap") == 0)
            io_rename(io, io_path(io, "%s/%s", folder, file->name),
                      segment_path(io, folder, base, ".txnindex"));
        else
            io_remove(io, io_path(io, "%s/%s", folder, file->name));
        changed = true;
    }
    if (changed)
        io_sync_folder_now(io, folder);
    return changed;
}

static int compare_offsets(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

void offsets_sort(int64_t *offsets, size_t count)
{
    if (count)
        qsort(offsets, count, sizeof *offsets, compare_offsets);
}

bool offsets_contain(const int64_t *sorted, size_t count, int64_t offset)
{
    return count && bsearch(&offset, sorted, count, sizeof offset, compare_offsets);
}

static bool is_leftover(const struct listed *file, const struct folder_files *files)
{
    int64_t base;
    const char *suffix = folder_parse_file_name(file, &base);
    if (!suffix)
        return false;
    if (ends_with(suffix, "index"))
        return !offsets_contain(files->segments.items, files->segments.count, base);
    return ends_with(suffix, ".deleted") || ends_with(suffix, ".cleaned") ||
           ends_with(suffix, ".tmp");
}

struct folder_files folder_tidy(struct io *io, const char *folder)
{
    struct listing listing = io_list(io, folder);
    if (settle_swaps(io, folder, &listing)) {
        VEC_FREE(&listing.names);
        listing = io_list(io, folder);
    }
    struct folder_files files = collect_files(&listing);
    VEC_EACH (file, &listing.names) {
        if (is_leftover(file, &files)) {
            io_remove(io, io_path(io, "%s/%s", folder, file->name));
            io_sync_folder(io, folder);
        }
    }
    VEC_FREE(&listing.names);
    return files;
}

const char *folder_keep_aside(struct io *io, const char *folder, int64_t base, int64_t position,
                              int64_t end_position)
{
    if (io->err)
        return ""; /* An earlier step's full disk must not be forgiven below. */
    const char *from = segment_path(io, folder, base, ".log");
    const char *to =
        io_path(io, "%s.%" PRId64 "-%" PRId64 ".damaged", from, position, end_position);
    io_copy(io, from, position, to, 0, end_position - position);
    if (io->err == -ENOSPC || io->err == -EDQUOT) {
        io->err = 0;
        io_remove(io, to);
        return "no other file, as the disk is full";
    }
    io_sync_file(io, to);
    io_sync_folder(io, folder);
    io_commit(io);
    return to;
}

bool folder_remove_some(struct io *io, const char *folder)
{
    /* First, lest a crash leave part of a copy that passes for the whole. */
    if (io_remove(io, io_path(io, "%s/" MOVED_MARKER_FILE, folder)))
        io_sync_folder_now(io, folder);
    struct listing listing = io_list(io, folder);
    size_t count = min_size(listing.names.count, REMOVALS_AT_ONCE);
    for (size_t i = 0; i < count; i++)
        io_remove(io, io_path(io, "%s/%s", folder, listing.names.items[i].name));
    bool emptied = !io->err && count == listing.names.count;
    VEC_FREE(&listing.names);
    return emptied && io_check(io, dir_remove(io->os, folder), "remove", folder);
}
