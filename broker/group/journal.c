#include "group/journal.h"

#include "cluster/live_config.h"
#include "config/topic_name.h"
#include "group/records.h"
#include "group/staged.h"
#include "replica/commit.h"

enum {
    /* Covers a tombstone but for its group's id. */
    TOMBSTONE_MAX_BYTES = TOPIC_NAME_MAX_LEN + 64,
};

struct offset_change {
    struct offset_commit_key key;            /* Borrowed, until the write is submitted. */
    const struct offset_commit_value *value; /* NULL deletes. */
    struct offset_slot *slot;
};

struct write {
    struct group *group; /* NULL for a marker. */
    int64_t producer_id; /* NO_PRODUCER_ID outside a transaction. */
    bool marker_commits;
    struct batch_builder batch;
    VEC(struct offset_change) changes;
    struct arena arena;
    struct commit_wait wait;
    int64_t end_offset;
    bool answered;
    write_cb *done;
    void *arg;
    struct list link;
};

static int64_t wall_ms(const struct write *write)
{
    return write->group->shard->owner->os->wall_ms;
}

static size_t max_batch_bytes(const struct group *group)
{
    struct live_config *live = group->shard->owner->live_config;
    return (size_t)live_config_topic(live, SLICE(OFFSETS_TOPIC))->max_message_bytes;
}

struct write *write_begin(struct group *group)
{
    struct write *write = NEW(struct write);
    write->group = group;
    write->producer_id = NO_PRODUCER_ID;
    batch_builder_begin(&write->batch, NULL);
    return write;
}

void write_in_transaction(struct write *write, int64_t producer_id, int16_t producer_epoch)
{
    struct batch_header *header = &write->batch.header;
    header->transactional = true;
    header->producer_id = write->producer_id = producer_id;
    header->producer_epoch = producer_epoch;
    header->base_sequence = 0;
}

void write_offset(struct write *write, struct slice topic, int32_t partition,
                  const struct offset_commit_value *value)
{
    /* It will be refused, and each record repeats the group's id: do not let that pile up. */
    if (write->changes.count && batch_builder_size(&write->batch) > max_batch_bytes(write->group))
        return;

    struct offset_change change = {.key = {write->group->id, topic, partition},
                                   .value = offset_value_copy(value, &write->arena)};
    group_records_add_offset(&write->batch, wall_ms(write), &change.key, value);
    VEC_PUSH(&write->changes, change);
}

void write_roster(struct write *write)
{
    group_records_add_roster(&write->batch, wall_ms(write), write->group->id,
                             &write->group->roster);
}

static void write_free(struct write *write)
{
    VEC_FREE(&write->changes);
    arena_free(&write->arena);
    free(write);
}

static enum kafka_error in_clients_terms(enum kafka_error error)
{
    switch (error) {
    case KAFKA_UNKNOWN_TOPIC_OR_PARTITION:
    case KAFKA_NOT_ENOUGH_REPLICAS:
    case KAFKA_NOT_ENOUGH_REPLICAS_AFTER_APPEND:
        return KAFKA_COORDINATOR_NOT_AVAILABLE;
    case KAFKA_NOT_LEADER_OR_FOLLOWER:
    case KAFKA_STORAGE_ERROR:
        return KAFKA_NOT_COORDINATOR;
    case KAFKA_RECORD_LIST_TOO_LARGE:
        return KAFKA_MESSAGE_TOO_LARGE;
    default:
        return error;
    }
}

static void answer(struct write *write, enum kafka_error error)
{
    if (write->answered)
        return;
    write->answered = true;
    commit_wait_cancel(&write->wait);
    if (write->done)
        write->done(write->arg, in_clients_terms(error));
}

static void apply_changes(struct write *write)
{
    struct group *group = write->group;
    int64_t record = write->end_offset - 1;
    VEC_EACH (change, &write->changes) {
        if (write->producer_id == NO_PRODUCER_ID)
            offset_slot_apply(change->slot, change->value, record);
        else
            staged_add(group, change->slot, write->producer_id, change->value, record);
        change->slot->writes_in_flight--;
        offsets_release(&group->offsets, change->slot);
    }
    answer(write, KAFKA_NONE);
    group->writes_in_flight--;
    group_release(group);
}

