#include "group/sweeper.h"

#include "cluster/metadata.h"
#include "group/expiry.h"
#include "group/journal.h"
#include "os/note.h"

enum {
    MS_PER_MINUTE = 60000
};

struct sweeper {
    struct groups *groups;
    struct metadata_observer observer;
    struct timer timer;
    struct task task;
    struct list shards; /* Those with groups to sweep. */
};

struct deleted_topic {
    char *name;
    int64_t log_offset; /* Records from here on belong to a new topic of the same name. */
};

static void forget_deleted_topics(struct shard *shard)
{
    MAP_EACH (topic, &shard->deleted_topics, struct deleted_topic) {
        free(topic->name);
        free(topic);
    }
    map_free(&shard->deleted_topics);
}

/* Starts over if a sweep is under way. */
static void sweep_soon(struct shard *shard)
{
    struct sweeper *sweeper = shard->owner->sweeper;
    if (shard->load)
        return;
    shard->groups_to_sweep = shard->groups_by_id.count;
    shard->sweep_failed = false;
    if (!list_linked(&shard->sweep_link))
        list_append(&sweeper->shards, &shard->sweep_link);
    task_yield(&sweeper->task);
}

static struct deletion choose_deletion(const struct group *group)
{
    const struct groups *groups = group->shard->owner;
    struct deletion deletion = {0};
    struct expiry expiry =
        expiry_begin(&group->roster, groups->os->wall_ms,
                     (int64_t)groups->config->offsets_retention_minutes * MS_PER_MINUTE);
    MAP_EACH (topic, &group->offsets.topics, struct topic_offsets) {
        const struct deleted_topic *deleted = map_get(&group->shard->deleted_topics, topic->name);
        MAP_EACH (slot, &topic->slots, struct offset_slot)
            if ((deleted && slot->newest_record < deleted->log_offset) ||
                expiry_is_due(&expiry, slot))
                VEC_PUSH(&deletion.slots, slot);
    }
    expiry_end(&expiry);
    deletion.roster = group_is_left_with_nothing(group, deletion.slots.count);
    return deletion;
}

static void sweep_group(struct group *group)
{
    struct deletion deletion = choose_deletion(group);
    size_t count = deletion.slots.count;
    if (!count && !deletion.roster)
        return;
    if (journal_delete(group, &deletion, NULL, NULL))
        group->shard->sweep_failed = true;
    else if (count)
        note_info(group->shard->owner->os,
                  "group %.*s loses offsets that expired or whose topic was deleted: %zu",
                  SLICE_ARGS(group->id), count);
}

static void sweep_slice(void *arg)
{
    struct sweeper *sweeper = arg;
    struct shard *shard = LIST_FIRST_ITEM(&sweeper->shards, struct shard, sweep_link);
    if (!shard)
        return;
    task_yield(&sweeper->task);

    /* Swept groups go to the back, so the place is kept however the list changes in between. */
    journal_catch_up(shard);
    for (size_t items = 0; shard->groups_to_sweep && !list_empty(&shard->groups);
         shard->groups_to_sweep--) {
        if (items >= ITEMS_PER_SLICE)
            return;
        struct group *group = LIST_POP(&shard->groups, struct group, link);
        list_append(&shard->groups, &group->link);
        items += 1 + group->offsets.count + roster_size(&group->roster);
        sweep_group(group);
    }
    list_remove(&shard->sweep_link);
    if (!shard->sweep_failed)
        forget_deleted_topics(shard);
}

static void on_timer(void *arg)
{
    struct sweeper *sweeper = arg;
    timer_start(&sweeper->timer, sweeper->groups->config->offsets_retention_check_interval_ms);
    MAP_EACH (shard, &sweeper->groups->shards, struct shard)
        sweep_soon(shard);
}

/* Partitions are only ever deleted with their whole topic. */
static void on_partition_deleted(void *arg, struct slice topic, UNUSED int32_t partition)
{
    struct sweeper *sweeper = arg;
    MAP_EACH (shard, &sweeper->groups->shards, struct shard) {
        struct deleted_topic *deleted = map_get(&shard->deleted_topics, topic);
        if (!deleted) {
            deleted = NEW(struct deleted_topic);
            deleted->name = slice_dup(topic);
            map_add(&shard->deleted_topics, slice_from(deleted->name), deleted);
        }
        deleted->log_offset = log_offsets(shard->log)->next;
        sweep_soon(shard);
    }
}

void sweeper_welcome(struct shard *shard)
{
    if (shard->deleted_topics.count)
        sweep_soon(shard);
}

void sweeper_forget(struct shard *shard)
{
    list_remove(&shard->sweep_link);
    forget_deleted_topics(shard);
}

struct sweeper *sweeper_start(struct groups *groups, struct metadata *metadata)
{
    struct sweeper *sweeper = NEW(struct sweeper);
    sweeper->groups = groups;
    list_init(&sweeper->shards);
    task_init(&sweeper->task, groups->os, sweep_slice, sweeper);
    timer_init(&sweeper->timer, groups->os, on_timer, sweeper);
    timer_start(&sweeper->timer, groups->config->offsets_retention_check_interval_ms);
    sweeper->observer.on_partition_deleted = on_partition_deleted;
    sweeper->observer.arg = sweeper;
    metadata_observe(metadata, &sweeper->observer);
    return sweeper;
}

void sweeper_free(struct sweeper *sweeper)
{
    list_remove(&sweeper->observer.link);
    timer_stop(&sweeper->timer);
    task_cancel(&sweeper->task);
    free(sweeper);
}
