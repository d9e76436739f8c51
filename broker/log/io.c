#include "log/io.h"

#include <errno.h>

#include "os/note.h"

enum {
    /* Beyond this, one sync of the whole file system is quicker. */
    MAX_SINGLE_SYNCS = 48,
    COPY_BYTES = 256 * 1024,
};

bool io_error_is_transient(int err)
{
    return err == -ENOSPC || err == -EDQUOT || err == -EMFILE || err == -ENFILE || err == -ENOMEM;
}

bool io_check(struct io *io, int64_t result, const char *verb, const char *path)
{
    if (result < 0 && !io->err) {
        io->err = (int)result;
        io->failed_path = io_path(io, "%s", path);
        io->failure = io_path(io, "cannot %s %s: %s", verb, path, os_error_text(io->err));
    }
    return !io->err;
}

void io_make_failure_final(struct io *io)
{
    if (io->err)
        io->err = -EIO;
}

/* The kernel forgets the pages of a failed sync, so no cause of one is transient. */
static void check_sync(struct io *io, int result, const char *path)
{
    if (!io_check(io, result, "sync", path) && result != -EMFILE && result != -ENFILE)
        io_make_failure_final(io);
}

void io_note_remarks(struct io *io)
{
    VEC_EACH (remark, &io->remarks)
        NOTE_AT(io->os, remark->level, "%s", remark->text);
    VEC_FREE(&io->remarks);
}

int io_open(struct io *io, const char *path, unsigned flags)
{
    int fd = io->err ? io->err : file_open(io->os, path, flags);
    io_check(io, fd, "open", path);
    return fd;
}

void io_close(struct io *io, int fd, const char *path)
{
    if (fd >= 0)
        io_check(io, file_close(io->os, fd), "close", path);
}

void io_write(struct io *io, int fd, const char *path, struct slice bytes, int64_t position)
{
    struct iovec part = {(void *)bytes.data, bytes.len};
    if (!io->err && bytes.len)
        io_check(io, file_write(io->os, fd, &part, 1, position), "write", path);
}

size_t io_read(struct io *io, int fd, const char *path, void *into, size_t len, int64_t position)
{
    ssize_t count = io->err ? 0 : file_read(io->os, fd, into, len, position);
    return io_check(io, count, "read", path) ? (size_t)count : 0;
}

bool io_stat(struct io *io, const char *path, struct file_info *info)
{
    *info = (struct file_info){0};
    int err = io->err ? io->err : file_stat(io->os, path, info);
    return err != -ENOENT && io_check(io, err, "inspect", path);
}

bool io_read_file(struct io *io, const char *path, struct buf *contents)
{
    contents->len = 0;
    int fd = io->err ? io->err : file_open(io->os, path, FILE_READ_ONLY);
    if (fd == -ENOENT || !io_check(io, fd, "open", path))
        return false;
    size_t wanted;
    size_t count;
    do {
        wanted = max_size(contents->len, 1000);
        count =
            io_read(io, fd, path, buf_reserve(contents, wanted), wanted, (int64_t)contents->len);
        contents->len += count;
    } while (count == wanted);
    io_close(io, fd, path);
    return !io->err;
}

bool io_remove(struct io *io, const char *path)
{
    int err = io->err ? io->err : file_remove(io->os, path);
    return err != -ENOENT && io_check(io, err, "remove", path);
}

void io_write_file(struct io *io, const char *path, struct slice bytes, int64_t position)
{
    int fd = io_open(io, path, FILE_WRITE | FILE_CREATE);
    io_write(io, fd, path, bytes, position);
    int64_t end = position + (int64_t)bytes.len;
    if (!io->err && file_size(io->os, fd) != end)
        io_check(io, file_truncate(io->os, fd, end), "truncate", path);
    io_close(io, fd, path);
}

void io_rename(struct io *io, const char *from, const char *to)
{
    if (!io->err)
        io_check(io, file_rename(io->os, from, to), "rename", from);
}

