#include "group/offsets.h"

#include "wire/base/alloc.h"

struct offset_slot *offsets_find(const struct offsets *offsets, struct slice topic,
                                 int32_t partition)
{
    const struct topic_offsets *of_topic = map_get(&offsets->topics, topic);
    return of_topic ? map_get(&of_topic->slots, SLICE_OF(partition)) : NULL;
}

static struct topic_offsets *add_topic(struct offsets *offsets, struct slice name)
{
    struct topic_offsets *topic = xcalloc(1, sizeof *topic + name.len);
    if (name.len)
        memcpy(topic->name_bytes, name.data, name.len);
    topic->name = (struct slice){topic->name_bytes, name.len};
    map_add(&offsets->topics, topic->name, topic);
    return topic;
}

struct offset_slot *offsets_reserve(struct offsets *offsets, struct slice topic, int32_t partition)
{
    struct topic_offsets *of_topic = map_get(&offsets->topics, topic);
    if (!of_topic)
        of_topic = add_topic(offsets, topic);
    struct offset_slot *slot = map_get(&of_topic->slots, SLICE_OF(partition));
    if (slot)
        return slot;

    slot = NEW(struct offset_slot);
    slot->partition = partition;
    slot->topic = of_topic;
    map_add(&of_topic->slots, SLICE_OF(slot->partition), slot);
    offsets->count++;
    return slot;
}

static void clear_value(struct offset_slot *slot)
{
    slot->topic->metadata_bytes -= slot->value.metadata.len;
    if (slot->value.metadata.len)
        free((char *)slot->value.metadata.data);
    slot->value = (struct offset_commit_value){0};
    slot->has_value = false;
}

static void free_topic(struct topic_offsets *topic)
{
    map_free(&topic->slots);
    free(topic);
}

void offsets_release(struct offsets *offsets, struct offset_slot *slot)
{
    if (slot->has_value || slot->writes_in_flight)
        return;
    struct topic_offsets *topic = slot->topic;
    map_remove(&topic->slots, SLICE_OF(slot->partition));
    free(slot);
    offsets->count--;
    if (topic->slots.count)
        return;
    map_remove(&offsets->topics, topic->name);
    free_topic(topic);
}

void offset_slot_apply(struct offset_slot *slot, const struct offset_commit_value *value,
                       int64_t record)
{
    if (record < slot->value_record)
        return;
    clear_value(slot);
    slot->value_record = record;
    if (!value)
        return;
    slot->has_value = true;
    slot->value = *value;
    /* Most are empty, and cost no allocation. */
    slot->value.metadata.data = value->metadata.len ? slice_dup(value->metadata) : "";
    slot->topic->metadata_bytes += value->metadata.len;
}

const struct offset_commit_value *offset_value_copy(const struct offset_commit_value *value,
                                                    struct arena *arena)
{
    if (!value)
        return NULL;
    struct offset_commit_value *copy = ARENA_NEW(arena, struct offset_commit_value, 1);
    *copy = *value;
    copy->metadata = arena_copy(arena, value->metadata);
    return copy;
}

void offsets_destroy(struct offsets *offsets)
{
    MAP_EACH (topic, &offsets->topics, struct topic_offsets) {
        MAP_EACH (slot, &topic->slots, struct offset_slot) {
            clear_value(slot);
            free(slot);
        }
        free_topic(topic);
    }
    map_free(&offsets->topics);
    offsets->count = 0;
}
