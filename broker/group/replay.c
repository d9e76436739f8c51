#include "group/replay.h"

#include "group/records.h"
#include "group/staged.h"
#include "wire/marker.h"

static void replay_offset(struct group *group, const struct batch_header *batch,
                          const struct group_record *record, int64_t at)
{
    struct offset_slot *slot =
        offsets_reserve(&group->offsets, record->key.topic, record->key.partition);
    slot->newest_record = at;
    if (batch->transactional)
        staged_add(group, slot, batch->producer_id, record->offset, at);
    else
        offset_slot_apply(slot, record->offset, at);
    offsets_release(&group->offsets, slot);
}

static void replay_roster(struct group *group, const struct group_record *record)
{
    roster_destroy(&group->roster);
    roster_init(&group->roster, NO_TIMESTAMP);
    if (record->roster)
        roster_restore(&group->roster, record->roster);
    group->roster_is_stored = record->roster != NULL;
}

static bool apply(struct shard *shard, const struct batch_header *batch, const struct record *raw)
{
    int64_t scratch[32];
    struct arena arena;
    arena_init(&arena, scratch, sizeof scratch);
    struct group_record record = group_record_read(raw->key, raw->value, &arena);
    if (record.kind == GROUP_RECORD_OFFSET || record.kind == GROUP_RECORD_ROSTER) {
        struct group *group = group_reserve(shard, record.key.group);
        if (record.kind == GROUP_RECORD_OFFSET)
            replay_offset(group, batch, &record, raw->offset);
        else
            replay_roster(group, &record);
        group_release(group);
    }
    arena_free(&arena);
    return record.kind != GROUP_RECORD_UNREADABLE;
}

bool replay_record(struct shard *shard, const struct batch_header *batch,
                   const struct record *record)
{
    if (!batch->control)
        return apply(shard, batch, record);
    bool commits;
    if (marker_read_key(record->key, &commits))
        staged_end(shard, batch->producer_id, commits);
    return true;
}
