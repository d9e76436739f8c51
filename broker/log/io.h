/* The file operations of one job. The first failure sticks and turns the rest into no-ops, so a
 * job reads as its sequence of steps and is checked once. Syncs are collected and made together.
 * One thread at a time. */
#pragma once
#include "os/file.h"
#include "wire/base/arena.h"
#include "wire/base/buf.h"

struct remark {
    enum note_level level;
    const char *text;
};

struct io {
    struct os *os;
    int err;
    const char *failure; /* Like "cannot write PATH: REASON". */
    const char *failed_path;
    struct arena arena;
    VEC(struct remark) remarks;
    VEC(const char *) unsynced_files;
    VEC(const char *) unsynced_folders;
    VEC(const char *) replacements;
};

/* Whether waiting may cure err. Any other failure condemns the directory. */
bool io_error_is_transient(int err);

/* Records a negative result. Returns whether all is still well. */
bool io_check(struct io *io, int64_t result, const char *verb, const char *path);

/* For steps that cannot be tried again: whatever went wrong is not transient. */
void io_make_failure_final(struct io *io);

/* Lasts until io_free(), as must every path given to the functions that sync. */
#define io_path(io, ...) (arena_printf(&(io)->arena, __VA_ARGS__).data)

/* For the broker's notes, which a worker may not write. */
#define io_remark(io, level, ...) \
    VEC_PUSH(&(io)->remarks, (struct remark){level, io_path(io, __VA_ARGS__)})
/* State thread only. */
void io_note_remarks(struct io *io);

/* Negative on failure, which the functions that take a descriptor accept. */
int io_open(struct io *io, const char *path, unsigned flags);
void io_close(struct io *io, int fd, const char *path);
void io_write(struct io *io, int fd, const char *path, struct slice bytes, int64_t position);
/* Returns how many bytes there were. */
size_t io_read(struct io *io, int fd, const char *path, void *into, size_t len, int64_t position);

/* These three return false for a missing file, which is no failure. */
bool io_stat(struct io *io, const char *path, struct file_info *info);
bool io_read_file(struct io *io, const char *path, struct buf *contents);
bool io_remove(struct io *io, const char *path);

/* Creates the file if need be. It then ends with bytes. */
void io_write_file(struct io *io, const char *path, struct slice bytes, int64_t position);
void io_rename(struct io *io, const char *from, const char *to);
/* Copies up to len bytes, creating the target if need be. Returns how many there were. */
int64_t io_copy(struct io *io, const char *from, int64_t from_position, const char *to,
                int64_t to_position, int64_t len);

struct listed {
    const char *name;
    bool is_dir;
};

struct listing {
    VEC(struct listed) names; /* Sorted. The caller frees the vector. */
};

struct listing io_list(struct io *io, const char *folder);

void io_sync_folder_now(struct io *io, const char *folder);

/* These three take effect at io_commit(). */
void io_sync_file(struct io *io, const char *path);
void io_sync_folder(struct io *io, const char *folder);
/* A crash leaves the old file or the new one; the new one only if the commit's syncs were made. */
void io_replace(struct io *io, const char *folder, const char *name, struct slice contents);
void io_commit(struct io *io);

/* Leaves it usable, without its failure. */
void io_free(struct io *io);
