/* How long something took, counted in fixed buckets. All zeroes is an empty one. */
#pragma once
#include "os/os.h"

enum {
    HISTOGRAM_BOUNDS = 16
};

extern const int64_t histogram_bounds_us[HISTOGRAM_BOUNDS];

struct histogram {
    uint64_t counts[HISTOGRAM_BOUNDS + 1]; /* Up to each bound and above the one before. */
    uint64_t count;
    int64_t sum_us;
};

/* Monotonic, and unlike now_ms read afresh. Supplied by the world, and only for measuring. */
int64_t os_now_us(struct os *os);

void histogram_add(struct histogram *histogram, int64_t duration_us);
