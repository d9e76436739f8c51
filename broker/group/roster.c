#include "group/roster.h"

#include "wire/base/bytes.h"

void roster_init(struct roster *roster, int64_t wall_ms)
{
    *roster = (struct roster){
        .state_since_wall_ms = wall_ms,
        .phase_deadline_ms = INT64_MAX,
        .wake_ms = INT64_MAX,
    };
    list_init(&roster->members);
}

void roster_destroy(struct roster *roster)
{
    ROSTER_EACH (member, roster)
        roster_remove(roster, member);
    MAP_EACH (pending, &roster->pending_ids, struct pending_id)
        roster_remove_pending_id(roster, pending->id);
    map_free(&roster->members_by_id);
    map_free(&roster->members_by_instance);
    map_free(&roster->pending_ids);
    map_free(&roster->protocols);
    owned_slice_set(&roster->protocol_type, SLICE_NULL);
    owned_slice_set(&roster->protocol_name, SLICE_NULL);
}

void roster_forget_history(struct roster *roster)
{
    INVARIANT(roster->state == GROUP_EMPTY);
    MAP_EACH (pending, &roster->pending_ids, struct pending_id)
        roster_remove_pending_id(roster, pending->id);
    owned_slice_set(&roster->protocol_type, SLICE_NULL);
    roster->generation = 0;
}

const char *group_state_name(enum group_state state)
{
    static const char *const names[] = {
        [GROUP_EMPTY] = "Empty",
        [GROUP_PREPARING_REBALANCE] = "PreparingRebalance",
        [GROUP_COMPLETING_REBALANCE] = "CompletingRebalance",
        [GROUP_STABLE] = "Stable",
    };
    return names[state];
}

void owned_slice_set(struct slice *owned, struct slice value)
{
    char *copy = slice_dup(value);
    free((char *)owned->data);
    *owned = (struct slice){copy, value.len};
}

struct member *roster_add(struct roster *roster, struct slice id, struct slice instance_id)
{
    struct member *member = NEW(struct member);
    owned_slice_set(&member->id, id);
    owned_slice_set(&member->instance_id, instance_id);
    list_append(&roster->members, &member->link);
    map_add(&roster->members_by_id, member->id, member);
    if (instance_id.data)
        map_add(&roster->members_by_instance, member->instance_id, member);
    if (!roster->leader)
        roster->leader = member;
    return member;
}

void roster_remove(struct roster *roster, struct member *member)
{
    INVARIANT(!member->join && !member->sync);
    roster_set_offers(roster, member, NULL, 0);
    list_remove(&member->link);
    map_remove(&roster->members_by_id, member->id);
    if (member->instance_id.data)
        map_remove(&roster->members_by_instance, member->instance_id);
    if (roster->leader == member)
        roster->leader = LIST_FIRST_ITEM(&roster->members, struct member, link);

    struct slice *owned[] = {&member->id,         &member->instance_id,
                             &member->client_id,  &member->client_host,
                             &member->assignment, &member->leader_before_takeover};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        owned_slice_set(owned[i], SLICE_NULL);
    free(member);
}

void roster_rename(struct roster *roster, struct member *member, struct slice id)
{
    map_remove(&roster->members_by_id, member->id);
    owned_slice_set(&member->id, id);
    map_add(&roster->members_by_id, member->id, member);
}

struct member *roster_identify(const struct roster *roster, struct slice id,
                               struct slice instance_id, enum kafka_error *error)
{
    struct member *member = instance_id.data ? map_get(&roster->members_by_instance, instance_id)
                                             : map_get(&roster->members_by_id, id);
    if (!member)
        *error = KAFKA_UNKNOWN_MEMBER_ID;
    else
        *error = slice_equal(member->id, id) ? KAFKA_NONE : KAFKA_FENCED_INSTANCE_ID;
    return *error ? NULL : member;
}

void roster_add_pending_id(struct roster *roster, struct slice id, int64_t deadline_ms)
{
    struct pending_id *pending = NEW(struct pending_id);
    owned_slice_set(&pending->id, id);
    pending->deadline_ms = deadline_ms;
    map_add(&roster->pending_ids, pending->id, pending);
    roster->wake_ms = min_i64(roster->wake_ms, deadline_ms);
}

bool roster_remove_pending_id(struct roster *roster, struct slice id)
{
    struct pending_id *pending = map_remove(&roster->pending_ids, id);
    if (!pending)
        return false;
    owned_slice_set(&pending->id, SLICE_NULL);
    free(pending);
    return true;
}

