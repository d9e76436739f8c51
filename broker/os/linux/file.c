#include "os/file.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "os/linux/world.h"

int file_open(UNUSED struct os *os, const char *path, unsigned flags)
{
    int how = O_CLOEXEC | (flags & FILE_WRITE ? O_RDWR : O_RDONLY) |
              (flags & FILE_CREATE ? O_CREAT : 0) | (flags & FILE_TRUNCATE ? O_TRUNC : 0);
    return or_errno((int)TEMP_FAILURE_RETRY(open(path, how, flags & FILE_PRIVATE ? 0600 : 0666)));
}

int file_close(UNUSED struct os *os, int fd)
{
    return or_errno(close(fd));
}

/* A lock of this kind also excludes Java's, and outlasts the closing of other descriptors. */
int file_lock(UNUSED struct os *os, int fd)
{
    int err = or_errno(fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}));
    return err == -EACCES ? -EAGAIN : err;
}

static ssize_t read_fully(int fd, char *into, size_t len, int64_t position, int flags)
{
    size_t done = 0;
    while (done < len) {
        struct iovec rest = {into + done, len - done};
        ssize_t count = TEMP_FAILURE_RETRY(preadv2(fd, &rest, 1, position + (int64_t)done, flags));
        if (count < 0)
            return -errno;
        if (count == 0)
            break;
        done += (size_t)count;
    }
    return (ssize_t)done;
}

ssize_t file_read(UNUSED struct os *os, int fd, void *into, size_t len, int64_t position)
{
    return read_fully(fd, into, len, position, 0);
}

ssize_t file_read_cached(struct os *os, int fd, void *into, size_t len, int64_t position)
{
    ssize_t count = read_fully(fd, into, len, position, RWF_NOWAIT);
    /* Some file systems, such as tmpfs, cannot tell. */
    return count == -EOPNOTSUPP ? file_read(os, fd, into, len, position) : count;
}

int file_write(UNUSED struct os *os, int fd, struct iovec *parts, size_t count, int64_t position)
{
    size_t written = 0;
    for (;;) {
        for (; count && parts->iov_len <= written; parts++, count--)
            written -= parts->iov_len;
        if (!count)
            return 0;
        parts->iov_base = (char *)parts->iov_base + written;
        parts->iov_len -= written;

        ssize_t result =
            TEMP_FAILURE_RETRY(pwritev(fd, parts, (int)min_size(count, IOV_MAX), position));
        if (result <= 0)
            return result < 0 ? -errno : -EIO;
        written = (size_t)result;
        position += result;
    }
}

int file_truncate(UNUSED struct os *os, int fd, int64_t size)
{
    return or_errno((int)TEMP_FAILURE_RETRY(ftruncate(fd, size)));
}

int64_t file_size(UNUSED struct os *os, int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? status.st_size : -errno;
}

int file_sync(UNUSED struct os *os, int fd)
{
    return or_errno(fdatasync(fd));
}

int file_start_writeback(UNUSED struct os *os, int fd, int64_t position, int64_t len)
{
    return or_errno(sync_file_range(fd, position, len, SYNC_FILE_RANGE_WRITE));
}

int file_drop_cache(UNUSED struct os *os, int fd)
{
    return -posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
}

int file_stat(UNUSED struct os *os, const char *path, struct file_info *info)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return -errno;
    *info = (struct file_info){
        .size = status.st_size,
        .modified_ms = (int64_t)status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000,
        .is_dir = S_ISDIR(status.st_mode),
        .device = status.st_dev,
    };
    return 0;
}

int file_set_modified(UNUSED struct os *os, const char *path, int64_t modified_ms)
{
    struct timespec times[] = {{.tv_nsec = UTIME_OMIT},
                               {modified_ms / 1000, modified_ms % 1000 * 1000000}};
    return or_errno(utimensat(AT_FDCWD, path, times, 0));
}

int file_rename(UNUSED struct os *os, const char *from, const char *to)
{
    return or_errno(rename(from, to));
}

int file_remove(UNUSED struct os *os, const char *path)
{
    return or_errno(unlink(path));
}

int dir_create(UNUSED struct os *os, const char *path)
{
    return or_errno(mkdir(path, 0777));
}

int dir_remove(UNUSED struct os *os, const char *path)
{
    return or_errno(rmdir(path));
}

static int sync_directory(const char *path, int (*how)(int fd))
{
    int fd = or_errno(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (fd < 0)
        return fd;
    int err = or_errno(how(fd));
    close(fd);
    return err;
}

int dir_sync(UNUSED struct os *os, const char *path)
{
    return sync_directory(path, fsync);
}

int dir_sync_filesystem(UNUSED struct os *os, const char *path)
{
    return sync_directory(path, syncfs);
}

/* Follows links: operators move partitions to other disks that way. */
static bool is_directory(DIR *dir, const struct dirent *entry)
{
    if (entry->d_type != DT_UNKNOWN && entry->d_type != DT_LNK)
        return entry->d_type == DT_DIR;
    struct stat status;
    return fstatat(dirfd(dir), entry->d_name, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

int dir_list(UNUSED struct os *os, const char *path,
             void (*visit)(void *arg, const char *name, bool is_dir), void *arg)
{
    DIR *dir = opendir(path);
    if (!dir)
        return -errno;
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(dir);
        if (!entry)
            break;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            visit(arg, entry->d_name, is_directory(dir, entry));
    }
    int err = -errno;
    closedir(dir);
    return err;
}

int dir_space(UNUSED struct os *os, const char *path, int64_t *total_bytes, int64_t *usable_bytes)
{
    struct statvfs status;
    if (statvfs(path, &status) != 0)
        return -errno;
    *total_bytes = (int64_t)(status.f_blocks * status.f_frsize);
    *usable_bytes = (int64_t)(status.f_bavail * status.f_frsize);
    return 0;
}

int64_t file_descriptor_limit(UNUSED struct os *os)
{
    struct rlimit limit;
    INVARIANT(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    return limit.rlim_cur > INT_MAX ? INT_MAX : (int64_t)limit.rlim_cur;
}
