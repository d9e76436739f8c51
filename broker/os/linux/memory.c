#include "os/linux/memory.h"

#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "wire/base/alloc.h"
#include "wire/base/slice.h"

/* INT64_MAX for "max", and for a file that is not there. */
static int64_t read_limit(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return INT64_MAX;
    char text[32];
    int64_t limit;
    if (!fgets(text, sizeof text, file) || !slice_to_i64(slice_trim(slice_from(text)), &limit) ||
        limit <= 0)
        limit = INT64_MAX;
    (void)fclose(file); /* Nothing was written. */
    return limit;
}

/* A container may see its own group at the top, under a path that is the host's. */
static int64_t tightest_from(const char *root, char *group, const char *hierarchy, const char *name)
{
    int64_t tightest = INT64_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char *path = xprintf("%s%s%s/%s", root, hierarchy, group, name);
        tightest = min_i64(tightest, read_limit(path));
        free(path);
    }
    return tightest;
}

static bool names_memory(char *controllers)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "memory") == 0)
            return true;
    return false;
}

/* A line reads NUMBER:CONTROLLERS:PATH, with no controllers in version 2. */
static int64_t limit_of_line(char *line, const char *root)
{
    (void)strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    char *group = strsep(&line, "\n");
    if (!group)
        return INT64_MAX;
    if (!*controllers)
        return tightest_from(root, group, "", "memory.max");
    return names_memory(controllers)
               ? tightest_from(root, group, "/memory", "memory.limit_in_bytes")
               : INT64_MAX;
}

int64_t memory_cgroup_limit(const char *membership, const char *root)
{
    FILE *file = fopen(membership, "re");
    if (!file)
        return INT64_MAX;
    int64_t limit = INT64_MAX;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, file) > 0;)
        limit = min_i64(limit, limit_of_line(line, root));
    free(line);
    (void)fclose(file);
    return limit;
}

int64_t memory_available_bytes(void)
{
    int64_t limit = memory_cgroup_limit("/proc/self/cgroup", "/sys/fs/cgroup");
    struct rlimit data;
    INVARIANT(getrlimit(RLIMIT_DATA, &data) == 0);
    if (data.rlim_cur < (rlim_t)limit)
        limit = (int64_t)data.rlim_cur;

    int64_t machine = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return limit < machine ? limit : machine / 2;
}
