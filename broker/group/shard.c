#include "group/shard.h"

#include "config/topic_name.h"
#include "group/journal.h"
#include "group/placement.h"

struct shard *shard_for(struct groups *groups, struct slice group_id, enum kafka_error *error)
{
    int32_t index = placement_of(groups->metadata, OFFSETS_TOPIC, group_id).index;
    struct shard *shard = map_get(&groups->shards, SLICE_OF(index));
    if (!shard || shard->load) {
        *error = shard ? KAFKA_COORDINATOR_LOAD_IN_PROGRESS : KAFKA_NOT_COORDINATOR;
        return NULL;
    }
    *error = KAFKA_NONE;
    journal_catch_up(shard);
    return shard;
}

struct group *group_find(const struct shard *shard, struct slice id)
{
    return map_get(&shard->groups_by_id, id);
}

struct group *group_reserve(struct shard *shard, struct slice id)
{
    struct group *group = group_find(shard, id);
    if (group)
        return group;

    group = xcalloc(1, sizeof *group + id.len);
    if (id.len)
        memcpy(group->id_bytes, id.data, id.len);
    group->id = (struct slice){group->id_bytes, id.len};
    group->shard = shard;
    roster_init(&group->roster, shard->owner->os->wall_ms);
    map_add(&shard->groups_by_id, group->id, group);
    list_append(&shard->groups, &group->link);
    return group;
}

bool group_is_left_with_nothing(const struct group *group, size_t offsets_going)
{
    return group->roster_is_stored && roster_is_idle(&group->roster) &&
           group->offsets.count == offsets_going;
}

void group_release(struct group *group)
{
    if (!roster_is_idle(&group->roster) || group->roster_is_stored || group->offsets.count ||
        group->writes_in_flight)
        return;
    map_remove(&group->shard->groups_by_id, group->id);
    group_free(group);
}

void group_free(struct group *group)
{
    list_remove(&group->link);
    timer_stop(&group->timer);
    roster_destroy(&group->roster);
    offsets_destroy(&group->offsets);
    free(group);
}
