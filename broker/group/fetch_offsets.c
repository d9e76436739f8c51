/* OffsetFetch. Every version is worked out in the form of the newest, which asks about several
 * groups, and older ones are converted. */
#include "cluster/metadata.h"
#include "group/shard.h"
#include "group/zk_offsets.h"

enum {
    FIRST_VERSION_WITH_GROUP_ERROR = 2,
    FIRST_VERSION_WITH_GROUPS = 8,
    NO_OFFSET = -1,
};

/* What is large is listed once, however often it is asked for, lest a short request build a huge
 * reply. */
struct fetch {
    struct group_call *call;
    struct map listed_groups;   /* By id. */
    struct map listed_metadata; /* By address. */
};

static bool is_repeat(struct map *listed, struct slice key)
{
    if (map_get(listed, key))
        return true;
    map_add(listed, key, listed);
    return false;
}

/* slot may be NULL. */
static struct offset_fetch_response_group_partition describe(const struct group_call *call,
                                                             int32_t partition,
                                                             const struct offset_slot *slot,
                                                             enum kafka_error denial)
{
    const struct offset_fetch_request *in = call->request;
    struct offset_fetch_response_group_partition result = {
        .partition_index = partition,
        .committed_offset = NO_OFFSET,
        .committed_leader_epoch = -1,
        .metadata = SLICE(""),
        .error_code = denial,
    };
    if (slot && slot->writes_in_flight && in->require_stable) {
        result.error_code = KAFKA_UNSTABLE_OFFSET_COMMIT;
    } else if (slot && slot->has_value) {
        result.committed_offset = slot->value.offset;
        result.committed_leader_epoch = slot->value.leader_epoch;
        result.metadata = slot->value.metadata;
    }
    return result;
}

static void list_all(const struct group_call *call, const struct offsets *offsets,
                     struct offset_fetch_response_group *out)
{
    WIRE_ARRAY(call->arena, out, topics, offset_fetch_response_group_topic, offsets->topics.count);
    out->topics_count = 0;
    MAP_EACH (topic, &offsets->topics, struct topic_offsets) {
        if (!asker_could(call->asker, ACL_DESCRIBE, ACL_TOPIC, topic->name))
            continue;
        struct offset_fetch_response_group_topic *listed = &out->topics[out->topics_count];
        listed->name = topic->name;
        listed->partitions = ARENA_NEW(call->arena, struct offset_fetch_response_group_partition,
                                       topic->slots.count);
        MAP_EACH (slot, &topic->slots, struct offset_slot)
            if (slot->has_value)
                listed->partitions[listed->partitions_count++] =
                    describe(call, slot->partition, slot, KAFKA_NONE);
        out->topics_count += listed->partitions_count > 0;
    }
}

static void list_chosen(struct fetch *fetch, const struct offsets *offsets,
                        const struct offset_fetch_request_group *in,
                        struct offset_fetch_response_group *out)
{
    const struct group_call *call = fetch->call;
    struct offset_fetch_response_group_topic *listed =
        WIRE_ARRAY(call->arena, out, topics, offset_fetch_response_group_topic, in->topics_count);
    WIRE_EACH (topic, in, topics) {
        listed->name = topic->name;
        listed->partitions = ARENA_NEW(call->arena, struct offset_fetch_response_group_partition,
                                       topic->partition_indexes_count);
        enum kafka_error denial =
            out->error_code ? KAFKA_NONE
                            : asker_need(call->asker, ACL_DESCRIBE, ACL_TOPIC, topic->name);
        WIRE_EACH (index, topic, partition_indexes) {
            const struct offset_slot *slot =
                denial ? NULL : offsets_find(offsets, topic->name, *index);
            if (!slot || !slot->value.metadata.len ||
                !is_repeat(&fetch->listed_metadata, SLICE_OF(slot->value.metadata.data)))
                listed->partitions[listed->partitions_count++] =
                    describe(call, *index, slot, denial);
        }
        listed += listed->partitions_count > 0;
    }
    out->topics_count = (int32_t)(listed - out->topics);
}

