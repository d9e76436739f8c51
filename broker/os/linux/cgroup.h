/* The limits that a container or a service manager has put on this process. */
#pragma once
#include <stdint.h>

/* Of either version. */
struct cgroups {
    const char *membership; /* The file that names the process's groups. */
    const char *root;       /* Of the hierarchies. */
};

#define OWN_CGROUPS ((struct cgroups){"/proc/self/cgroup", "/sys/fs/cgroup"})

/* Each is the tightest on those groups or any above them, and INT64_MAX if there is none. */
int64_t cgroup_memory_bytes(struct cgroups groups);
int64_t cgroup_cores(struct cgroups groups); /* Rounded up. */
