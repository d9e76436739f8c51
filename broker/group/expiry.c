#include "group/expiry.h"

#include "wire/batch.h"

struct expiry expiry_begin(const struct roster *roster, int64_t wall_ms, int64_t retention_ms)
{
    struct expiry expiry = {wall_ms, retention_ms, .applies = true, .empty_since_ms = NO_TIMESTAMP};
    if (roster->state != GROUP_EMPTY)
        expiry.applies =
            roster->state == GROUP_STABLE && roster_subscriptions(roster, &expiry.subscribed);
    else if (roster->protocol_type.data)
        expiry.empty_since_ms = roster->state_since_wall_ms;
    return expiry;
}

bool expiry_is_due(const struct expiry *expiry, const struct offset_slot *slot)
{
    if (!expiry->applies || slot->writes_in_flight ||
        map_get(&expiry->subscribed, slot->topic->name))
        return false;
    if (slot->value.expire_timestamp != NO_TIMESTAMP)
        return expiry->wall_ms >= slot->value.expire_timestamp;
    int64_t since_ms = expiry->empty_since_ms == NO_TIMESTAMP ? slot->value.commit_timestamp
                                                              : expiry->empty_since_ms;
    return expiry->wall_ms >= add_saturating(since_ms, expiry->retention_ms);
}

void expiry_end(struct expiry *expiry)
{
    map_free(&expiry->subscribed);
}
