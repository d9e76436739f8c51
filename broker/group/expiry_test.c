#include "group/expiry.h"
#include "wire/base/unit_testing.h"

enum {
    COMMITTED_MS = 1000,
    RETENTION_MS = 100,
};

static struct offset_slot slot_in(struct topic_offsets *topic)
{
    return (struct offset_slot){
        .topic = topic, .value = {.commit_timestamp = COMMITTED_MS, .expire_timestamp = -1}};
}

static bool is_due(const struct roster *roster, struct offset_slot slot, int64_t wall_ms)
{
    struct expiry expiry = expiry_begin(roster, wall_ms, RETENTION_MS);
    bool due = expiry_is_due(&expiry, &slot);
    expiry_end(&expiry);
    return due;
}

UNIT_TEST(an_offset_counts_from_its_commit_or_from_when_the_last_member_left)
{
    struct topic_offsets topic = {.name = SLICE("t")};
    struct roster roster;
    roster_init(&roster, 5000);
    ck_assert(!is_due(&roster, slot_in(&topic), 1099));
    ck_assert(is_due(&roster, slot_in(&topic), 1100));

    owned_slice_set(&roster.protocol_type, SLICE("consumer"));
    ck_assert(!is_due(&roster, slot_in(&topic), 5099));
    ck_assert(is_due(&roster, slot_in(&topic), 5100));
    roster_destroy(&roster);
}

UNIT_TEST(an_offsets_own_expiry_time_overrides_and_a_commit_in_flight_protects)
{
    struct topic_offsets topic = {.name = SLICE("t")};
    struct roster roster;
    roster_init(&roster, 0);
    struct offset_slot slot = slot_in(&topic);
    slot.value.expire_timestamp = 9000;
    ck_assert(!is_due(&roster, slot, 8999));
    ck_assert(is_due(&roster, slot, 9000));
    slot.writes_in_flight = 1;
    ck_assert(!is_due(&roster, slot, 9000));
    roster_destroy(&roster);
}

UNIT_TEST(a_live_group_loses_only_what_it_is_known_not_to_read)
{
    struct topic_offsets read = {.name = SLICE("t")}, unread = {.name = SLICE("u")};
    struct roster roster;
    roster_init(&roster, 0);
    owned_slice_set(&roster.protocol_type, SLICE("consumer"));
    owned_slice_set(&roster.protocol_name, SLICE("range"));
    struct member *member = roster_add(&roster, SLICE("m"), SLICE_NULL);
    struct join_group_request_protocol offer = {SLICE("range"),
                                                SLICE("\0\0\0\0\0\1\0\1t\xff\xff\xff\xff")};
    roster_set_offers(&roster, member, &offer, 1);

    roster.state = GROUP_PREPARING_REBALANCE;
    ck_assert(!is_due(&roster, slot_in(&unread), 9000));
    roster.state = GROUP_STABLE;
    ck_assert(is_due(&roster, slot_in(&unread), 9000));
    ck_assert(!is_due(&roster, slot_in(&read), 9000));

    offer.metadata = SLICE("garbage");
    roster_set_offers(&roster, member, &offer, 1);
    ck_assert(!is_due(&roster, slot_in(&unread), 9000));
    roster_destroy(&roster);
}
