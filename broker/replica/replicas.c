#include "replica/replicas.h"

#include "cluster/eligibility.h"
#include "net/net.h"
#include "replica/fetcher.h"
#include "replica/leading.h"
#include "replica/orders.h"
#include "replica/proposer.h"
#include "replica/repair.h"

static void reconfigure(struct replicas *replicas, struct hosted_topic *topic)
{
    topic->config = live_config_topic(replicas->parts.live_config, slice_from(topic->name));
    MAP_EACH (partition, &topic->partitions, struct partition) {
        if (partition->log)
            log_configure(partition->log, topic->config);
        if (partition->role == ROLE_LEADER)
            leading_on_settings(partition);
    }
}

static void on_settings_change(void *arg, const char *topic_name)
{
    struct replicas *replicas = arg;
    if (!topic_name) {
        MAP_EACH (topic, &replicas->topics, struct hosted_topic)
            reconfigure(replicas, topic);
        return;
    }
    struct hosted_topic *topic = map_get(&replicas->topics, slice_from(topic_name));
    if (topic)
        reconfigure(replicas, topic);
}

static void on_metadata(void *arg)
{
    struct replicas *replicas = arg;
    const struct metadata *metadata = replicas->parts.metadata;
    VEC_EACH (broker, &metadata->brokers) {
        const struct broker_address *address = metadata_address(
            metadata, broker->id, replicas->parts.config->inter_broker_listener_name);
        if (address)
            fetchers_locate(replicas, broker->id, address->host, address->port);
    }
}

/* The order to stop is lost if the controller that moved a partition away does not live to give it.
 */
static void on_partition_changed(void *arg, struct slice topic, int32_t index)
{
    struct replicas *replicas = arg;
    struct partition *partition = partition_get(replicas, topic, index);
    const struct partition_metadata *told =
        metadata_partition(replicas->parts.metadata, topic, index);
    if (partition && told && told->leader_epoch > partition->leader_epoch &&
        !ids_contain(ids_of(told->replicas, told->replicas_count), replicas->broker_id))
        partition_drop_role(partition);
}

static void on_partition_deleted(void *arg, struct slice topic, int32_t index)
{
    struct partition *partition = partition_get(arg, topic, index);
    if (partition)
        partition_drop_role(partition);
    replicas_forget_if_deleted(arg, topic);
}

/* Its logs stay, but must not serve a new topic of that name. */
static void on_topic_vanished(void *arg, const struct topic_metadata *topic)
{
    struct replicas *replicas = arg;
    struct hosted_topic *hosted = map_get(&replicas->topics, slice_from(topic->name));
    if (!hosted)
        return;
    MAP_EACH (partition, &hosted->partitions, struct partition)
        if (uuid_equal(partition->key.topic_id, topic->id))
            partition_drop_role(partition);
}

void replicas_forget_if_deleted(struct replicas *replicas, struct slice topic)
{
    if (!metadata_topic(replicas->parts.metadata, topic) && !map_get(&replicas->topics, topic))
        live_config_forget(replicas->parts.live_config, topic);
}

struct replicas *replicas_new(const struct replicas_parts *parts)
{
    struct replicas *replicas = NEW(struct replicas);
    replicas->os = parts->net->os;
    replicas->parts = *parts;
    replicas->broker_id = parts->config->broker_id;
    replicas->broker_epoch = -1;
    list_init(&replicas->role_observers);
    list_init(&replicas->fetchers);
    review_queue_init(&replicas->reviews_for_lag, replicas->os);
    review_queue_init(&replicas->reviews_soon, replicas->os);
    replicas->proposer = proposer_new(replicas);
    replicas->orders = orders_new(replicas);
    replicas->repair = repair_new(replicas);
    replicas->eligibility = eligibility_new(replicas->os, parts->zk, replicas->broker_id,
                                            leading_on_eligibility_revoked, replicas);

    replicas->metadata_observer =
        (struct metadata_observer){.on_update = on_metadata,
                                   .on_partition_changed = on_partition_changed,
                                   .on_partition_deleted = on_partition_deleted,
                                   .on_topic_vanished = on_topic_vanished,
                                   .arg = replicas};
    metadata_observe(parts->metadata, &replicas->metadata_observer);
    replicas->config_observer =
        (struct live_config_observer){.on_change = on_settings_change, .arg = replicas};
    live_config_observe(parts->live_config, &replicas->config_observer);
    return replicas;
}

void replicas_registered(struct replicas *replicas, int64_t broker_epoch)
{
    replicas->broker_epoch = broker_epoch;
    eligibility_registered(replicas->eligibility, broker_epoch);
}

