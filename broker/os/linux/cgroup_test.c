#include "os/linux/cgroup.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "wire/base/unit_testing.h"

static const struct cgroups here = {"membership", "."};
static char folder[32];

static void put(const char *path, const char *text)
{
    char *copy = strdup(path);
    for (char *slash = copy; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        (void)mkdir(copy, 0700);
    }
    free(copy);
    FILE *file = fopen(path, "we");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void enter(const char *membership)
{
    strcpy(folder, "/tmp/cgroup-test-XXXXXX");
    ck_assert(mkdtemp(folder) && chdir(folder) == 0);
    put(here.membership, membership);
}

static int remove_one(const char *path, UNUSED const struct stat *status, UNUSED int kind,
                      UNUSED struct FTW *walk)
{
    return remove(path);
}

static void leave(void)
{
    ck_assert_int_eq(nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
}

UNIT_TEST(the_tightest_limit_on_the_way_up_counts)
{
    enter("0::/pod/broker\n");
    put("pod/broker/cpu.max", "max 100000\n");
    put("pod/broker/memory.max", "max\n");
    ck_assert_int_eq(cgroup_cores(here), INT64_MAX);
    ck_assert_int_eq(cgroup_memory_bytes(here), INT64_MAX);

    put("cpu.max", "800000 100000\n");
    put("pod/cpu.max", "125000 50000\n");
    put("pod/memory.max", "536870912\n");
    ck_assert_int_eq(cgroup_cores(here), 3);
    ck_assert_int_eq(cgroup_memory_bytes(here), 536870912);
    leave();
}

UNIT_TEST(version_1_is_found_where_a_container_sees_it)
{
    enter("5:cpuset:/other\n4:cpu,cpuacct:/docker/1f\n3:memory:/docker/1f\n");
    put("cpu/other/cpu.cfs_quota_us", "1\n");
    put("cpu/other/cpu.cfs_period_us", "100000\n");
    put("cpu/cpu.cfs_quota_us", "-1\n");
    put("cpu/cpu.cfs_period_us", "100000\n");
    ck_assert_int_eq(cgroup_cores(here), INT64_MAX);

    put("cpu/cpu.cfs_quota_us", "400000\n");
    put("memory/memory.limit_in_bytes", "1000000\n");
    ck_assert_int_eq(cgroup_cores(here), 4);
    ck_assert_int_eq(cgroup_memory_bytes(here), 1000000);
    leave();
}
