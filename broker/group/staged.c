#include "group/staged.h"

struct staged_offset {
    struct group *group;
    struct offset_slot *slot;
    const struct offset_commit_value *value;
    int64_t record;
};

struct stage {
    int64_t producer_id;
    VEC(struct staged_offset) offsets;
    struct arena arena;
};

void staged_add(struct group *group, struct offset_slot *slot, int64_t producer_id,
                const struct offset_commit_value *value, int64_t record)
{
    struct map *stages = &group->shard->stages;
    struct stage *stage = map_get(stages, SLICE_OF(producer_id));
    if (!stage) {
        stage = NEW(struct stage);
        stage->producer_id = producer_id;
        map_add(stages, SLICE_OF(stage->producer_id), stage);
    }
    VEC_PUSH(&stage->offsets,
             (struct staged_offset){group, slot, offset_value_copy(value, &stage->arena), record});
    slot->writes_in_flight++;
    group->writes_in_flight++;
}

static void stage_free(struct stage *stage)
{
    VEC_FREE(&stage->offsets);
    arena_free(&stage->arena);
    free(stage);
}

void staged_end(struct shard *shard, int64_t producer_id, bool committed)
{
    struct stage *stage = map_remove(&shard->stages, SLICE_OF(producer_id));
    if (!stage)
        return;
    VEC_EACH (staged, &stage->offsets) {
        if (committed)
            offset_slot_apply(staged->slot, staged->value, staged->record);
        staged->slot->writes_in_flight--;
        offsets_release(&staged->group->offsets, staged->slot);
        staged->group->writes_in_flight--;
        group_release(staged->group);
    }
    stage_free(stage);
}

size_t staged_bytes(const struct shard *shard)
{
    size_t bytes = 0;
    MAP_EACH (stage, &shard->stages, struct stage)
        bytes += stage->arena.heap_bytes + stage->offsets.count * sizeof *stage->offsets.items;
    return bytes;
}

void staged_forget(struct shard *shard)
{
    MAP_EACH (stage, &shard->stages, struct stage)
        stage_free(stage);
    map_free(&shard->stages);
}