void replicas_unregistered(struct replicas *replicas)
{
    replicas->lapses++;
}

void replicas_lose_log(struct replicas *replicas, struct log *log)
{
    struct partition *partition =
        partition_get(replicas, slice_from(log_topic(log)), log_partition(log));
    if (!partition || partition->log != log)
        return;
    partition_drop_role(partition);
    partition->log = NULL;
    partition->offsets = NULL;
}

static bool could_hand_over(const struct partition *partition)
{
    const struct leader *leader = &partition->leader;
    for (int32_t i = 0; i < leader->follower_count; i++)
        if (follower_in_isr(&leader->followers[i]) ||
            follower_is_fetching(&leader->followers[i], partition->replicas->os->now_ms))
            return true;
    return false;
}

bool replicas_could_hand_over(const struct replicas *replicas)
{
    MAP_EACH (topic, &replicas->topics, struct hosted_topic)
        MAP_EACH (partition, &topic->partitions, struct partition)
            if (could_hand_over(partition))
                return true;
    return false;
}

void replicas_stop(struct replicas *replicas)
{
    if (!replicas)
        return;
    orders_stop(replicas->orders);
    MAP_EACH (topic, &replicas->topics, struct hosted_topic)
        MAP_EACH (partition, &topic->partitions, struct partition)
            partition_drop_role(partition);
    fetchers_free(replicas);
    repair_free(replicas->repair);
    proposer_free(replicas->proposer);
    eligibility_free(replicas->eligibility);
    timer_stop(&replicas->reviews_for_lag.timer);
    timer_stop(&replicas->reviews_soon.timer);
    list_remove(&replicas->metadata_observer.link);
}

void replicas_free(struct replicas *replicas)
{
    if (!replicas)
        return;
    list_remove(&replicas->config_observer.link);
    orders_free(replicas->orders);
    MAP_EACH (topic, &replicas->topics, struct hosted_topic) {
        /* The last partition takes the topic with it. */
        size_t cursor = 0;
        for (uint32_t left = topic->partitions.count; left > 0; left--)
            partition_free(map_next(&topic->partitions, &cursor));
    }
    map_free(&replicas->topics);
    map_free(&replicas->partitions_by_id);
    free(replicas);
}

void replicas_observe(struct replicas *replicas, struct role_observer *observer)
{
    list_append(&replicas->role_observers, &observer->link);
}

struct partition *replicas_find(struct replicas *replicas, struct slice topic, int32_t index,
                                enum kafka_error *error)
{
    struct partition *partition = partition_get(replicas, topic, index);
    *error = KAFKA_NONE;
    if (partition && partition->role != ROLE_NONE)
        return partition;
    if (partition && !partition->log)
        *error = KAFKA_STORAGE_ERROR;
    else if (metadata_partition(replicas->parts.metadata, topic, index))
        *error = KAFKA_NOT_LEADER_OR_FOLLOWER;
    else
        *error = KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    return NULL;
}

struct partition *replicas_find_by_id(struct replicas *replicas, struct uuid topic_id,
                                      int32_t index, enum kafka_error *error)
{
    struct partition *partition =
        partition_get_by_id(replicas, (struct partition_key){topic_id, index});
    *error = KAFKA_NONE;
    if (partition && partition->role != ROLE_NONE)
        return partition;
    const struct topic_metadata *topic = metadata_topic_by_id(replicas->parts.metadata, topic_id);
    if (!topic)
        *error = KAFKA_UNKNOWN_TOPIC_ID;
    else if (replicas_find(replicas, slice_from(topic->name), index, error))
        *error = KAFKA_INCONSISTENT_TOPIC_ID;
    return NULL;
}

struct partition *replicas_find_leader(struct replicas *replicas, struct slice topic, int32_t index,
                                       enum kafka_error *error)
{
    struct partition *partition = replicas_find(replicas, topic, index, error);
    if (!partition || partition->role == ROLE_LEADER)
        return partition;
    *error = KAFKA_NOT_LEADER_OR_FOLLOWER;
    return NULL;
}

struct leader_hint replicas_leader_hint(struct replicas *replicas, struct slice topic,
                                        int32_t index)
{
    struct leader_hint hint = {NO_BROKER, -1};
    const struct partition_metadata *told =
        metadata_partition(replicas->parts.metadata, topic, index);
    if (told)
        hint = (struct leader_hint){told->leader, told->leader_epoch};
    /* An order arrives before the metadata that goes with it. */
    const struct partition *partition = partition_get(replicas, topic, index);
    if (partition && partition->leader_id >= 0 && partition->leader_epoch >= hint.epoch)
        hint = (struct leader_hint){partition->leader_id, partition->leader_epoch};
    return hint;
}
