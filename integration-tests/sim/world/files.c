/* os/file.h on the simulated disk. */
#include "integration-tests/sim/world/files.h"

#include <errno.h>

#include "integration-tests/sim/world/disk.h"
#include "integration-tests/sim/world/process.h"
#include "os/file.h"

struct open_file {
    struct process *process;
    int fd;
    struct inode *inode;
    bool writable;
    struct holding holding;
    char path[];
};

static struct disk *disk_of(struct os *os)
{
    return process_of(os)->host->disk;
}

static bool is_down(struct os *os)
{
    return process_of(os)->ended || disk_of(os)->off;
}

/* Ends an operation that disk_begin() let through or not. Its file may be gone afterwards. */
static int finish(struct os *os, int err)
{
    struct disk *disk = disk_of(os);
    if (disk->off && disk->on_cut)
        disk->on_cut(disk->on_cut_arg);
    return err;
}

static struct open_file *file_of(struct os *os, int fd)
{
    struct process *process = process_of(os);
    if (fd < 0 || (size_t)fd >= process->files.count || !process->files.items[fd])
        sim_fail(process->host->sim, "%s uses descriptor %d, which is not open",
                 process->host->name, fd);
    return process->files.items[fd];
}

static int find(struct os *os, const char *path, struct place *place, struct inode **inode)
{
    *inode = NULL;
    int err = is_down(os) ? -EIO : disk_locate(disk_of(os), path, place);
    if (!err)
        *inode = place_inode(*place);
    return err;
}

static int find_existing(struct os *os, const char *path, struct place *place, struct inode **inode)
{
    int err = find(os, path, place, inode);
    if (*inode)
        return 0;
    return err ? err : -ENOENT;
}

static int find_dir(struct os *os, const char *path, struct place *place, struct inode **dir)
{
    int err = find_existing(os, path, place, dir);
    if (err)
        return err;
    return (*dir)->is_dir ? 0 : -ENOTDIR;
}

static void close_file(void *arg)
{
    struct open_file *file = arg;
    file->process->files.items[file->fd] = NULL;
    if (file->inode->locked_by == file)
        file->inode->locked_by = NULL;
    file->inode->open_count--;
    disk_release(file->process->host->disk, file->inode);
    list_remove(&file->holding.link);
    free(file);
}

/* The lowest free one, as a kernel gives, so that a stale descriptor names another file. */
static int free_descriptor(struct process *process)
{
    size_t fd = 0;
    while (fd < process->files.count && process->files.items[fd])
        fd++;
    if (fd == process->files.count)
        VEC_PUSH(&process->files, NULL);
    return (int64_t)fd < process->descriptor_limit ? (int)fd : -EMFILE;
}

static void touch(struct os *os, struct inode *inode, int64_t old_size)
{
    struct host *host = process_of(os)->host;
    inode->modified_ms = sim_wall_ms(host->sim) + host->clock_skew_ms;
    host->disk->used_bytes += inode->contents.size - old_size;
}

static int resize(struct os *os, const char *path, struct inode *inode, int64_t size)
{
    int err = disk_begin(disk_of(os), DISK_WRITE, path);
    if (!err) {
        int64_t old_size = inode->contents.size;
        contents_resize(&inode->contents, size);
        touch(os, inode, old_size);
    }
    return finish(os, err);
}

static int create(struct os *os, const char *path, struct place place, bool is_dir)
{
    struct disk *disk = disk_of(os);
    int err = disk_begin(disk, DISK_NAME, path);
    if (!err && disk->used_bytes >= disk->capacity_bytes)
        err = -ENOSPC;
    if (!err)
        disk_create(disk, place, is_dir);
    return finish(os, err);
}

