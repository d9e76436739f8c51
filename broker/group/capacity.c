#include "group/capacity.h"

#include "config/budget.h"
#include "group/staged.h"
#include "os/note.h"

/* With their places in maps, and the allocator's headers. */
enum {
    GROUP_BYTES = sizeof(struct group) + 128,
    TOPIC_BYTES = sizeof(struct topic_offsets) + 320,
    SLOT_BYTES = sizeof(struct offset_slot) + 64,
    MEMBER_BYTES = sizeof(struct member) + 512,
    OFFER_BYTES = sizeof(struct offer) + sizeof(struct protocol) + 128,
    PENDING_ID_BYTES = sizeof(struct pending_id) + 96,
    /* A group with more of the share than one in so many has no claim on the last of it. */
    MODEST_PARTS = 8,
};

static size_t member_bytes(const struct member *member)
{
    size_t bytes = MEMBER_BYTES + member->id.len + member->instance_id.len + member->client_id.len +
                   member->assignment.len + member->leader_before_takeover.len;
    VEC_EACH (offer, &member->offers)
        bytes += OFFER_BYTES + offer->protocol->name.len + offer->metadata.len;
    return bytes + (member->join ? member->join->held_bytes : 0) +
           (member->sync ? member->sync->held_bytes : 0);
}

static size_t group_bytes(const struct group *group)
{
    const struct roster *roster = &group->roster;
    size_t bytes = GROUP_BYTES + group->id.len + roster->protocol_type.len +
                   roster->protocol_name.len + group->offsets.count * SLOT_BYTES;
    ROSTER_EACH (member, roster)
        bytes += member_bytes(member);
    MAP_EACH (pending, &roster->pending_ids, struct pending_id)
        bytes += PENDING_ID_BYTES + pending->id.len;
    MAP_EACH (topic, &group->offsets.topics, struct topic_offsets)
        bytes += TOPIC_BYTES + topic->name.len + topic->metadata_bytes;
    return bytes;
}

static size_t count_all(const void *arg)
{
    const struct groups *groups = arg;
    size_t bytes = 0;
    MAP_EACH (shard, &groups->shards, struct shard) {
        bytes += staged_bytes(shard);
        LIST_EACH (group, &shard->groups, struct group, link)
            bytes += group_bytes(group);
    }
    return bytes;
}

void capacity_init(struct groups *groups)
{
    groups->allotment =
        (struct allotment){.os = groups->os,
                           .limit_bytes = budget_share(groups->config, SHARE_GROUPS),
                           .count = count_all,
                           .arg = groups};
}

static bool is_new(const struct group *group)
{
    return !group->roster_is_stored && !group->offsets.count && !roster_size(&group->roster);
}

static bool admit(struct group *group, size_t bytes, bool is_routine, enum limit limit)
{
    struct allotment *allotment = &group->shard->owner->allotment;
    if (is_new(group))
        bytes += GROUP_BYTES + group->id.len;
    if (!bytes || allotment_admit(allotment, bytes, STANDING_NEWCOMER))
        return true;
    bool has_claim = is_routine ||
                     (!is_new(group) && group_bytes(group) < allotment->limit_bytes / MODEST_PARTS);
    if (has_claim && allotment_admit(allotment, bytes, STANDING_ESTABLISHED))
        return true;
    limit_refuse(allotment->os, is_new(group) ? LIMIT_GROUPS : limit,
                 "groups have used up their %zu bytes; delete unused ones, or raise "
                 "odradek.memory.budget.bytes. Refusing %s group %.*s",
                 allotment->limit_bytes,
                 is_new(group)            ? "the new"
                 : limit == LIMIT_MEMBERS ? "a member of"
                                          : "offsets of",
                 SLICE_ARGS(group->id));
    return false;
}

bool capacity_admits_member(struct group *group, const struct group_call *call,
                            struct slice member_id)
{
    /* The request is held while it waits, and the group keeps a copy of most of it. */
    return admit(group, MEMBER_BYTES + 2 * call->held_bytes,
                 map_get(&group->roster.members_by_id, member_id) != NULL, LIMIT_MEMBERS);
}

static size_t topic_growth(const struct group *group,
                           const struct offset_commit_request_topic *topic,
                           const struct offset_commit_response_topic *verdicts, bool is_staged)
{
    const struct topic_offsets *known = map_get(&group->offsets.topics, topic->name);
    size_t bytes = 0;
    for (int32_t i = 0; i < topic->partitions_count; i++) {
        if (verdicts->partitions[i].error_code)
            continue;
        const struct offset_commit_request_partition *in = &topic->partitions[i];
        const struct offset_slot *slot =
            known && !is_staged ? map_get(&known->slots, SLICE_OF(in->partition_index)) : NULL;
        size_t len = in->committed_metadata.len;
        bytes += slot ? len - min_size(len, slot->value.metadata.len) : SLOT_BYTES + len;
    }
    return bytes && !known ? bytes + TOPIC_BYTES + topic->name.len : bytes;
}

bool capacity_admits_commit(struct group *group, const struct group_call *call, bool is_staged)
{
    const struct offset_commit_request *in = call->request;
    const struct offset_commit_response *out = call->response;
    size_t bytes = 0;
    for (int32_t i = 0; i < in->topics_count; i++)
        bytes += topic_growth(group, &in->topics[i], &out->topics[i], is_staged);
    return admit(group, bytes, false, LIMIT_GROUPS);
}
