/* A simulated host's file system, which promises no more than os/file.h does, and its faults.
 * Paths start at one root, with or without a leading slash. */
#pragma once
#include "integration-tests/sim/world/contents.h"

#define DISK_CAPACITY_BYTES ((int64_t)1 << 40) /* Unless it is changed. */

struct entry {
    const char *name;
    size_t name_len;
    struct inode *inode;
};

struct inode {
    bool is_dir;
    VEC(struct entry) entries; /* By name. */
    struct contents contents;
    int64_t modified_ms;
    int open_count;
    bool linked;
    struct open_file *locked_by;
};

enum disk_operation {
    DISK_READ = 1,
    DISK_WRITE = 2, /* Truncation too. */
    DISK_SYNC = 4,  /* Of a file or a folder. */
    DISK_NAME = 8,  /* Creating, renaming and removing. */
    DISK_CHANGE = DISK_WRITE | DISK_SYNC | DISK_NAME,
    DISK_ANY = DISK_READ | DISK_CHANGE
};

/* A failing write leaves a random part of its bytes; a failing sync leaves clean, lost pages. */
struct disk_fault {
    unsigned operations;
    const char *path_part; /* Only paths that contain it; NULL for all. */
    int64_t skip;          /* How many such operations succeed first. */
    int64_t count;         /* How many then fail; INT64_MAX for a dead disk. */
    int err;               /* -EIO or -ENOSPC. */
};

struct disk {
    struct host *host;
    struct disk_fault fault; /* Assign to it. It counts itself down. */
    int64_t faults_injected;
    int64_t failed_syncs;
    int64_t capacity_bytes; /* Writes beyond it give -ENOSPC. */
    int64_t used_bytes;
    int64_t changes; /* How many DISK_CHANGE operations there have been. */

    /* While it is off, every operation gives -EIO and changes nothing. So a test can let the
     * program close and free all that it has, and then call disk_restart(). */
    bool off;
    os_cb *on_cut; /* Optional. Runs inside the operation at which the power goes. */
    void *on_cut_arg;
    int64_t changes_until_cut;

    struct inode *root;
    VEC(struct inode *) inodes;
    VEC(struct name_change) unsynced;
};

struct disk *disk_new(struct host *host);
void disk_free(struct disk *disk);

/* The power goes during the nth DISK_CHANGE operation from now, counted from 1; 0 disarms. */
void disk_cut_power_at(struct disk *disk, int64_t nth);
/* Loses what loss says and switches it on, with no fault armed. It need not have been off, but no
 * file may be open. */
void disk_restart(struct disk *disk, enum loss loss);
/* Replaces it with an empty one. No file may be open. */
void disk_wipe(struct disk *disk);
/* Syncs everything, as the kernel does in time. */
void disk_sync_all(struct disk *disk);
/* Makes every clean page cold. */
void disk_drop_caches(struct disk *disk);

/* NULL if absent. A test may read and damage what it finds through contents.h. */
struct inode *disk_find(const struct disk *disk, const char *path);

/* For files.c. */

/* A name in a folder, which may or may not exist. */
struct place {
    struct inode *dir;
    struct slice name;
};

int disk_locate(const struct disk *disk, const char *path, struct place *place);
struct inode *place_inode(struct place place);
struct inode *disk_create(struct disk *disk, struct place place, bool is_dir);
/* Replaces what is at to. With no to.dir, it removes from. */
void disk_move(struct disk *disk, struct place from, struct place to);
void disk_sync_dir(struct disk *disk, const struct inode *dir);
/* Gives a file's space back if it has neither a name nor a descriptor. */
void disk_release(struct disk *disk, const struct inode *inode);
/* 0, or the error with which this operation is to fail. */
int disk_begin(struct disk *disk, enum disk_operation operation, const char *path);
