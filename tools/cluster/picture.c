#include "tools/cluster/picture.h"

#include "tools/cli/output.h"

struct seen_broker *picture_broker(const struct picture *picture, int32_t id)
{
    VEC_EACH (broker, &picture->brokers) {
        if (broker->id == id)
            return broker;
    }
    return NULL;
}

struct seen_topic *picture_topic(const struct picture *picture, struct slice name)
{
    return map_get(&picture->topics, name);
}

static int compare_brokers(const void *left, const void *right)
{
    const struct seen_broker *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

void picture_add_broker(struct picture *picture, struct seen_broker broker)
{
    VEC_PUSH(&picture->brokers, broker);
    qsort(picture->brokers.items, picture->brokers.count, sizeof broker, compare_brokers);
}

static void free_broker(struct seen_broker *broker)
{
    free(broker->rack);
    free(broker->address);
    free(broker->bootstrap);
}

void picture_remove_broker(struct picture *picture, int32_t id)
{
    struct seen_broker *broker = picture_broker(picture, id);
    if (!broker)
        return;
    free_broker(broker);
    VEC_REMOVE(&picture->brokers, (size_t)(broker - picture->brokers.items), 1);
}

struct seen_topic *picture_add_topic(struct picture *picture, struct slice name)
{
    struct seen_topic *topic = NEW(struct seen_topic);
    topic->name = slice_dup(name);
    topic->min_insync_replicas = UNKNOWN;
    map_add(&picture->topics, (struct slice){topic->name, name.len}, topic);
    return topic;
}

static void topic_free(struct seen_topic *topic)
{
    VEC_EACH (partition, &topic->partitions)
        partition_set_isr(partition, (struct ids){0});
    VEC_FREE(&topic->partitions);
    arena_free(&topic->arena);
    free(topic->name);
    free(topic);
}

void picture_remove_topic(struct picture *picture, struct seen_topic *topic)
{
    map_remove(&picture->topics, slice_from(topic->name));
    topic_free(topic);
}

void picture_free(struct picture *picture)
{
    VEC_EACH (broker, &picture->brokers)
        free_broker(broker);
    VEC_FREE(&picture->brokers);
    MAP_EACH (topic, &picture->topics, struct seen_topic)
        topic_free(topic);
    map_free(&picture->topics);
    free(picture->cluster_id);
    *picture = PICTURE_EMPTY;
}

static struct ids copy_ids(struct arena *arena, struct ids ids)
{
    int32_t *items = ARENA_NEW(arena, int32_t, ids.count);
    for (size_t i = 0; i < ids.count; i++)
        items[i] = ids.items[i];
    return (struct ids){items, ids.count};
}

void topic_assign(struct seen_topic *topic, const struct assignment *assignments, size_t count)
{
    while (topic->partitions.count < count)
        VEC_PUSH(&topic->partitions,
                 (struct seen_partition){.leader = UNKNOWN, .leader_epoch = UNKNOWN});
    struct arena arena = {0};
    for (size_t i = 0; i < topic->partitions.count; i++) {
        struct assignment *own = &topic->partitions.items[i].assignment;
        const struct assignment *from = i < count ? &assignments[i] : own;
        *own = (struct assignment){copy_ids(&arena, from->replicas), copy_ids(&arena, from->adding),
                                   copy_ids(&arena, from->removing)};
    }
    arena_free(&topic->arena);
    topic->arena = arena;
}

void partition_set_isr(struct seen_partition *partition, struct ids isr)
{
    free((void *)partition->isr.items);
    partition->isr.count = isr.count;
    partition->isr.items = isr.count ? xmemdup(isr.items, isr.count * sizeof *isr.items) : NULL;
}

static int compare_topics(const void *a, const void *b)
{
    return strcmp((*(struct seen_topic *const *)a)->name, (*(struct seen_topic *const *)b)->name);
}

struct seen_topic **picture_topics(const struct picture *picture, struct arena *arena)
{
    struct seen_topic **sorted = ARENA_NEW(arena, struct seen_topic *, picture->topics.count + 1);
    size_t count = 0;
    MAP_EACH (topic, &picture->topics, struct seen_topic)
        sorted[count++] = topic;
    qsort(sorted, count, sizeof *sorted, compare_topics);
    return sorted;
}

struct ids picture_missing_brokers(const struct picture *picture, struct arena *arena)
{
    struct ids missing = {0};
    MAP_EACH (topic, &picture->topics, struct seen_topic) {
        VEC_EACH (partition, &topic->partitions) {
            IDS_EACH (id, partition->assignment.replicas) {
                if (!picture_broker(picture, *id) && !ids_contain(missing, *id))
                    missing = ids_with(arena, missing, *id);
            }
        }
    }
    return missing;
}

size_t partition_live_isr(const struct picture *picture, const struct seen_partition *partition)
{
    size_t live = 0;
    IDS_EACH (id, partition->isr)
        live += picture_broker(picture, *id) != NULL;
    return live;
}

size_t partition_minimum(const struct seen_topic *topic, const struct seen_partition *partition)
{
    return min_size((size_t)max_i64(topic->min_insync_replicas, 1),
                    partition->assignment.replicas.count);
}

enum health partition_health(const struct picture *picture, const struct seen_topic *topic,
                             const struct seen_partition *partition)
{
    if (!picture_broker(picture, partition->leader))
        return OFFLINE;
    size_t in_sync = partition_live_isr(picture, partition);
    if (in_sync < partition_minimum(topic, partition))
        return BELOW_MINIMUM;
    /* As in Kafka, a replica that is being added is not yet missed. */
    const struct assignment *assignment = &partition->assignment;
    return in_sync + assignment->adding.count < assignment->replicas.count ? UNDER_REPLICATED
                                                                           : HEALTHY;
}

const char *health_text(enum health health)
{
    static const char *const texts[] = {"healthy", "under-replicated", "below-minimum", "offline"};
    return texts[health];
}

void topic_count_health(const struct picture *picture, const struct seen_topic *topic,
                        size_t counts[HEALTH_KINDS])
{
    VEC_EACH (partition, &topic->partitions)
        counts[partition_health(picture, topic, partition)]++;
}

const char *brokers_text(struct arena *arena, struct ids brokers)
{
    const char *text = brokers.count == 1 ? "broker" : "brokers";
    for (size_t i = 0; i < brokers.count; i++) {
        const char *separator = i + 1 == brokers.count ? " and" : ",";
        text = arena_printf(arena, "%s%s %d", text, i ? separator : "", brokers.items[i]).data;
    }
    return text;
}

json_t *partition_json(const struct picture *picture, const struct seen_topic *topic, size_t index)
{
    const struct seen_partition *partition = &topic->partitions.items[index];
    return json_pack("{s:o, s:i, s:o, s:o, s:o, s:o, s:s}", "topic", json_text(topic->name),
                     "partition", (int)index, "leader", json_known(partition->leader), "epoch",
                     json_known(partition->leader_epoch), "replicas",
                     zk_json_ids(partition->assignment.replicas), "isr",
                     zk_json_ids(partition->isr), "health",
                     health_text(partition_health(picture, topic, partition)));
}