int file_open(struct os *os, const char *path, unsigned flags)
{
    struct process *process = process_of(os);
    struct place place;
    struct inode *inode;
    int err = find(os, path, &place, &inode);
    if (err)
        return err;
    int fd = free_descriptor(process);
    if (fd < 0)
        return fd;
    if (!inode)
        err = flags & FILE_CREATE ? create(os, path, place, false) : -ENOENT;
    else if (inode->is_dir)
        err = -EISDIR;
    else if (flags & FILE_TRUNCATE)
        err = resize(os, path, inode, 0);
    if (err)
        return err;

    size_t path_size = strlen(path) + 1;
    struct open_file *file = xmalloc(sizeof *file + path_size);
    *file = (struct open_file){.process = process, .fd = fd, .inode = place_inode(place)};
    file->writable = flags & FILE_WRITE;
    memcpy(file->path, path, path_size);
    file->inode->open_count++;
    process->files.items[fd] = file;
    process_hold(process, &file->holding, close_file, file);
    return fd;
}

int file_close(struct os *os, int fd)
{
    if (!process_of(os)->ended)
        close_file(file_of(os, fd));
    return 0;
}

int file_lock(struct os *os, int fd)
{
    if (is_down(os))
        return -EIO;
    struct open_file *file = file_of(os, fd);
    struct open_file *holder = file->inode->locked_by;
    if (holder && holder->process != file->process)
        return -EAGAIN;
    file->inode->locked_by = file;
    return 0;
}

int files_begin_read(struct os *os, int fd, struct contents **contents)
{
    if (is_down(os))
        return -EIO;
    struct open_file *file = file_of(os, fd);
    *contents = &file->inode->contents;
    return disk_begin(disk_of(os), DISK_READ, file->path);
}

static ssize_t read_range(struct os *os, int fd, void *into, size_t len, int64_t position,
                          bool only_cached)
{
    struct contents *contents = NULL;
    int err = position < 0 ? -EINVAL : files_begin_read(os, fd, &contents);
    if (err)
        return err;
    len = min_size(len, (size_t)max_i64(contents->size - position, 0));
    if (only_cached && len && !contents_are_cached(contents, len, position))
        return -EAGAIN;
    contents_read(contents, into, len, position);
    return (ssize_t)len;
}

ssize_t file_read(struct os *os, int fd, void *into, size_t len, int64_t position)
{
    return read_range(os, fd, into, len, position, false);
}

ssize_t file_read_cached(struct os *os, int fd, void *into, size_t len, int64_t position)
{
    return read_range(os, fd, into, len, position, true);
}

int file_write(struct os *os, int fd, struct iovec *parts, size_t count, int64_t position)
{
    if (is_down(os))
        return -EIO;
    struct disk *disk = disk_of(os);
    struct open_file *file = file_of(os, fd);
    if (!file->writable)
        return -EBADF;
    struct contents *contents = &file->inode->contents;
    int64_t old_size = contents->size;
    int64_t end = position;
    for (size_t i = 0; i < count; i++)
        end += (int64_t)parts[i].iov_len;

    int err = disk_begin(disk, DISK_WRITE, file->path);
    if (err)
        end = sim_between(disk->host->sim, position, end);
    int64_t largest_size = old_size + max_i64(disk->capacity_bytes - disk->used_bytes, 0);
    if (end > largest_size) {
        end = largest_size;
        err = -ENOSPC;
    }
    for (size_t i = 0; i < count && position < end; i++) {
        size_t len = min_size(parts[i].iov_len, (size_t)(end - position));
        contents_write(contents, parts[i].iov_base, len, position);
        position += (int64_t)len;
    }
    touch(os, file->inode, old_size);
    return finish(os, err);
}

int file_truncate(struct os *os, int fd, int64_t size)
{
    if (is_down(os))
        return -EIO;
    struct open_file *file = file_of(os, fd);
    return file->writable && size >= 0 ? resize(os, file->path, file->inode, size) : -EINVAL;
}

int64_t file_size(struct os *os, int fd)
{
    return is_down(os) ? -EIO : file_of(os, fd)->inode->contents.size;
}

int file_sync(struct os *os, int fd)
{
    if (is_down(os))
        return -EIO;
    struct disk *disk = disk_of(os);
    struct open_file *file = file_of(os, fd);
    int err = disk_begin(disk, DISK_SYNC, file->path);
    if (!err) {
        contents_sync(&file->inode->contents);
    } else if (!disk->off) {
        contents_fail_sync(&file->inode->contents);
        disk->failed_syncs++;
    }
    return finish(os, err);
}

