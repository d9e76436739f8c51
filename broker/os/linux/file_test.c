#include "os/file.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/linux/loop.h"
#include "wire/base/unit_testing.h"

/* An empty working directory. */
struct scratch {
    struct os *os;
    char path[32];
};

static struct scratch enter_scratch(void)
{
    struct problem problem;
    struct scratch scratch = {loop_new(&problem), "/tmp/odradek-file-XXXXXX"};
    ck_assert(scratch.os && mkdtemp(scratch.path) && chdir(scratch.path) == 0);
    return scratch;
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int kind,
                        UNUSED struct FTW *place)
{
    return remove(path);
}

static void leave_scratch(struct scratch scratch)
{
    ck_assert_int_eq(nftw(scratch.path, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
    loop_free(scratch.os);
}

UNIT_TEST(a_write_takes_more_parts_than_one_system_call_does)
{
    enum {
        PARTS = 3 * IOV_MAX
    };
    struct scratch scratch = enter_scratch();
    char written[PARTS], read_back[PARTS + 10];
    struct iovec parts[2 * PARTS] = {0}; /* Every second one is empty. */
    for (size_t i = 0; i < PARTS; i++) {
        written[i] = (char)(i % 251);
        parts[2 * i] = (struct iovec){&written[i], 1};
    }
    int fd = file_open(scratch.os, "file", FILE_WRITE | FILE_CREATE);
    ck_assert_int_eq(file_write(scratch.os, fd, parts, COUNT_OF(parts), 5), 0);
    ck_assert_int_eq(file_size(scratch.os, fd), 5 + PARTS);
    ck_assert_int_eq(file_read(scratch.os, fd, read_back, sizeof read_back, 5), PARTS);
    ck_assert_mem_eq(read_back, written, PARTS);
    ck_assert_int_eq(file_read_cached(scratch.os, fd, read_back, 10, 5), 10);
    ck_assert_int_eq(file_close(scratch.os, fd), 0);
    leave_scratch(scratch);
}

UNIT_TEST(a_write_that_only_partly_fits_is_an_error_and_no_signal)
{
    struct scratch scratch = enter_scratch();
    int fd = file_open(scratch.os, "file", FILE_WRITE | FILE_CREATE);
    struct rlimit before;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &before), 0);
    /* Check writes to a file as well, so the limit must be gone before it is called. */
    INVARIANT(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, before.rlim_max}) == 0);
    int err = file_write(scratch.os, fd, &(struct iovec){"0123456789", 10}, 1, 0);
    INVARIANT(setrlimit(RLIMIT_FSIZE, &before) == 0);
    ck_assert_int_eq(err, -EFBIG);
    ck_assert_int_eq(file_size(scratch.os, fd), 4);
    leave_scratch(scratch);
}

UNIT_TEST(a_lock_lasts_until_its_own_descriptor_is_closed)
{
    struct scratch scratch = enter_scratch();
    struct os *os = scratch.os;
    int holder = file_open(os, "lock", FILE_WRITE | FILE_CREATE);
    ck_assert_int_eq(file_lock(os, holder), 0);
    ck_assert_int_eq(file_close(os, file_open(os, "lock", FILE_READ_ONLY)), 0);

    int rival = file_open(os, "lock", FILE_WRITE);
    ck_assert_int_eq(file_lock(os, rival), -EAGAIN);
    ck_assert_int_eq(file_close(os, holder), 0);
    ck_assert_int_eq(file_lock(os, rival), 0);
    leave_scratch(scratch);
}

UNIT_TEST(a_private_file_is_for_its_owner_alone)
{
    struct scratch scratch = enter_scratch();
    umask(0);
    ck_assert_int_ge(file_open(scratch.os, "secret", FILE_WRITE | FILE_CREATE | FILE_PRIVATE), 0);
    struct stat status;
    ck_assert_int_eq(stat("secret", &status), 0);
    ck_assert_uint_eq(status.st_mode & 0777, 0600);
    leave_scratch(scratch);
}

static void count_by_kind(void *arg, UNUSED const char *name, bool is_dir)
{
    ((int *)arg)[is_dir]++;
}

UNIT_TEST(a_listing_counts_a_link_to_a_folder_as_a_folder)
{
    struct scratch scratch = enter_scratch();
    ck_assert_int_eq(dir_create(scratch.os, "folder"), 0);
    ck_assert_int_eq(dir_create(scratch.os, "folder"), -EEXIST);
    ck_assert_int_eq(symlink("folder", "link"), 0);
    ck_assert_int_eq(symlink("nowhere", "dangling"), 0);
    int counts[2] = {0};
    ck_assert_int_eq(dir_list(scratch.os, ".", count_by_kind, counts), 0);
    ck_assert(counts[false] == 1 && counts[true] == 2);
    ck_assert_int_eq(dir_list(scratch.os, "missing", count_by_kind, counts), -ENOENT);
    leave_scratch(scratch);
}

UNIT_TEST(a_modification_time_is_kept_to_the_millisecond)
{
    struct scratch scratch = enter_scratch();
    ck_assert_int_ge(file_open(scratch.os, "file", FILE_WRITE | FILE_CREATE), 0);
    ck_assert_int_eq(file_set_modified(scratch.os, "file", 1700000000123), 0);
    struct file_info info;
    ck_assert_int_eq(file_stat(scratch.os, "file", &info), 0);
    ck_assert_int_eq(info.modified_ms, 1700000000123);
    leave_scratch(scratch);
}
