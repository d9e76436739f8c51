/* Holds one kind of clients' state within its share of memory. State thread only.
 *
 * Only growth is reported to it. What has really stayed is counted when the sum reaches a limit,
 * and now and then, so the state's own code keeps no books. */
#pragma once
#include "os/os.h"

struct allotment {
    struct os *os;
    size_t limit_bytes;
    size_t (*count)(const void *arg);
    const void *arg;

    size_t counted_bytes;
    size_t admitted_bytes; /* Since then. */
    int64_t counted_ms;    /* 0 before the first count. */
};

/* The last quarter is kept for those who are here already, and modest. */
enum standing {
    STANDING_NEWCOMER = 3,
    STANDING_ESTABLISHED = 4,
};

/* Counts the bytes, if they fit. */
bool allotment_admit(struct allotment *allotment, size_t bytes, enum standing standing);

size_t allotment_used_bytes(struct allotment *allotment);
