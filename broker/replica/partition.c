#include "replica/partition.h"

#include "cluster/eligibility.h"
#include "os/note.h"
#include "replica/following.h"
#include "replica/leading.h"
#include "replica/waiter.h"
#include "zk/client.h"

struct partition *partition_get(const struct replicas *replicas, struct slice topic, int32_t index)
{
    const struct hosted_topic *hosted = map_get(&replicas->topics, topic);
    return hosted ? map_get(&hosted->partitions, SLICE_OF(index)) : NULL;
}

struct partition *partition_get_by_id(const struct replicas *replicas, struct partition_key key)
{
    return map_get(&replicas->partitions_by_id, SLICE_OF(key));
}

struct log *partition_log(const struct partition *partition)
{
    return partition->log;
}

static void on_log_change(void *arg)
{
    struct partition *partition = arg;
    if (partition->role == ROLE_LEADER)
        leading_on_write(partition);
    else if (partition->role == ROLE_FOLLOWER)
        following_on_write(partition);
}

static struct hosted_topic *host_topic(struct replicas *replicas, struct slice name)
{
    struct hosted_topic *topic = map_get(&replicas->topics, name);
    if (topic)
        return topic;
    topic = NEW(struct hosted_topic);
    topic->name = slice_dup(name);
    topic->config = live_config_topic(replicas->parts.live_config, name);
    map_add(&replicas->topics, slice_from(topic->name), topic);
    return topic;
}

/* Two directories can claim one id, if somebody copied one. Only the first is found by it. */
static void index_by_id(struct partition *partition)
{
    struct replicas *replicas = partition->replicas;
    if (!uuid_is_zero(partition->key.topic_id) && !partition_get_by_id(replicas, partition->key))
        map_add(&replicas->partitions_by_id, SLICE_OF(partition->key), partition);
}

struct partition *partition_new(struct replicas *replicas, struct log *log)
{
    struct partition *partition = NEW(struct partition);
    partition->replicas = replicas;
    partition->topic = host_topic(replicas, slice_from(log_topic(log)));
    partition->key = (struct partition_key){log_topic_id(log), log_partition(log)};
    partition->topic->id = partition->key.topic_id;
    partition->log = log;
    partition->offsets = log_offsets(log);
    partition->leader_id = NO_BROKER;
    partition->leader_epoch = -1;
    partition->partition_epoch = -1;
    list_init(&partition->waiters);

    map_add(&partition->topic->partitions, SLICE_OF(partition->key.index), partition);
    index_by_id(partition);
    log_configure(log, partition->topic->config);
    log_observe(log, (struct log_observer){on_log_change, partition});
    return partition;
}

void partition_adopt_topic_id(struct partition *partition, struct uuid topic_id)
{
    /* A fetcher asks either by name or by id. */
    bool was_following = partition->following.fetcher != NULL;
    following_stop(partition);
    log_adopt_topic_id(partition->log, topic_id);
    partition->key.topic_id = topic_id;
    if (uuid_is_zero(partition->topic->id))
        partition->topic->id = topic_id;
    index_by_id(partition);
    if (was_following)
        following_start(partition);
}

void partition_free(struct partition *partition)
{
    INVARIANT(partition->role == ROLE_NONE && !partition->truncating);
    struct replicas *replicas = partition->replicas;
    struct hosted_topic *topic = partition->topic;
    if (partition_get_by_id(replicas, partition->key) == partition)
        map_remove(&replicas->partitions_by_id, SLICE_OF(partition->key));
    map_remove(&topic->partitions, SLICE_OF(partition->key.index));
    free(partition);
    if (topic->partitions.count)
        return;
    map_remove(&replicas->topics, slice_from(topic->name));
    map_free(&topic->partitions);
    free(topic->name);
    free(topic);
}

static void announce_role(struct partition *partition)
{
    struct role_change change = {
        .topic = partition->topic->name,
        .index = partition->key.index,
        .role = partition->role,
        .leader_id = partition->leader_id,
        .leader_epoch = partition->leader_epoch,
        .partition_epoch = partition->partition_epoch,
        .partition = partition,
        .log = partition->log,
    };
    eligibility_role_changed(partition->replicas->eligibility, &change);
    LIST_EACH (observer, &partition->replicas->role_observers, struct role_observer, link)
        observer->on_role(observer->arg, &change);
}

/* Whatever the waiters do when they hear of it, they find a partition without a role. */
static void leave_role(struct partition *partition)
{
    if (partition->role == ROLE_LEADER)
        leading_stop(partition);
    following_stop(partition);
    partition->role = ROLE_NONE;
    waiters_dismiss(partition);
}

void partition_take_role(struct partition *partition, const struct partition_state *state)
{
    INVARIANT(!partition->truncating);
    struct replicas *replicas = partition->replicas;
    enum role role = state->leader_id == replicas->broker_id ? ROLE_LEADER : ROLE_FOLLOWER;
    partition->leader_id = state->leader_id;
    partition->leader_epoch = state->leader_epoch;
    partition->partition_epoch = state->partition_epoch;
    partition->replication_factor = (int32_t)state->replicas.count - state->adding_count;
    if (role != partition->role)
        leave_role(partition);
    following_stop(partition);
    partition->role = role;
    note_debug(replicas->os, "%s-%d: %s at leader epoch %d, from offset %lld",
               PARTITION_ARGS(partition), role == ROLE_LEADER ? "leading" : "following",
               state->leader_epoch, (long long)partition->offsets->next);

    if (role == ROLE_LEADER)
        leading_start(partition, state);
    waiters_wake(partition, PARTITION_NEW_EPOCH);
    announce_role(partition);
    if (role == ROLE_FOLLOWER)
        following_start(partition);
}

void partition_drop_role(struct partition *partition)
{
    if (partition->role == ROLE_NONE)
        return;
    partition->leader_id = NO_BROKER;
    leave_role(partition);
    announce_role(partition);
}

bool partition_may_be_deposed(const struct partition *partition)
{
    const struct replicas *replicas = partition->replicas;
    return partition->leader.follower_count > 0 &&
           (partition->lapses_when_ordered != replicas->lapses ||
            !zk_is_connected(replicas->parts.zk));
}