static void withdraw_offers(struct roster *roster, struct member *member)
{
    VEC_EACH (offer, &member->offers) {
        struct protocol *protocol = offer->protocol;
        owned_slice_set(&offer->metadata, SLICE_NULL);
        if (--protocol->members)
            continue;
        map_remove(&roster->protocols, protocol->name);
        owned_slice_set(&protocol->name, SLICE_NULL);
        free(protocol);
    }
    VEC_FREE(&member->offers);
}

void roster_set_offers(struct roster *roster, struct member *member,
                       const struct join_group_request_protocol *offers, int32_t count)
{
    withdraw_offers(roster, member);
    for (int32_t i = 0; i < count; i++) {
        struct protocol *protocol = map_get(&roster->protocols, offers[i].name);
        if (!protocol) {
            protocol = NEW(struct protocol);
            owned_slice_set(&protocol->name, offers[i].name);
            map_add(&roster->protocols, protocol->name, protocol);
        }
        if (protocol->tally++)
            continue;
        struct offer offer = {.protocol = protocol};
        owned_slice_set(&offer.metadata, offers[i].metadata);
        protocol->members++;
        VEC_PUSH(&member->offers, offer);
    }
    VEC_EACH (offer, &member->offers)
        offer->protocol->tally = 0;
}

bool member_has_same_offers(const struct member *member, const struct join_group_request *join)
{
    if (member->offers.count != (size_t)join->protocols_count)
        return false;
    for (size_t i = 0; i < member->offers.count; i++) {
        const struct offer *offer = &member->offers.items[i];
        if (!slice_equal(offer->protocol->name, join->protocols[i].name) ||
            !slice_equal(offer->metadata, join->protocols[i].metadata))
            return false;
    }
    return true;
}

struct slice member_metadata(const struct member *member, struct slice protocol_name)
{
    VEC_EACH (offer, &member->offers)
        if (slice_equal(offer->protocol->name, protocol_name))
            return offer->metadata;
    return SLICE_NULL;
}

bool roster_accepts_protocols(const struct roster *roster, const struct join_group_request *join)
{
    if (!roster_size(roster))
        return join->protocol_type.len && join->protocols_count > 0;
    if (!slice_equal(roster->protocol_type, join->protocol_type))
        return false;
    WIRE_EACH (offer, join, protocols) {
        const struct protocol *protocol = map_get(&roster->protocols, offer->name);
        if (protocol && protocol->members == roster_size(roster))
            return true;
    }
    return false;
}

static struct protocol *favourite_in_common(const struct roster *roster,
                                            const struct member *member)
{
    struct protocol *favourite = NULL;
    VEC_EACH (offer, &member->offers)
        if (!favourite && offer->protocol->members == roster_size(roster))
            favourite = offer->protocol;
    INVARIANT(favourite);
    return favourite;
}

struct slice roster_vote(struct roster *roster)
{
    ROSTER_EACH (member, roster)
        favourite_in_common(roster, member)->tally++;

    /* The leader's order breaks a tie. */
    const struct protocol *winner = favourite_in_common(roster, roster->leader);
    VEC_EACH (offer, &roster->leader->offers)
        if (offer->protocol->tally > winner->tally)
            winner = offer->protocol;
    VEC_EACH (offer, &roster->leader->offers)
        offer->protocol->tally = 0;
    return winner->name;
}

int32_t roster_rebalance_timeout_ms(const struct roster *roster)
{
    int32_t longest_ms = 0;
    ROSTER_EACH (member, roster)
        if (member->rebalance_timeout_ms > longest_ms)
            longest_ms = member->rebalance_timeout_ms;
    return longest_ms;
}

bool roster_is_of_consumers(const struct roster *roster)
{
    return slice_is(roster->protocol_type, "consumer");
}

static bool add_subscription(struct slice metadata, struct member *member, struct map *topics)
{
    if (metadata.len < sizeof(int16_t))
        return false;
    /* Every version begins as version 0 does. */
    struct slice input = slice_skip(metadata, sizeof(int16_t));
    struct arena arena = {0};
    struct problem problem;
    const struct consumer_protocol_subscription *subscription =
        wire_decode(&consumer_protocol_subscription_type, 0, &input, &arena, &problem);
    if (subscription)
        WIRE_EACH (topic, subscription, topics)
            if (!map_get(topics, *topic))
                map_add(topics, *topic, member);
    arena_free(&arena);
    return subscription != NULL;
}

bool roster_subscriptions(const struct roster *roster, struct map *topics)
{
    if (!roster_is_of_consumers(roster))
        return false;
    ROSTER_EACH (member, roster)
        if (!add_subscription(member_metadata(member, roster->protocol_name), member, topics))
            return false;
    return true;
}
