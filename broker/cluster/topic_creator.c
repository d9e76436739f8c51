#include "cluster/topic_creator.h"

#include "cluster/metadata.h"
#include "cluster/placement.h"
#include "cluster/topic_writer.h"
#include "config/budget.h"
#include "config/topic_name.h"
#include "os/note.h"

enum {
    /* Clients ask again and again, and need not fill the notes. */
    COMPLAINT_PAUSE_MS = 10 * 1000,
    /* Bounds what a client can queue while ZooKeeper is away. */
    MAX_UNDER_WAY = 10 * 1000,
};

struct topic_creator {
    struct os *os;
    struct zk_scope *scope;
    const struct broker_config *config;
    const struct metadata *metadata;
    struct map under_way; /* Names, to themselves. */
    int64_t quiet_until_ms;
};

struct topic_creator *topic_creator_new(struct os *os, struct zk_client *zk,
                                        const struct broker_config *config,
                                        const struct metadata *metadata)
{
    struct topic_creator *creator = NEW(struct topic_creator);
    *creator = (struct topic_creator){.os = os, .config = config, .metadata = metadata};
    creator->scope = zk_scope_open(zk, (struct zk_observer){0});
    return creator;
}

void topic_creator_free(struct topic_creator *creator)
{
    if (!creator)
        return;
    zk_scope_close(creator->scope);
    map_free(&creator->under_way);
    free(creator);
}

static void complain(struct topic_creator *creator, struct slice topic, const char *reason)
{
    if (creator->os->now_ms < creator->quiet_until_ms)
        return;
    creator->quiet_until_ms = creator->os->now_ms + COMPLAINT_PAUSE_MS;
    note_warn(creator->os, "cannot create topic %.*s: %s", SLICE_ARGS(topic), reason);
}

static void written(void *arg, struct slice topic, enum zk_error error)
{
    struct topic_creator *creator = arg;
    free(map_remove(&creator->under_way, topic));
    if (!error)
        note_info(creator->os, "created topic %.*s, as a client asked for it", SLICE_ARGS(topic));
    else if (error != ZK_NODE_EXISTS && error != ZK_ABANDONED)
        complain(creator, topic, zk_error_text(error));
}

static bool collides(const struct metadata *metadata, struct slice topic)
{
    if (!topic_name_may_collide(topic))
        return false;
    MAP_EACH (other, &metadata->topics, struct topic_metadata) {
        if (!slice_is(topic, other->name) && topic_names_collide(topic, slice_from(other->name)))
            return true;
    }
    return false;
}

struct shape {
    int32_t partition_count;
    int32_t replication_factor;
    const char *factor_setting;
};

static struct shape shape_of(const struct broker_config *config, struct slice topic)
{
    if (slice_is(topic, OFFSETS_TOPIC))
        return (struct shape){config->offsets_topic_num_partitions,
                              config->offsets_topic_replication_factor,
                              "offsets.topic.replication.factor"};
    if (slice_is(topic, TRANSACTION_TOPIC))
        return (struct shape){config->transaction_state_log_num_partitions,
                              config->transaction_state_log_replication_factor,
                              "transaction.state.log.replication.factor"};
    return (struct shape){config->num_partitions, config->default_replication_factor,
                          "default.replication.factor"};
}

static enum kafka_error place(struct topic_creator *creator, struct slice topic,
                              struct arena *arena, struct zk_topic_node *node)
{
    struct shape shape = shape_of(creator->config, topic);
    size_t count = creator->metadata->brokers.count;
    struct placement_broker *brokers = ARENA_NEW(arena, struct placement_broker, count);
    for (size_t i = 0; i < count; i++) {
        const struct live_broker *broker = &creator->metadata->brokers.items[i];
        brokers[i] = (struct placement_broker){broker->id, broker->rack};
    }
    struct placement placement = {
        .brokers = brokers,
        .broker_count = count,
        .partition_count = shape.partition_count,
        .replication_factor = shape.replication_factor,
    };
    placement.start = (uint32_t)os_random(creator->os);
    placement.shift = (uint32_t)os_random(creator->os);
    node->partition_count = (size_t)placement.partition_count;

    struct problem problem;
    enum kafka_error error = placement_assign(&placement, arena, &node->partitions, &problem);
    if (error == KAFKA_INVALID_REPLICATION_FACTOR)
        complain(
            creator, topic,
            arena_printf(arena, "%s The factor is set by %s.", problem.text, shape.factor_setting)
                .data);
    else if (error)
        complain(creator, topic, problem.text);
    return error;
}

static void start_writing(struct topic_creator *creator, struct slice topic, struct arena *arena,
                          const struct zk_topic_node *node)
{
    struct overrides settings = {0};
    if (slice_is(topic, OFFSETS_TOPIC)) {
        overrides_set(&settings, SLICE("compression.type"), SLICE("producer"));
        overrides_set(&settings, SLICE("cleanup.policy"), SLICE("compact"));
        overrides_set(&settings, SLICE("segment.bytes"),
                      arena_printf(arena, "%d", creator->config->offsets_topic_segment_bytes));
    } else if (slice_is(topic, TRANSACTION_TOPIC)) {
        overrides_set(&settings, SLICE("compression.type"), SLICE("uncompressed"));
        overrides_set(&settings, SLICE("cleanup.policy"), SLICE("compact"));
        overrides_set(&settings, SLICE("min.insync.replicas"),
                      arena_printf(arena, "%d", creator->config->transaction_state_log_min_isr));
        overrides_set(
            &settings, SLICE("segment.bytes"),
            arena_printf(arena, "%d", creator->config->transaction_state_log_segment_bytes));
        overrides_set(&settings, SLICE("unclean.leader.election.enable"), SLICE("false"));
    }
    char *name = slice_dup(topic);
    map_add(&creator->under_way, slice_from(name), name);
    topic_write(creator->scope, topic, node, &settings, written, creator);
    overrides_free(&settings);
}

static bool has_room(struct topic_creator *creator, struct slice topic)
{
    int64_t coming = ((int64_t)creator->under_way.count + 1) * creator->config->num_partitions;
    if (topic_name_is_internal(topic) ||
        creator->metadata->partition_count + coming <= budget_partitions(creator->config))
        return true;
    limit_count(creator->os, LIMIT_PARTITIONS);
    complain(creator, topic,
             "The cluster has no room for more partitions. Delete some topics, or raise "
             "odradek.max.partitions.");
    return false;
}

enum kafka_error topic_creator_auto_create(struct topic_creator *creator, struct slice topic)
{
    if (!topic_name_check(topic, NULL) || collides(creator->metadata, topic))
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    if (!creator->metadata->brokers.count || map_get(&creator->under_way, topic) ||
        creator->under_way.count >= MAX_UNDER_WAY)
        return KAFKA_LEADER_NOT_AVAILABLE;
    if (!has_room(creator, topic))
        return KAFKA_POLICY_VIOLATION;

    struct arena arena = {0};
    struct zk_topic_node node = {.id = os_random_uuid(creator->os)};
    enum kafka_error error = place(creator, topic, &arena, &node);
    if (!error)
        start_writing(creator, topic, &arena, &node);
    arena_free(&arena);
    return error ? error : KAFKA_LEADER_NOT_AVAILABLE;
}
