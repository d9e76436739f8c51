/* How much of the machine this process may use. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* The least of its control groups' limits and its ulimit -d; with neither, half of the machine's
 * memory, as the page cache needs the rest. */
int64_t memory_available_bytes(void);

/* Those that it may run on, or fewer if its control groups give it less time. */
size_t cores_available(void);