int file_start_writeback(struct os *os, int fd, UNUSED int64_t position, UNUSED int64_t len)
{
    return (int)min_i64(file_size(os, fd), 0);
}

int file_drop_cache(struct os *os, int fd)
{
    if (is_down(os))
        return -EIO;
    contents_drop_clean_pages(&file_of(os, fd)->inode->contents);
    return 0;
}

int file_stat(struct os *os, const char *path, struct file_info *info)
{
    struct place place;
    struct inode *inode;
    int err = find_existing(os, path, &place, &inode);
    if (!err)
        *info = (struct file_info){inode->contents.size, inode->modified_ms, inode->is_dir, 0};
    return err;
}

int file_set_modified(struct os *os, const char *path, int64_t modified_ms)
{
    struct place place;
    struct inode *inode;
    int err = find_existing(os, path, &place, &inode);
    if (!err)
        inode->modified_ms = modified_ms;
    return err;
}

static int move(struct os *os, const char *path, struct place from, struct place to)
{
    int err = disk_begin(disk_of(os), DISK_NAME, path);
    if (!err)
        disk_move(disk_of(os), from, to);
    return finish(os, err);
}

int file_rename(struct os *os, const char *from, const char *to)
{
    struct place source;
    struct place target;
    struct inode *moved;
    struct inode *replaced = NULL;
    int err = find_existing(os, from, &source, &moved);
    if (!err)
        err = find(os, to, &target, &replaced);
    if (err || moved == replaced)
        return err;
    if (replaced && replaced->is_dir != moved->is_dir)
        return moved->is_dir ? -ENOTDIR : -EISDIR;
    if (replaced && replaced->entries.count)
        return -ENOTEMPTY;
    return move(os, from, source, target);
}

int file_remove(struct os *os, const char *path)
{
    struct place place;
    struct inode *inode;
    int err = find_existing(os, path, &place, &inode);
    if (err)
        return err;
    return inode->is_dir ? -EISDIR : move(os, path, place, (struct place){0});
}

int dir_create(struct os *os, const char *path)
{
    struct place place;
    struct inode *inode;
    int err = find(os, path, &place, &inode);
    if (err)
        return err;
    return inode ? -EEXIST : create(os, path, place, true);
}

int dir_remove(struct os *os, const char *path)
{
    struct place place;
    struct inode *dir;
    int err = find_dir(os, path, &place, &dir);
    if (err)
        return err;
    return dir->entries.count ? -ENOTEMPTY : move(os, path, place, (struct place){0});
}

int dir_sync(struct os *os, const char *path)
{
    struct place place;
    struct inode *dir;
    int err = find_dir(os, path, &place, &dir);
    if (err)
        return err;
    err = disk_begin(disk_of(os), DISK_SYNC, path);
    if (!err)
        disk_sync_dir(disk_of(os), dir);
    return finish(os, err);
}

int dir_sync_filesystem(struct os *os, const char *path)
{
    int err = dir_sync(os, path);
    if (!err)
        disk_sync_all(disk_of(os));
    return err;
}

int dir_list(struct os *os, const char *path,
             void (*visit)(void *arg, const char *name, bool is_dir), void *arg)
{
    struct place place;
    struct inode *dir;
    int err = find_dir(os, path, &place, &dir);
    if (!err)
        err = disk_begin(disk_of(os), DISK_READ, path);
    if (err)
        return err;
    /* From anywhere, so that nobody comes to rely on the order. */
    size_t first = (uint32_t)os_random(os);
    for (size_t i = 0; i < dir->entries.count; i++) {
        struct entry entry = dir->entries.items[(first + i) % dir->entries.count];
        visit(arg, entry.name, entry.inode->is_dir);
    }
    return 0;
}

int dir_space(struct os *os, const char *path, int64_t *total_bytes, int64_t *usable_bytes)
{
    struct place place;
    struct inode *dir;
    *total_bytes = disk_of(os)->capacity_bytes;
    *usable_bytes = max_i64(*total_bytes - disk_of(os)->used_bytes, 0);
    return find_dir(os, path, &place, &dir);
}

int64_t file_descriptor_limit(struct os *os)
{
    return process_of(os)->descriptor_limit;
}
