#include "cluster/metadata.h"

#include "config/topic_name.h"
#include "wire/messages.h"

/* Partitions are kept by index, so an absurd one must not size an array. */
enum {
    PARTITION_INDEX_LIMIT = 1 << 22
};

void metadata_init(struct metadata *metadata)
{
    *metadata = (struct metadata){.controller_id = NO_BROKER};
    list_init(&metadata->observers);
}

static void clear_brokers(struct metadata *metadata)
{
    VEC_EACH (broker, &metadata->brokers) {
        VEC_EACH (address, &broker->addresses) {
            free(address->listener);
            free(address->host);
        }
        VEC_FREE(&broker->addresses);
        free(broker->rack);
    }
    VEC_FREE(&metadata->brokers);
}

static void unlink_topic_id(struct metadata *metadata, struct topic_metadata *topic)
{
    if (!uuid_is_zero(topic->id))
        map_remove(&metadata->topics_by_id, SLICE_OF(topic->id));
    topic->id = (struct uuid){0};
}

static void remove_topic(struct metadata *metadata, struct topic_metadata *topic)
{
    metadata->partition_count -= topic->known_partitions;
    unlink_topic_id(metadata, topic);
    map_remove(&metadata->topics, slice_from(topic->name));
    VEC_EACH (partition, &topic->partitions)
        free(*partition);
    VEC_FREE(&topic->partitions);
    free(topic->name);
    free(topic);
}

void metadata_forget_topic(struct metadata *metadata, struct slice name)
{
    struct topic_metadata *topic = map_get(&metadata->topics, name);
    LIST_EACH (observer, &metadata->observers, struct metadata_observer, link)
        if (observer->on_topic_vanished)
            observer->on_topic_vanished(observer->arg, topic);
    remove_topic(metadata, topic);
}

void metadata_destroy(struct metadata *metadata)
{
    clear_brokers(metadata);
    MAP_EACH (topic, &metadata->topics, struct topic_metadata)
        remove_topic(metadata, topic);
    map_free(&metadata->topics);
    map_free(&metadata->topics_by_id);
}

static void add_address(struct live_broker *broker, struct slice listener, int16_t protocol,
                        struct slice host, int32_t port)
{
    /* Before version 3, a listener bears the name of its protocol. */
    static const char *const protocols[] = {"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"};
    if (!listener.len)
        listener = slice_from(protocols[(uint16_t)protocol % COUNT_OF(protocols)]);
    VEC_PUSH(&broker->addresses, (struct broker_address){.listener = slice_dup(listener),
                                                         .host = xprintf("%.*s", SLICE_ARGS(host)),
                                                         .port = port});
}

static int compare_brokers(const void *a, const void *b)
{
    int32_t left = ((const struct live_broker *)a)->id;
    int32_t right = ((const struct live_broker *)b)->id;
    return (left > right) - (left < right);
}

static void replace_brokers(struct metadata *metadata, const struct update_metadata_request *update)
{
    clear_brokers(metadata);
    WIRE_EACH (in, update, live_brokers) {
        struct live_broker broker = {.id = in->id};
        if (in->rack.len)
            broker.rack = slice_dup(in->rack);
        if (in->v0_host.len)
            add_address(&broker, SLICE_NULL, 0, in->v0_host, in->v0_port);
        WIRE_EACH (endpoint, in, endpoints)
            add_address(&broker, endpoint->listener, endpoint->security_protocol, endpoint->host,
                        endpoint->port);
        VEC_PUSH(&metadata->brokers, broker);
    }
    if (metadata->brokers.count)
        qsort(metadata->brokers.items, metadata->brokers.count, sizeof(struct live_broker),
              compare_brokers);
}

static int32_t *copy_ids(int32_t **room, const int32_t *ids, int32_t count)
{
    int32_t *copy = *room;
    for (int32_t i = 0; i < count; i++)
        copy[i] = ids[i];
    *room += count;
    return copy;
}

static struct partition_metadata *new_partition(const struct update_metadata_request_partition *in)
{
    size_t ids =
        (size_t)in->replicas_count + (size_t)in->isr_count + (size_t)in->offline_replicas_count;
    struct partition_metadata *partition = xmalloc(sizeof *partition + ids * sizeof(int32_t));
    *partition = (struct partition_metadata){.leader = in->leader,
                                             .leader_epoch = in->leader_epoch,
                                             .partition_epoch = in->zk_version,
                                             .controller_epoch = in->controller_epoch,
                                             .replicas_count = in->replicas_count,
                                             .isr_count = in->isr_count,
                                             .offline_count = in->offline_replicas_count};
    int32_t *room = (int32_t *)(partition + 1);
    partition->replicas = copy_ids(&room, in->replicas, in->replicas_count);
    partition->isr = copy_ids(&room, in->isr, in->isr_count);
    partition->offline = copy_ids(&room, in->offline_replicas, in->offline_replicas_count);
    return partition;
}