static void apply_below(struct shard *shard, int64_t committed_offset)
{
    LIST_EACH (write, &shard->writes, struct write, link) {
        if (write->end_offset > committed_offset)
            return;
        list_remove(&write->link);
        if (write->group)
            apply_changes(write);
        else
            staged_end(shard, write->producer_id, write->marker_commits);
        write_free(write);
    }
}

static void on_commit(struct commit_wait *wait, enum kafka_error error)
{
    struct write *write = CONTAINER_OF(wait, struct write, wait);
    if (error)
        answer(write, error);
    else
        apply_below(write->group->shard, write->end_offset);
}

void journal_add_marker(struct shard *shard, int64_t producer_id, bool commits, int64_t end_offset)
{
    struct write *marker = NEW(struct write);
    marker->producer_id = producer_id;
    marker->marker_commits = commits;
    marker->end_offset = end_offset;
    marker->answered = true;
    list_append(&shard->writes, &marker->link);
}

void journal_catch_up(struct shard *shard)
{
    const struct write *oldest = LIST_FIRST_ITEM(&shard->writes, struct write, link);
    if (oldest && oldest->answered)
        apply_below(shard, log_offsets(shard->log)->high_watermark);
}

static enum kafka_error append(struct write *write, struct log_appended *appended)
{
    struct batch batch = batch_builder_finish(&write->batch);
    enum kafka_error error = KAFKA_MESSAGE_TOO_LARGE;
    if (batch.size <= max_batch_bytes(write->group))
        error = partition_append(write->group->shard->partition, batch, ACKS_ALL,
                                 APPEND_FROM_COORDINATOR, appended);
    blob_unref(batch.owner);
    return error;
}

enum kafka_error write_submit(struct write *write, write_cb *done, void *arg)
{
    struct log_appended appended;
    enum kafka_error error = append(write, &appended);
    if (error) {
        write_free(write);
        return in_clients_terms(error);
    }

    struct group *group = write->group;
    struct shard *shard = group->shard;
    VEC_EACH (change, &write->changes) {
        change->slot = offsets_reserve(&group->offsets, change->key.topic, change->key.partition);
        change->slot->writes_in_flight++;
        change->slot->newest_record = appended.end_offset - 1;
    }
    write->end_offset = appended.end_offset;
    write->done = done;
    write->arg = arg;
    group->writes_in_flight++;
    list_append(&shard->writes, &write->link);
    commit_wait_start(&write->wait, shard->partition, write->end_offset, ACKS_ALL,
                      shard->owner->config->offsets_commit_timeout_ms, on_commit);
    return KAFKA_NONE;
}

/* Takes as many slots, from *next on, as surely fit beside the roster's tombstone. */
static struct write *next_tombstones(struct group *group, const struct deletion *deletion,
                                     size_t *next)
{
    struct write *write = write_begin(group);
    size_t reserve = 2 * (TOMBSTONE_MAX_BYTES + group->id.len);
    while (*next < deletion->slots.count) {
        const struct offset_slot *slot = deletion->slots.items[(*next)++];
        write_offset(write, slot->topic->name, slot->partition, NULL);
        if (batch_builder_size(&write->batch) + reserve > max_batch_bytes(group))
            break;
    }
    return write;
}

enum kafka_error journal_delete(struct group *group, struct deletion *deletion, write_cb *done,
                                void *arg)
{
    enum kafka_error error = KAFKA_NONE;
    size_t next = 0;
    for (bool last = false; !last && !error;) {
        struct write *write = next_tombstones(group, deletion, &next);
        last = next == deletion->slots.count;
        if (last && deletion->roster)
            group_records_add_roster(&write->batch, wall_ms(write), group->id, NULL);
        error = write_submit(write, last ? done : NULL, arg);
    }
    if (!error && deletion->roster) {
        /* Whoever joins from now on is stored after the tombstones, so nobody need wait. */
        roster_forget_history(&group->roster);
        group->roster_is_stored = false;
    }
    VEC_FREE(&deletion->slots);
    return error;
}

void journal_abandon(struct shard *shard)
{
    struct write *write;
    while ((write = LIST_POP(&shard->writes, struct write, link))) {
        answer(write, KAFKA_NOT_COORDINATOR);
        write_free(write);
    }
}
