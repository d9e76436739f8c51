#include "integration-tests/sim/clients/orders.h"

enum {
    TIMEOUT_MS = 500,
    RESOURCE_TOPIC = 2
};

#define NEW_REQUEST(arena, name) ((struct name *)wire_new(&name##_type, arena, 1))

static int32_t *copy_ids(struct arena *arena, struct ids ids)
{
    return memcpy(ARENA_NEW(arena, int32_t, ids.count), ids.items, ids.count * sizeof(int32_t));
}

struct order order_create_topic(struct arena *arena, const struct topic_plan *plan)
{
    struct create_topics_request *request = NEW_REQUEST(arena, create_topics_request);
    request->timeout_ms = TIMEOUT_MS;
    struct create_topics_request_topic *topic =
        WIRE_ARRAY(arena, request, topics, create_topics_request_topic, 1);
    topic->name = slice_from(plan->name);
    topic->num_partitions = plan->replicas.count ? -1 : plan->partitions - plan->grows;
    topic->replication_factor = plan->replicas.count ? -1 : plan->replication_factor;
    if (plan->replicas.count) {
        WIRE_ARRAY(arena, topic, assignments, create_topics_request_assignment, 1);
        topic->assignments->broker_ids = copy_ids(arena, plan->replicas);
        topic->assignments->broker_ids_count = (int32_t)plan->replicas.count;
    }
    struct create_topics_request_config *config =
        WIRE_ARRAY(arena, topic, configs, create_topics_request_config, plan->settings.count);
    VEC_EACH (setting, &plan->settings)
        *config++ = (struct create_topics_request_config){.name = slice_from(setting->name),
                                                          .value = slice_from(setting->value)};
    return (struct order){API_CREATE_TOPICS, request};
}

struct order order_grow_topic(struct arena *arena, const struct topic_plan *plan)
{
    struct create_partitions_request *request = NEW_REQUEST(arena, create_partitions_request);
    request->timeout_ms = TIMEOUT_MS;
    struct create_partitions_request_topic *topic =
        WIRE_ARRAY(arena, request, topics, create_partitions_request_topic, 1);
    topic->name = slice_from(plan->name);
    topic->count = plan->partitions;
    topic->assignments_count = -1;
    return (struct order){API_CREATE_PARTITIONS, request};
}

struct order order_delete_topic(struct arena *arena, const char *topic)
{
    struct delete_topics_request *request = NEW_REQUEST(arena, delete_topics_request);
    request->timeout_ms = TIMEOUT_MS;
    WIRE_ARRAY(arena, request, topics, delete_topics_request_topic, 1)->name = slice_from(topic);
    return (struct order){API_DELETE_TOPICS, request};
}

struct order order_set(struct arena *arena, const char *topic, struct setting setting)
{
    struct incremental_alter_configs_request *request =
        NEW_REQUEST(arena, incremental_alter_configs_request);
    struct incremental_alter_configs_request_resource *resource =
        WIRE_ARRAY(arena, request, resources, incremental_alter_configs_request_resource, 1);
    resource->resource_type = RESOURCE_TOPIC;
    resource->resource_name = slice_from(topic);
    WIRE_ARRAY(arena, resource, configs, incremental_alter_configs_request_config, 1);
    resource->configs->name = slice_from(setting.name);
    resource->configs->value = slice_from(setting.value);
    return (struct order){API_INCREMENTAL_ALTER_CONFIGS, request};
}

struct order order_election(struct arena *arena, const struct ledger *ledger, enum election kind)
{
    struct elect_leaders_request *request = NEW_REQUEST(arena, elect_leaders_request);
    request->election_type = (int8_t)kind;
    request->timeout_ms = TIMEOUT_MS;
    struct elect_leaders_request_topic *topic =
        WIRE_ARRAY(arena, request, topic_partitions, elect_leaders_request_topic, 1);
    topic->topic = slice_from(ledger->topic->name);
    topic->partitions = copy_ids(arena, ids_of(&ledger->index, 1));
    topic->partitions_count = 1;
    return (struct order){API_ELECT_LEADERS, request};
}

struct order order_reassignment(struct arena *arena, const struct ledger *ledger,
                                struct ids replicas)
{
    struct alter_partition_reassignments_request *request =
        NEW_REQUEST(arena, alter_partition_reassignments_request);
    WIRE_ARRAY(arena, request, topics, alter_partition_reassignments_request_topic, 1)->name =
        slice_from(ledger->topic->name);
    struct alter_partition_reassignments_request_partition *partition = WIRE_ARRAY(
        arena, request->topics, partitions, alter_partition_reassignments_request_partition, 1);
    partition->partition_index = ledger->index;
    if (replicas.count) {
        partition->replicas = copy_ids(arena, replicas);
        partition->replicas_count = (int32_t)replicas.count;
    }
    return (struct order){API_ALTER_PARTITION_REASSIGNMENTS, request};
}

struct order order_log_move(struct arena *arena, const struct ledger *ledger, const char *log_dir)
{
    struct alter_replica_log_dirs_request *request =
        NEW_REQUEST(arena, alter_replica_log_dirs_request);
    WIRE_ARRAY(arena, request, dirs, alter_replica_log_dirs_request_dir, 1)->path =
        slice_from(log_dir);
    struct alter_replica_log_dirs_request_topic *topic =
        WIRE_ARRAY(arena, request->dirs, topics, alter_replica_log_dirs_request_topic, 1);
    topic->name = slice_from(ledger->topic->name);
    topic->partitions = copy_ids(arena, ids_of(&ledger->index, 1));
    topic->partitions_count = 1;
    return (struct order){API_ALTER_REPLICA_LOG_DIRS, request};
}

struct order order_delete_records(struct arena *arena, struct ledger *ledger, int64_t below)
{
    ledger->deletable_below = max_i64(ledger->deletable_below, below);
    struct delete_records_request *request = NEW_REQUEST(arena, delete_records_request);
    request->timeout_ms = TIMEOUT_MS;
    WIRE_ARRAY(arena, request, topics, delete_records_request_topic, 1)->name =
        slice_from(ledger->topic->name);
    WIRE_ARRAY(arena, request->topics, partitions, delete_records_request_partition, 1);
    request->topics->partitions->partition_index = ledger->index;
    request->topics->partitions->offset = below;
    return (struct order){API_DELETE_RECORDS, request};
}