int64_t io_copy(struct io *io, const char *from, int64_t from_position, const char *to,
                int64_t to_position, int64_t len)
{
    int source = io_open(io, from, FILE_READ_ONLY);
    int target = io_open(io, to, FILE_WRITE | FILE_CREATE);
    char *bytes = xmalloc(COPY_BYTES);
    int64_t done = 0;
    for (size_t count = 1; count && done < len; done += (int64_t)count) {
        size_t wanted = (size_t)min_i64(len - done, COPY_BYTES);
        count = io_read(io, source, from, bytes, wanted, from_position + done);
        io_write(io, target, to, (struct slice){bytes, count}, to_position + done);
    }
    free(bytes);
    if (!io->err && done)
        io_check(io, file_start_writeback(io->os, target, to_position, done), "write", to);
    io_close(io, source, from);
    io_close(io, target, to);
    return done;
}

struct lister {
    struct io *io;
    struct listing listing;
};

static void add_listed(void *arg, const char *name, bool is_dir)
{
    struct lister *lister = arg;
    const char *copy = arena_copy(&lister->io->arena, slice_from(name)).data;
    VEC_PUSH(&lister->listing.names, (struct listed){copy, is_dir});
}

static int compare_listed(const void *a, const void *b)
{
    return strcmp(((const struct listed *)a)->name, ((const struct listed *)b)->name);
}

struct listing io_list(struct io *io, const char *folder)
{
    struct lister lister = {.io = io};
    if (!io->err && !io_check(io, dir_list(io->os, folder, add_listed, &lister), "list", folder))
        VEC_FREE(&lister.listing.names);
    if (lister.listing.names.count)
        qsort(lister.listing.names.items, lister.listing.names.count, sizeof(struct listed),
              compare_listed);
    return lister.listing;
}

void io_sync_folder_now(struct io *io, const char *folder)
{
    if (!io->err)
        check_sync(io, dir_sync(io->os, folder), folder);
}

static void sync_file_now(struct io *io, const char *path)
{
    int fd = io_open(io, path, FILE_WRITE);
    if (!io->err)
        check_sync(io, file_sync(io->os, fd), path);
    io_close(io, fd, path);
}

void io_sync_file(struct io *io, const char *path)
{
    VEC_PUSH(&io->unsynced_files, path);
}

void io_sync_folder(struct io *io, const char *folder)
{
    size_t count = io->unsynced_folders.count;
    if (!count || strcmp(io->unsynced_folders.items[count - 1], folder) != 0)
        VEC_PUSH(&io->unsynced_folders, folder);
}

void io_replace(struct io *io, const char *folder, const char *name, struct slice contents)
{
    const char *draft = io_path(io, "%s/%s.tmp", folder, name);
    io_write_file(io, draft, contents, 0);
    io_sync_file(io, draft);
    io_sync_folder(io, folder);
    VEC_PUSH(&io->replacements, io_path(io, "%s/%s", folder, name));
}

/* Each once. A partition's folder may be a link to another disk. */
static void sync_file_systems(struct io *io)
{
    VEC(uint64_t) synced = {0};
    VEC_EACH (folder, &io->unsynced_folders) {
        struct file_info info;
        bool is_new = io_stat(io, *folder, &info);
        VEC_EACH (device, &synced)
            is_new &= *device != info.device;
        if (is_new) {
            VEC_PUSH(&synced, info.device);
            check_sync(io, dir_sync_filesystem(io->os, *folder), *folder);
        }
    }
    VEC_FREE(&synced);
}

static void sync_collected(struct io *io)
{
    if (io->err)
        return;
    if (io->unsynced_folders.count &&
        io->unsynced_files.count + io->unsynced_folders.count > MAX_SINGLE_SYNCS) {
        sync_file_systems(io);
        return;
    }
    VEC_EACH (path, &io->unsynced_files)
        sync_file_now(io, *path);
    VEC_EACH (folder, &io->unsynced_folders)
        io_sync_folder_now(io, *folder);
}

static void forget_collected(struct io *io)
{
    VEC_FREE(&io->unsynced_files);
    VEC_FREE(&io->unsynced_folders);
    VEC_FREE(&io->replacements);
}

void io_commit(struct io *io)
{
    sync_collected(io);
    VEC_FREE(&io->unsynced_files);
    VEC_EACH (path, &io->replacements)
        io_rename(io, io_path(io, "%s.tmp", *path), *path);
    if (io->replacements.count)
        sync_collected(io);
    forget_collected(io);
}

void io_free(struct io *io)
{
    forget_collected(io);
    VEC_FREE(&io->remarks);
    arena_free(&io->arena);
    *io = (struct io){.os = io->os};
}
