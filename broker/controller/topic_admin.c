#include "controller/topic_admin.h"

#include <inttypes.h>

#include "config/budget.h"

#include "controller/names.h"
#include "controller/partitions.h"

enum {
    /* A list may name brokers that never come, and the work on one grows with its square. */
    MOST_LISTED_REPLICAS = 256
};

struct placement placement_on_live_brokers(const struct term *term, struct arena *arena)
{
    struct placement_broker *brokers =
        ARENA_NEW(arena, struct placement_broker, term->brokers.count);
    size_t count = 0;
    VEC_EACH (broker, &term->brokers) {
        if ((*broker)->channel)
            brokers[count++] = (struct placement_broker){(*broker)->id, (*broker)->node.rack};
    }
    return (struct placement){.brokers = brokers, .broker_count = count};
}

enum kafka_error check_listed_replicas(const struct assignment *assignments, size_t count,
                                       size_t factor, size_t total, struct problem *problem)
{
    if (factor > MOST_LISTED_REPLICAS)
        return REFUSE(KAFKA_INVALID_REPLICA_ASSIGNMENT, problem,
                      "A partition can have at most %d replicas, not %zu.", MOST_LISTED_REPLICAS,
                      factor);
    int32_t max_id = 0;
    for (size_t i = 0; i < count; i++) {
        struct ids replicas = assignments[i].replicas;
        if (!replicas.count || !ids_valid(replicas))
            return REFUSE(
                KAFKA_INVALID_REPLICA_ASSIGNMENT, problem,
                "The replica list of partition %zu is empty, names a broker twice, or has "
                "a negative id.",
                total - count + i);
        if (replicas.count != factor)
            return REFUSE(KAFKA_INVALID_REPLICA_ASSIGNMENT, problem,
                          "All partitions should have the same number of replicas: partition %zu "
                          "has %zu, and partition 0 has %zu.",
                          total - count + i, replicas.count, factor);
        IDS_EACH (id, replicas)
            max_id = *id > max_id ? *id : max_id;
    }
    if (!zk_topic_node_fits((int64_t)total, (int64_t)factor, max_id))
        return REFUSE(KAFKA_INVALID_PARTITIONS, problem,
                      "%zu partitions do not fit in one topic's znode. Use several topics.", total);
    return KAFKA_NONE;
}

bool topic_at_rest(const struct topic_view *topic, struct goal *goal)
{
    for (struct partition_view *partition; (partition = partition_of(topic, goal->index));
         goal->index++) {
        if (topic->unborn || !partition_at_rest(partition))
            return false;
    }
    return true;
}

void mentions_add(struct mentions *mentions, struct slice name)
{
    if (!names_add(&mentions->all, name))
        names_add(&mentions->repeated, name);
}

bool mentions_take(struct mentions *mentions, struct slice name)
{
    char *first = map_remove(&mentions->all, name);
    bool taken = first != NULL;
    free(first);
    return taken;
}

bool mentions_repeated(const struct mentions *mentions, struct slice name)
{
    return map_get(&mentions->repeated, name) != NULL;
}

void mentions_free(struct mentions *mentions)
{
    names_free(&mentions->all);
    names_free(&mentions->repeated);
}

int64_t partition_room(const struct term *term)
{
    size_t count = 0;
    MAP_EACH (topic, &term->topics, struct topic_view)
        count += topic->partitions.count + topic->growth.count;
    MAP_EACH (topic, &term->topics_being_made, struct topic_being_made)
        count += topic->partition_count;
    return budget_partitions(term->config) - (int64_t)count;
}

enum kafka_error claim_partitions(const struct term *term, size_t count, int64_t *room,
                                  struct problem *problem)
{
    if ((int64_t)count <= *room) {
        *room -= (int64_t)count;
        return KAFKA_NONE;
    }
    limit_count(term->os, LIMIT_PARTITIONS);
    return REFUSE(KAFKA_POLICY_VIOLATION, problem,
                  "The cluster has room for %" PRId64 " more of its %" PRId64 " partitions. "
                  "Delete some topics, or raise odradek.max.partitions.",
                  max_i64(*room, 0), budget_partitions(term->config));
}
