#include "os/allotment.h"

enum {
    FRESH_MS = 1000,
    /* Loading and replication add state unasked. */
    STALE_MS = 30 * 1000,
    /* So much growth pays for a count, however recent the last one. */
    GROWTH_PARTS = 16,
};

static bool is_older_than(const struct allotment *allotment, int64_t age_ms)
{
    return !allotment->counted_ms || allotment->os->now_ms - allotment->counted_ms >= age_ms;
}

static void recount(struct allotment *allotment)
{
    allotment->counted_bytes = allotment->count(allotment->arg);
    allotment->admitted_bytes = 0;
    allotment->counted_ms = allotment->os->now_ms;
}

static bool fits(const struct allotment *allotment, size_t bytes, enum standing standing)
{
    return allotment->counted_bytes + allotment->admitted_bytes + bytes <=
           allotment->limit_bytes / STANDING_ESTABLISHED * standing;
}

bool allotment_admit(struct allotment *allotment, size_t bytes, enum standing standing)
{
    bool may_be_off = is_older_than(allotment, FRESH_MS) ||
                      allotment->admitted_bytes > allotment->limit_bytes / GROWTH_PARTS;
    if (is_older_than(allotment, STALE_MS) || (may_be_off && !fits(allotment, bytes, standing)))
        recount(allotment);
    if (!fits(allotment, bytes, standing))
        return false;
    allotment->admitted_bytes += bytes;
    return true;
}

size_t allotment_used_bytes(struct allotment *allotment)
{
    if (is_older_than(allotment, FRESH_MS))
        recount(allotment);
    return allotment->counted_bytes + allotment->admitted_bytes;
}
