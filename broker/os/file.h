/* Files and directories. Any thread; all but opening, closing, file_write() and file_read_cached()
 * belong on a worker once clients are being served. Failures are negative errnos. Nothing is
 * durable until file_sync() of the file, and a new, renamed or removed name until dir_sync() of its
 * folder. */
#pragma once
#include <sys/types.h>
#include <sys/uio.h>

#include "os/os.h"

enum {
    FILE_READ_ONLY = 0,
    FILE_WRITE = 1,
    FILE_CREATE = 2,
    FILE_TRUNCATE = 4,
    FILE_PRIVATE = 8, /* Created with mode 0600. */
};

struct file_info {
    int64_t size;
    int64_t modified_ms;
    bool is_dir;
    uint64_t device; /* The same for all on one file system. */
};

/* Returns a descriptor. */
int file_open(struct os *os, const char *path, unsigned flags);
int file_close(struct os *os, int fd);
/* A whole-file fcntl write lock until file_close(); -EAGAIN if another process holds it. */
int file_lock(struct os *os, int fd);

/* Short only at the file's end. */
ssize_t file_read(struct os *os, int fd, void *into, size_t len, int64_t position);
/* As file_read(), but -EAGAIN if any part would have to come from the disk. */
ssize_t file_read_cached(struct os *os, int fd, void *into, size_t len, int64_t position);
/* Writes all of any number of parts, which it may modify. A failure can leave some written. */
int file_write(struct os *os, int fd, struct iovec *parts, size_t count, int64_t position);
int file_truncate(struct os *os, int fd, int64_t size);
int64_t file_size(struct os *os, int fd);

/* Never retry a failed sync: the kernel has marked the lost pages clean. */
int file_sync(struct os *os, int fd);
/* Starts writing a range out. Promises nothing. */
int file_start_writeback(struct os *os, int fd, int64_t position, int64_t len);
/* Drops the file's clean pages, so that the next read shows what the disk really holds. */
int file_drop_cache(struct os *os, int fd);

int file_stat(struct os *os, const char *path, struct file_info *info);
int file_set_modified(struct os *os, const char *path, int64_t modified_ms);
int file_rename(struct os *os, const char *from, const char *to);
int file_remove(struct os *os, const char *path);

/* One level; -EEXIST if it is there. */
int dir_create(struct os *os, const char *path);
int dir_remove(struct os *os, const char *path);
int dir_sync(struct os *os, const char *path);
/* Makes every file and name on path's file system durable: cheaper than hundreds of syncs. */
int dir_sync_filesystem(struct os *os, const char *path);
/* Calls visit for each name but . and .., in no set order. visit must not change the folder. */
int dir_list(struct os *os, const char *path,
             void (*visit)(void *arg, const char *name, bool is_dir), void *arg);
int dir_space(struct os *os, const char *path, int64_t *total_bytes, int64_t *usable_bytes);

/* How many descriptors the process may hold. */
int64_t file_descriptor_limit(struct os *os);
