#include "os/linux/resources.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/linux/cgroup.h"
#include "wire/base/util.h"

int64_t memory_available_bytes(void)
{
    int64_t limit = cgroup_memory_bytes(OWN_CGROUPS);
    struct rlimit data;
    INVARIANT(getrlimit(RLIMIT_DATA, &data) == 0);
    if (data.rlim_cur < (rlim_t)limit)
        limit = (int64_t)data.rlim_cur;

    int64_t machine = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return limit < machine ? limit : machine / 2;
}

size_t cores_available(void)
{
    cpu_set_t cores;
    /* It fails only where the machine has more of them than the set can hold. */
    int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
    return (size_t)min_i64(count, cgroup_cores(OWN_CGROUPS));
}
