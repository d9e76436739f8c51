#include "os/linux/cgroup.h"

#include <stdio.h>

#include "wire/base/alloc.h"
#include "wire/base/slice.h"

struct controller {
    const char *name;
    int64_t (*read_limit)(const char *folder, bool is_version_1);
};

/* One of the words of a file's first line. INT64_MAX for "max", for -1, and for no such file. */
static int64_t read_number(const char *folder, const char *name, int word_index)
{
    char *path = xprintf("%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return INT64_MAX;
    char text[64];
    struct slice rest = slice_from(fgets(text, sizeof text, file)), word = SLICE_NULL;
    (void)fclose(file); /* Nothing was written. */
    for (int i = 0; i <= word_index; i++)
        if (!slice_split(&rest, ' ', &word))
            return INT64_MAX;
    int64_t number;
    return slice_to_i64(slice_trim(word), &number) && number > 0 ? number : INT64_MAX;
}

static int64_t read_memory(const char *folder, bool is_version_1)
{
    return read_number(folder, is_version_1 ? "memory.limit_in_bytes" : "memory.max", 0);
}

static int64_t read_cores(const char *folder, bool is_version_1)
{
    int64_t quota_us = read_number(folder, is_version_1 ? "cpu.cfs_quota_us" : "cpu.max", 0);
    int64_t period_us = is_version_1 ? read_number(folder, "cpu.cfs_period_us", 0)
                                     : read_number(folder, "cpu.max", 1);
    return quota_us == INT64_MAX || period_us == INT64_MAX ? INT64_MAX
                                                           : (quota_us - 1) / period_us + 1;
}

static bool names(char *controllers, const char *wanted)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, wanted) == 0)
            return true;
    return false;
}

/* A line reads NUMBER:CONTROLLERS:PATH, with no controllers in version 2. */
static int64_t limit_of_line(char *line, const char *root, struct controller controller)
{
    (void)strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    char *group = strsep(&line, "\n");
    bool is_version_1 = group && *controllers;
    if (!group || (is_version_1 && !names(controllers, controller.name)))
        return INT64_MAX;

    /* A container may see its own group at the top, under a path that is the host's. */
    int64_t tightest = INT64_MAX;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
        *end = '\0';
        char *folder = xprintf("%s/%s%s", root, is_version_1 ? controller.name : "", group);
        tightest = min_i64(tightest, controller.read_limit(folder, is_version_1));
        free(folder);
    }
    return tightest;
}

static int64_t tightest_limit(struct cgroups groups, struct controller controller)
{
    FILE *file = fopen(groups.membership, "re");
    if (!file)
        return INT64_MAX;
    int64_t limit = INT64_MAX;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, file) > 0;)
        limit = min_i64(limit, limit_of_line(line, groups.root, controller));
    free(line);
    (void)fclose(file);
    return limit;
}

int64_t cgroup_memory_bytes(struct cgroups groups)
{
    return tightest_limit(groups, (struct controller){"memory", read_memory});
}

int64_t cgroup_cores(struct cgroups groups)
{
    return tightest_limit(groups, (struct controller){"cpu", read_cores});
}
