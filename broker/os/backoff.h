/* Pauses between retries: short at first, as most faults pass in milliseconds. */
#pragma once
#include "wire/base/util.h"

enum {
    BACKOFF_FIRST_MS = 5
};

/* All zeroes is a fresh one. */
struct backoff {
    int64_t last_ms;
};

static inline int64_t backoff_next_ms(struct backoff *backoff, int64_t longest_ms)
{
    int64_t doubled_ms = add_saturating(backoff->last_ms, backoff->last_ms);
    backoff->last_ms = min_i64(max_i64(doubled_ms, BACKOFF_FIRST_MS), max_i64(longest_ms, 1));
    return backoff->last_ms;
}

static inline void backoff_reset(struct backoff *backoff)
{
    backoff->last_ms = 0;
}
