/* Kafka's rules for when a committed offset has been kept long enough. Pure. */
#pragma once
#include "group/offsets.h"
#include "group/roster.h"

/* What holds for one group at one time. It points into the roster. */
struct expiry {
    int64_t wall_ms;
    int64_t retention_ms;
    bool applies;           /* False while members may be using any of the offsets. */
    int64_t empty_since_ms; /* -1 if each offset counts from its commit. */
    struct map subscribed;
};

struct expiry expiry_begin(const struct roster *roster, int64_t wall_ms, int64_t retention_ms);
bool expiry_is_due(const struct expiry *expiry, const struct offset_slot *slot);
void expiry_end(struct expiry *expiry);
