#include "group/replay.h"

#include "group/records.h"

enum {
    MARKER_KEY_BYTES = 4, /* A version, then one of these two types. */
    MARKER_ABORT = 0,
    MARKER_COMMIT = 1,
};

struct open_transaction {
    int64_t producer_id;
    VEC(struct record) records;
    struct arena arena;
};

static void replay_offset(struct group *group, const struct group_record *record, int64_t at)
{
    struct offset_slot *slot =
        offsets_reserve(&group->offsets, record->key.topic, record->key.partition);
    /* A transaction's record comes up at its marker, by when a later one may have replaced it. */
    if (at < slot->newest_record)
        return;
    slot->newest_record = at;
    offsets_set(&group->offsets, slot, record->offset);
}

static void replay_roster(struct group *group, const struct group_record *record)
{
    roster_destroy(&group->roster);
    roster_init(&group->roster, NO_TIMESTAMP);
    if (record->roster)
        roster_restore(&group->roster, record->roster);
    group->roster_is_stored = record->roster != NULL;
}

static void apply(struct replay *replay, const struct record *raw)
{
    int64_t scratch[32];
    struct arena arena;
    arena_init(&arena, scratch, sizeof scratch);
    struct group_record record = group_record_read(raw->key, raw->value, &arena);
    if (record.kind == GROUP_RECORD_UNREADABLE) {
        replay->unreadable++;
    } else if (record.kind != GROUP_RECORD_FOREIGN) {
        struct group *group = group_reserve(replay->shard, record.key.group);
        if (record.kind == GROUP_RECORD_OFFSET)
            replay_offset(group, &record, raw->offset);
        else
            replay_roster(group, &record);
        group_release(group);
    }
    arena_free(&arena);
}

static void hold_back(struct replay *replay, int64_t producer_id, const struct record *record)
{
    struct open_transaction *open = map_get(&replay->open_transactions, SLICE_OF(producer_id));
    if (!open) {
        open = NEW(struct open_transaction);
        open->producer_id = producer_id;
        map_add(&replay->open_transactions, SLICE_OF(open->producer_id), open);
    }
    VEC_PUSH(&open->records, (struct record){.offset = record->offset,
                                             .key = arena_copy(&open->arena, record->key),
                                             .value = arena_copy(&open->arena, record->value)});
}

static void end_transaction(struct replay *replay, int64_t producer_id, bool commit)
{
    struct open_transaction *open = map_remove(&replay->open_transactions, SLICE_OF(producer_id));
    if (!open)
        return;
    if (commit)
        VEC_EACH (record, &open->records)
            apply(replay, record);
    VEC_FREE(&open->records);
    arena_free(&open->arena);
    free(open);
}

void replay_record(struct replay *replay, const struct batch_header *batch,
                   const struct record *record)
{
    if (batch->control) {
        int type = record->key.len < MARKER_KEY_BYTES ? -1 : load_i16(record->key.data + 2);
        if (type == MARKER_ABORT || type == MARKER_COMMIT)
            end_transaction(replay, batch->producer_id, type == MARKER_COMMIT);
    } else if (batch->transactional) {
        hold_back(replay, batch->producer_id, record);
    } else {
        apply(replay, record);
    }
}

void replay_end(struct replay *replay)
{
    MAP_EACH (open, &replay->open_transactions, struct open_transaction)
        end_transaction(replay, open->producer_id, false);
    map_free(&replay->open_transactions);
}
