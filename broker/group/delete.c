/* DeleteGroups and OffsetDelete. Both answer once their tombstones are committed. */
#include "cluster/metadata.h"
#include "group/journal.h"
#include "os/note.h"

/* These two live in the call's arena. */
struct countdown {
    struct group_call *call;
    size_t left;
};

struct group_deletion {
    struct countdown *countdown;
    struct delete_groups_response_result *result;
};

static void count_down(struct countdown *countdown)
{
    if (--countdown->left == 0)
        countdown->call->done(countdown->call);
}

static void on_group_deleted(void *arg, enum kafka_error error)
{
    struct group_deletion *pending = arg;
    pending->result->error_code = error;
    count_down(pending->countdown);
}

static struct group *find_existing(struct groups *groups, struct slice id, enum kafka_error *error)
{
    const struct shard *shard = shard_for(groups, id, error);
    struct group *group = shard ? group_find(shard, id) : NULL;
    if (shard && !group)
        *error = KAFKA_GROUP_ID_NOT_FOUND;
    return group;
}

static enum kafka_error delete_group(struct groups *groups, struct group_deletion *pending)
{
    struct slice id = pending->result->group_id;
    enum kafka_error error = asker_need(pending->countdown->call->asker, ACL_DELETE, ACL_GROUP, id);
    struct group *group = error ? NULL : find_existing(groups, id, &error);
    if (!group)
        return error;
    if (group->roster.state != GROUP_EMPTY)
        return KAFKA_NON_EMPTY_GROUP;

    struct deletion deletion = {.roster = true};
    MAP_EACH (topic, &group->offsets.topics, struct topic_offsets)
        MAP_EACH (slot, &topic->slots, struct offset_slot)
            VEC_PUSH(&deletion.slots, slot);
    error = journal_delete(group, &deletion, on_group_deleted, pending);
    if (!error)
        note_info(groups->os, "deleting group %.*s", SLICE_ARGS(group->id));
    return error;
}

void groups_delete(struct groups *groups, struct group_call *call)
{
    const struct delete_groups_request *in = call->request;
    struct delete_groups_response *out = call->response;
    struct countdown *countdown = ARENA_NEW(call->arena, struct countdown, 1);
    *countdown = (struct countdown){call, .left = 1};
    struct map seen = {0};
    WIRE_ARRAY(call->arena, out, results, delete_groups_response_result, in->groups_names_count);
    WIRE_EACH (id, in, groups_names) {
        if (map_get(&seen, *id))
            continue;
        struct group_deletion *pending = ARENA_NEW(call->arena, struct group_deletion, 1);
        *pending = (struct group_deletion){countdown, &out->results[seen.count]};
        pending->result->group_id = *id;
        map_add(&seen, *id, pending);
        countdown->left++;
        enum kafka_error error = delete_group(groups, pending);
        if (error)
            on_group_deleted(pending, error);
    }
    out->results_count = (int32_t)seen.count;
    map_free(&seen);
    count_down(countdown);
}

static void on_offsets_deleted(void *arg, enum kafka_error error)
{
    struct group_call *call = arg;
    struct offset_delete_response *out = call->response;
    out->error_code = error;
    if (error)
        out->topics_count = 0;
    call->done(call);
}

/* Fills in the response, and chooses each slot once. */
static struct deletion choose_offsets(struct group *group, struct group_call *call)
{
    const struct offset_delete_request *in = call->request;
    struct offset_delete_response *out = call->response;
    const struct metadata *metadata = group->shard->owner->metadata;
    struct map subscribed = {0}, chosen = {0};
    bool knows_subscriptions =
        group->roster.state == GROUP_EMPTY || roster_subscriptions(&group->roster, &subscribed);

    struct offset_delete_response_topic *answered =
        WIRE_ARRAY(call->arena, out, topics, offset_delete_response_topic, in->topics_count);
    WIRE_EACH (topic, in, topics) {
        bool is_denied = !asker_may(call->asker, ACL_READ, ACL_TOPIC, topic->name);
        answered->name = topic->name;
        struct offset_delete_response_partition *result =
            WIRE_ARRAY(call->arena, answered, partitions, offset_delete_response_partition,
                       topic->partitions_count);
        WIRE_EACH (partition, topic, partitions) {
            int32_t index = result->partition_index = partition->partition_index;
            struct offset_slot *slot = offsets_find(&group->offsets, topic->name, index);
            if (is_denied)
                result->error_code = KAFKA_TOPIC_AUTHORIZATION_FAILED;
            else if (!metadata_partition(metadata, topic->name, index))
                result->error_code = KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
            else if (!knows_subscriptions || map_get(&subscribed, topic->name))
                result->error_code = KAFKA_GROUP_SUBSCRIBED_TO_TOPIC;
            else if (slot && !map_get(&chosen, SLICE_OF(*slot)))
                map_add(&chosen, SLICE_OF(*slot), slot);
            result++;
        }
        answered++;
    }

    struct deletion deletion = {.roster = group_is_left_with_nothing(group, chosen.count)};
    MAP_EACH (slot, &chosen, struct offset_slot)
        VEC_PUSH(&deletion.slots, slot);
    map_free(&chosen);
    map_free(&subscribed);
    return deletion;
}

void groups_delete_offsets(struct groups *groups, struct group_call *call)
{
    const struct offset_delete_request *in = call->request;
    enum kafka_error error = KAFKA_INVALID_GROUP_ID;
    struct group *group = in->group_id.len ? find_existing(groups, in->group_id, &error) : NULL;
    if (group && group->roster.state != GROUP_EMPTY && !roster_is_of_consumers(&group->roster))
        error = KAFKA_NON_EMPTY_GROUP;
    if (!group || error) {
        on_offsets_deleted(call, error);
        return;
    }

    struct deletion deletion = choose_offsets(group, call);
    bool deletes = deletion.slots.count || deletion.roster;
    if (deletes)
        error = journal_delete(group, &deletion, on_offsets_deleted, call);
    if (!deletes || error)
        on_offsets_deleted(call, error);
}
