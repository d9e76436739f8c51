/* Spaces the steps of background work so that it keeps to a rate. All zeroes is a fresh one. */
#pragma once
#include "wire/base/util.h"

struct pace {
    double paid_until_ms;
    int64_t resumed_ms;
};

/* How long to wait after a step that moved bytes. Time spent idle earns no credit. */
static inline int64_t pace_delay_ms(struct pace *pace, int64_t now_ms, int64_t bytes,
                                    double bytes_per_second)
{
    double began_ms = (double)(pace->resumed_ms ? pace->resumed_ms : now_ms);
    if (pace->paid_until_ms < began_ms)
        pace->paid_until_ms = began_ms;
    pace->paid_until_ms += (double)bytes * 1000 / (bytes_per_second > 1 ? bytes_per_second : 1);
    pace->resumed_ms = max_i64((int64_t)pace->paid_until_ms, now_ms);
    return pace->resumed_ms - now_ms;
}