static void update_partition(struct topic_metadata *topic,
                             const struct update_metadata_request_partition *in)
{
    if (in->partition_index < 0 || in->partition_index >= PARTITION_INDEX_LIMIT)
        return;
    while (topic->partitions.count <= (size_t)in->partition_index)
        VEC_PUSH(&topic->partitions, NULL);

    struct partition_metadata **slot = &topic->partitions.items[in->partition_index];
    topic->known_partitions -= *slot != NULL;
    free(*slot);
    *slot = in->leader == LEADER_BEING_DELETED ? NULL : new_partition(in);
    topic->known_partitions += *slot != NULL;
}

static void update_topic(struct metadata *metadata, const struct update_metadata_request_topic *in)
{
    struct topic_metadata *topic = map_get(&metadata->topics, in->topic_name);
    /* The earlier topic of that name may have had more partitions. */
    if (topic && !uuid_is_zero(topic->id) && !uuid_is_zero(in->topic_id) &&
        !uuid_equal(topic->id, in->topic_id)) {
        metadata_forget_topic(metadata, in->topic_name);
        topic = NULL;
    }
    if (!topic) {
        if (!topic_name_check(in->topic_name, NULL))
            return;
        topic = NEW(struct topic_metadata);
        topic->name = slice_dup(in->topic_name);
        map_add(&metadata->topics, slice_from(topic->name), topic);
    }
    if (!uuid_is_zero(in->topic_id) && !metadata_topic_by_id(metadata, in->topic_id)) {
        unlink_topic_id(metadata, topic);
        topic->id = in->topic_id;
        map_add(&metadata->topics_by_id, SLICE_OF(topic->id), topic);
    }
    metadata->partition_count -= topic->known_partitions;
    WIRE_EACH (partition, in, partition_states)
        update_partition(topic, partition);
    metadata->partition_count += topic->known_partitions;
    if (!topic->known_partitions)
        remove_topic(metadata, topic);
}

static void report_partitions(struct metadata *metadata,
                              const struct update_metadata_request_topic *in)
{
    WIRE_EACH (partition, in, partition_states) {
        bool deleted = partition->leader == LEADER_BEING_DELETED;
        LIST_EACH (observer, &metadata->observers, struct metadata_observer, link) {
            void (*report)(void *, struct slice, int32_t) =
                deleted ? observer->on_partition_deleted : observer->on_partition_changed;
            if (report)
                report(observer->arg, in->topic_name, partition->partition_index);
        }
    }
}

/* Before version 5, each partition names its own topic. */
static void visit_topics(struct metadata *metadata, const struct update_metadata_request *update,
                         void (*visit)(struct metadata *,
                                       const struct update_metadata_request_topic *))
{
    WIRE_EACH (topic, update, topic_states)
        visit(metadata, topic);
    WIRE_EACH (partition, update, ungrouped_partition_states)
        visit(metadata, &(struct update_metadata_request_topic){.topic_name = partition->topic_name,
                                                                .partition_states = partition,
                                                                .partition_states_count = 1});
}

void metadata_update(struct metadata *metadata, const struct update_metadata_request *update)
{
    metadata->controller_id = update->controller_id < 0 ? NO_BROKER : update->controller_id;
    replace_brokers(metadata, update);
    visit_topics(metadata, update, update_topic);

    visit_topics(metadata, update, report_partitions);
    LIST_EACH (observer, &metadata->observers, struct metadata_observer, link)
        if (observer->on_update)
            observer->on_update(observer->arg);
}

void metadata_observe(struct metadata *metadata, struct metadata_observer *observer)
{
    list_append(&metadata->observers, &observer->link);
}

const struct live_broker *metadata_broker(const struct metadata *metadata, int32_t id)
{
    if (!metadata->brokers.count)
        return NULL;
    return bsearch(&(struct live_broker){.id = id}, metadata->brokers.items,
                   metadata->brokers.count, sizeof(struct live_broker), compare_brokers);
}

const struct broker_address *metadata_address(const struct metadata *metadata, int32_t broker_id,
                                              const char *listener)
{
    const struct live_broker *broker = metadata_broker(metadata, broker_id);
    if (!broker)
        return NULL;
    VEC_EACH (address, &broker->addresses)
        if (strcmp(address->listener, listener) == 0)
            return address;
    return NULL;
}

const struct topic_metadata *metadata_topic(const struct metadata *metadata, struct slice name)
{
    return map_get(&metadata->topics, name);
}

const struct topic_metadata *metadata_topic_by_id(const struct metadata *metadata, struct uuid id)
{
    return map_get(&metadata->topics_by_id, SLICE_OF(id));
}

const struct partition_metadata *metadata_partition(const struct metadata *metadata,
                                                    struct slice topic, int32_t index)
{
    const struct topic_metadata *found = metadata_topic(metadata, topic);
    if (!found || index < 0 || (size_t)index >= found->partitions.count)
        return NULL;
    return found->partitions.items[index];
}
