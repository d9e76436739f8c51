/* How much memory this process may use. */
#pragma once
#include <stdint.h>

/* The least of its control groups' limits and its ulimit -d; with neither, half of the machine's
 * memory, as the page cache needs the rest. */
int64_t memory_available_bytes(void);

/* The tightest limit on the groups that the file membership names, or on any above them, in the
 * hierarchies under root. Of either version. INT64_MAX if there is none. */
int64_t memory_cgroup_limit(const char *membership, const char *root);