static void fetch_group(struct groups *groups, struct fetch *fetch,
                        const struct offset_fetch_request_group *in,
                        struct offset_fetch_response_group *out)
{
    const struct group_call *call = fetch->call;
    enum kafka_error error = asker_need(call->asker, ACL_DESCRIBE, ACL_GROUP, in->group_id);
    const struct shard *shard =
        call->version && !error ? shard_for(groups, in->group_id, &error) : NULL;
    const struct group *group = shard ? group_find(shard, in->group_id) : NULL;
    const struct offsets *offsets = group ? &group->offsets : &(struct offsets){0};
    out->group_id = in->group_id;
    out->error_code = error;
    if (error && call->version >= FIRST_VERSION_WITH_GROUP_ERROR)
        return;
    if (in->topics_count < 0)
        list_all(call, offsets, out);
    else
        list_chosen(fetch, offsets, in, out);
}

static struct offset_fetch_request_group as_group(const struct group_call *call)
{
    const struct offset_fetch_request *in = call->request;
    struct offset_fetch_request_group group = {.group_id = in->group_id, .topics_count = -1};
    if (in->topics_count < 0)
        return group;
    struct offset_fetch_request_group_topic *copy =
        WIRE_ARRAY(call->arena, &group, topics, offset_fetch_request_group_topic, in->topics_count);
    WIRE_EACH (topic, in, topics)
        *copy++ = (struct offset_fetch_request_group_topic){
            .name = topic->name,
            .partition_indexes = topic->partition_indexes,
            .partition_indexes_count = topic->partition_indexes_count,
        };
    return group;
}

static void answer_as_one_group(struct group_call *call,
                                const struct offset_fetch_response_group *group)
{
    struct offset_fetch_response *out = call->response;
    out->error_code = group->error_code;
    struct offset_fetch_response_topic *copy =
        WIRE_ARRAY(call->arena, out, topics, offset_fetch_response_topic, group->topics_count);
    WIRE_EACH (topic, group, topics) {
        copy->name = topic->name;
        struct offset_fetch_response_partition *result =
            WIRE_ARRAY(call->arena, copy, partitions, offset_fetch_response_partition,
                       topic->partitions_count);
        WIRE_EACH (found, topic, partitions)
            *result++ = (struct offset_fetch_response_partition){
                .partition_index = found->partition_index,
                .committed_offset = found->committed_offset,
                .committed_leader_epoch = found->committed_leader_epoch,
                .metadata = found->metadata,
                .error_code = group->error_code ? group->error_code : found->error_code,
            };
        copy++;
    }
}

static void fetch_from_zookeeper(const struct groups *groups, struct group_call *call)
{
    struct offset_fetch_response *out = call->response;
    WIRE_EACH (topic, out, topics)
        WIRE_EACH (result, topic, partitions)
            if (!result->error_code &&
                !metadata_partition(groups->metadata, topic->name, result->partition_index))
                result->error_code = KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    zk_offsets_fetch(groups->zk, call);
}

static void fetch_groups(struct groups *groups, struct fetch *fetch)
{
    const struct offset_fetch_request *in = fetch->call->request;
    struct offset_fetch_response *out = fetch->call->response;
    out->groups =
        ARENA_NEW(fetch->call->arena, struct offset_fetch_response_group, in->groups_count);
    WIRE_EACH (group, in, groups)
        if (group->topics_count >= 0 || !is_repeat(&fetch->listed_groups, group->group_id))
            fetch_group(groups, fetch, group, &out->groups[out->groups_count++]);
}

void groups_fetch_offsets(struct groups *groups, struct group_call *call)
{
    struct fetch fetch = {.call = call};
    if (call->version >= FIRST_VERSION_WITH_GROUPS) {
        fetch_groups(groups, &fetch);
    } else {
        struct offset_fetch_request_group asked = as_group(call);
        struct offset_fetch_response_group found = {0};
        fetch_group(groups, &fetch, &asked, &found);
        answer_as_one_group(call, &found);
    }
    map_free(&fetch.listed_groups);
    map_free(&fetch.listed_metadata);
    if (call->version == 0)
        fetch_from_zookeeper(groups, call);
    else
        call->done(call);
}
