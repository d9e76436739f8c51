#include "integration-tests/sim/world/disk.h"

#include <errno.h>

#include "integration-tests/sim/world/process.h"
#include "os/file.h"
#include "os/socket.h"
#include "wire/base/unit_testing.h"

struct bench {
    struct sim *sim;
    struct disk *disk;
    struct os *os;
};

static struct bench bench_new(uint64_t seed)
{
    struct sim *sim = sim_new(seed);
    struct host *host = sim_add_host(sim, "host");
    return (struct bench){sim, host->disk, &process_start(host)->os};
}

static int put(struct os *os, int fd, const char *text, int64_t position)
{
    struct iovec part = {(void *)text, strlen(text)};
    return file_write(os, fd, &part, 1, position);
}

static int create(struct os *os, const char *path, const char *text)
{
    int fd = file_open(os, path, FILE_WRITE | FILE_CREATE);
    ck_assert_int_ge(fd, 0);
    ck_assert_int_eq(put(os, fd, text, 0), 0);
    return fd;
}

static int create_durably(struct os *os, const char *path, const char *text)
{
    int fd = create(os, path, text);
    ck_assert_int_eq(file_sync(os, fd), 0);
    ck_assert_int_eq(dir_sync(os, "/"), 0);
    return fd;
}

static bool holds(const struct disk *disk, const char *path, struct slice expected)
{
    const struct inode *inode = disk_find(disk, path);
    char bytes[64];
    if (!inode || inode->contents.size != (int64_t)expected.len)
        return false;
    contents_peek(&inode->contents, bytes, expected.len, 0);
    return slice_equal((struct slice){bytes, expected.len}, expected);
}

UNIT_TEST(a_power_cut_keeps_only_what_was_synced)
{
    struct bench b = bench_new(1);
    int fd = create_durably(b.os, "/kept", "synced");
    ck_assert_int_eq(put(b.os, fd, " and not", 6), 0);
    file_close(b.os, fd);
    fd = create(b.os, "/unnamed", "synced, but not its folder");
    ck_assert_int_eq(file_sync(b.os, fd), 0);
    file_close(b.os, fd);

    disk_restart(b.disk, LOSE_NOTHING);
    ck_assert(holds(b.disk, "/kept", SLICE("synced and not")));
    disk_restart(b.disk, LOSE_EVERYTHING);
    ck_assert(holds(b.disk, "/kept", SLICE("synced")));
    ck_assert_ptr_null(disk_find(b.disk, "/unnamed"));
    sim_free(b.sim);
}

UNIT_TEST(an_unsynced_rename_happens_wholly_or_not_at_all)
{
    int renamed = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        struct bench b = bench_new(seed);
        file_close(b.os, create_durably(b.os, "/file", "old"));
        int fd = create(b.os, "/file.tmp", "new");
        ck_assert_int_eq(file_sync(b.os, fd), 0);
        file_close(b.os, fd);
        ck_assert_int_eq(file_rename(b.os, "/file.tmp", "/file"), 0);

        disk_restart(b.disk, LOSE_AT_RANDOM);
        if (holds(b.disk, "/file", SLICE("new")) && !disk_find(b.disk, "/file.tmp"))
            renamed++;
        else
            ck_assert(holds(b.disk, "/file", SLICE("old")));
        sim_free(b.sim);
    }
    ck_assert(renamed > 0 && renamed < 100);
}

UNIT_TEST(the_power_goes_at_the_chosen_change)
{
    struct bench b = bench_new(1);
    int fd = create_durably(b.os, "/file", "a");
    disk_cut_power_at(b.disk, 2);
    ck_assert_int_eq(put(b.os, fd, "b", 1), 0);
    ck_assert_int_eq(file_sync(b.os, fd), -EIO);
    ck_assert(b.disk->off);
    ck_assert_int_eq(file_remove(b.os, "/file"), -EIO);
    file_close(b.os, fd);
    disk_restart(b.disk, LOSE_EVERYTHING);
    ck_assert(holds(b.disk, "/file", SLICE("a")));
    sim_free(b.sim);
}

UNIT_TEST(a_failed_sync_leaves_pages_that_only_look_written)
{
    struct bench b = bench_new(1);
    int fd = create(b.os, "/file", "lost");
    b.disk->fault = (struct disk_fault){.operations = DISK_SYNC, .count = 1, .err = -EIO};
    ck_assert_int_eq(file_sync(b.os, fd), -EIO);
    ck_assert_int_eq(file_sync(b.os, fd), 0);
    ck_assert(holds(b.disk, "/file", SLICE("lost")));
    ck_assert_int_eq(file_drop_cache(b.os, fd), 0);
    ck_assert(holds(b.disk, "/file", SLICE("\0\0\0\0")));
    sim_free(b.sim);
}

UNIT_TEST(a_cold_page_must_be_warmed)
{
    struct bench b = bench_new(1);
    int fd = create_durably(b.os, "/file", "cold");
    char bytes[4];
    disk_drop_caches(b.disk);
    ck_assert_int_eq(file_read_cached(b.os, fd, bytes, 4, 0), -EAGAIN);
    ck_assert_int_eq(file_read(b.os, fd, bytes, 4, 0), 4);
    ck_assert_int_eq(file_read_cached(b.os, fd, bytes, 4, 0), 4);
    sim_free(b.sim);
}

UNIT_TEST(a_full_disk_takes_what_fits_until_a_file_is_removed)
{
    struct bench b = bench_new(1);
    b.disk->capacity_bytes = 6;
    file_close(b.os, create(b.os, "/old", "123"));
    int fd = create(b.os, "/new", "a");
    ck_assert_int_eq(put(b.os, fd, "bcde", 1), -ENOSPC);
    ck_assert(holds(b.disk, "/new", SLICE("abc")));
    ck_assert_int_eq(file_remove(b.os, "/old"), 0);
    ck_assert_int_eq(put(b.os, fd, "de", 3), 0);
    sim_free(b.sim);
}

UNIT_TEST(a_sent_range_shows_what_is_written_over_it_later)
{
    struct bench b = bench_new(1);
    int fd = create(b.os, "/file", "kept old");
    struct socket *listener;
    struct socket *receiver;
    ck_assert_int_eq(socket_listen(b.os, "", 1, NULL, &listener), 0);
    struct socket *sender = socket_connect(b.os, "host", 1);
    sim_run_for(b.sim, 10);
    ck_assert_int_eq(socket_accept(listener, &receiver), 0);

    ck_assert_int_eq(socket_send_file(sender, fd, 0, 8), 8);
    ck_assert_int_eq(file_truncate(b.os, fd, 5), 0);
    ck_assert_int_eq(put(b.os, fd, "new", 5), 0);
    sim_run_for(b.sim, 10);
    char bytes[8];
    ck_assert_int_eq(socket_receive(receiver, bytes, 8), 8);
    ck_assert_mem_eq(bytes, "kept new", 8);
    sim_free(b.sim);
}
