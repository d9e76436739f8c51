/* Who is in a group, and how far they have come in agreeing on an assignment. Plain data, which
 * group/rebalance.h moves on.
 *
 * The members always have a protocol in common, and there is a leader whenever there are members.
 */
#pragma once
#include "group/call.h"
#include "wire/base/map.h"
#include "wire/errors.h"
#include "wire/messages.h"

enum group_state {
    GROUP_EMPTY,
    GROUP_PREPARING_REBALANCE,  /* Waiting for every member to join. */
    GROUP_COMPLETING_REBALANCE, /* Waiting for the leader's assignment, and for it to be stored. */
    GROUP_STABLE,
};

/* A protocol that some member offers. */
struct protocol {
    struct slice name;
    uint32_t members;
    uint32_t tally; /* Scratch, 0 between calls. */
};

struct offer {
    struct protocol *protocol;
    struct slice metadata;
};

/* Owns its slices. */
struct member {
    struct slice id;
    struct slice instance_id; /* Null unless the member is static. */
    struct slice client_id;
    struct slice client_host;
    int32_t session_timeout_ms;
    int32_t rebalance_timeout_ms;
    VEC(struct offer) offers; /* Its favourite first. */
    struct slice assignment;

    struct group_call *join; /* Waiting for an answer. */
    struct group_call *sync; /* Likewise. */
    int64_t deadline_ms;     /* Of its session. */
    bool is_new;             /* It has yet to be part of a generation. */
    bool owes_sync;

    /* Of a static member that took over in a stable group: the store that its join waits for. */
    uint64_t takeover_store;
    struct slice leader_before_takeover;

    struct list link;
};

/* An id that was handed out, and that its client has yet to join with. */
struct pending_id {
    struct slice id;
    int64_t deadline_ms;
};

struct roster {
    enum group_state state;
    int64_t state_since_wall_ms; /* -1 if unknown. */
    int32_t generation;
    struct slice protocol_type; /* Null if no member ever joined. */
    struct slice protocol_name; /* Null while empty. */
    struct member *leader;

    struct list members; /* Oldest first. */
    struct map members_by_id;
    struct map members_by_instance;
    struct map pending_ids;
    struct map protocols;
    uint32_t joins_waiting;

    int64_t phase_deadline_ms; /* For the joins, or then the syncs; INT64_MAX if none are owed. */
    bool gathering;            /* In the initial delay, which only time can end. */
    bool newcomer_arrived;     /* Since the initial delay was last extended. */
    int64_t gathering_left_ms; /* By how much it may still be extended. */
    int64_t wake_ms;           /* No deadline is earlier. */

    uint64_t stores;           /* How many were asked for; each is known by its number. */
    uint64_t assignment_store; /* The one that makes the group stable, or 0. */
};

#define ROSTER_EACH(item, roster) LIST_EACH (item, &(roster)->members, struct member, link)

void roster_init(struct roster *roster, int64_t wall_ms);
/* No call may be waiting. */
void roster_destroy(struct roster *roster);

/* As Kafka spells it: "PreparingRebalance". */
const char *group_state_name(enum group_state state);

static inline uint32_t roster_size(const struct roster *roster)
{
    return roster->members_by_id.count;
}

/* It has no members, and expects none. */
static inline bool roster_is_idle(const struct roster *roster)
{
    return roster->state == GROUP_EMPTY && !roster->pending_ids.count;
}

/* Makes an empty roster like that of a new group. */
void roster_forget_history(struct roster *roster);

/* Frees what *owned held, and gives it a copy of value. */
void owned_slice_set(struct slice *owned, struct slice value);

/* Both ids must be free. The member has no offers yet. */
struct member *roster_add(struct roster *roster, struct slice id, struct slice instance_id);
/* No call of the member's may be waiting. */
void roster_remove(struct roster *roster, struct member *member);
void roster_rename(struct roster *roster, struct member *member, struct slice id);

/* The member that a request claims to come from, or NULL and why not. */
struct member *roster_identify(const struct roster *roster, struct slice id,
                               struct slice instance_id, enum kafka_error *error);

void roster_add_pending_id(struct roster *roster, struct slice id, int64_t deadline_ms);
/* Returns whether it was pending. */
bool roster_remove_pending_id(struct roster *roster, struct slice id);

/* Replaces the member's offers. Of two with one name, the first counts. */
void roster_set_offers(struct roster *roster, struct member *member,
                       const struct join_group_request_protocol *offers, int32_t count);
bool member_has_same_offers(const struct member *member, const struct join_group_request *join);
/* Null if the member does not offer that protocol. */
struct slice member_metadata(const struct member *member, struct slice protocol_name);

/* Whether the members would still have a protocol in common with this one among them. */
bool roster_accepts_protocols(const struct roster *roster, const struct join_group_request *join);
/* The common protocol that most members prefer. There must be a member. */
struct slice roster_vote(struct roster *roster);

/* The longest that any member asked for. */
int32_t roster_rebalance_timeout_ms(const struct roster *roster);

bool roster_is_of_consumers(const struct roster *roster);

/* Adds the topics that the consumers subscribe to, as keys that point into the members. Returns
 * false if that cannot be told, in which case they may be reading any. */
bool roster_subscriptions(const struct roster *roster, struct map *topics);
