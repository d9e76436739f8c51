/* CreateTopics, with Kafka's checks in Kafka's order. */
#include "cluster/topic_writer.h"
#include "config/describe.h"
#include "config/topic_name.h"
#include "config/topic_settings.h"
#include "controller/topic_admin.h"
#include "controller/topics.h"
#include "wire/messages.h"

enum {
    /* A few bytes ask for thousands, and each costs the controller time and memory. */
    PARTITIONS_PER_REQUEST = 100000
};

static enum kafka_error assign_as_listed(const struct create_topics_request_topic *in,
                                         struct arena *arena, struct zk_topic_node *node,
                                         struct problem *problem)
{
    if (in->num_partitions != -1 || in->replication_factor != -1)
        return REFUSE(KAFKA_INVALID_REQUEST, problem,
                      "Both numPartitions or replicationFactor and replicasAssignments were set. "
                      "Both cannot be used at the same time.");
    size_t count = node->partition_count = (size_t)in->assignments_count;
    node->partitions = ARENA_NEW(arena, struct assignment, count);
    WIRE_EACH (listed, in, assignments) {
        size_t index = (size_t)listed->partition_index;
        if (index >= count || node->partitions[index].replicas.count)
            return REFUSE(KAFKA_INVALID_REPLICA_ASSIGNMENT, problem,
                          "partitions should be a consecutive 0-based integer sequence");
        node->partitions[index].replicas = ids_of(listed->broker_ids, listed->broker_ids_count);
    }
    return check_listed_replicas(node->partitions, count, node->partitions[0].replicas.count, count,
                                 problem);
}

static enum kafka_error assign(struct term *term, const struct create_topics_request_topic *in,
                               struct arena *arena, struct zk_topic_node *node,
                               struct problem *problem)
{
    if (in->assignments_count > 0)
        return assign_as_listed(in, arena, node, problem);
    const struct broker_config *config = term->config;
    struct placement placement = placement_on_live_brokers(term, arena);
    placement.partition_count =
        in->num_partitions == -1 ? config->num_partitions : in->num_partitions;
    placement.replication_factor =
        in->replication_factor == -1 ? config->default_replication_factor : in->replication_factor;
    placement.start = (uint32_t)os_random(term->os);
    placement.shift = (uint32_t)os_random(term->os);
    node->partition_count = (size_t)placement.partition_count;
    return placement_assign(&placement, arena, &node->partitions, problem);
}

static enum kafka_error check_name_free(const struct term *term, struct slice name,
                                        struct problem *problem)
{
    const struct topic_view *topic = topic_find(term, name);
    if (topic && (topic->deleting || topic->delete_wanted))
        return REFUSE(KAFKA_TOPIC_ALREADY_EXISTS, problem, "Topic '%s' is marked for deletion.",
                      topic->name.data);
    if (topic || map_get(&term->topics_being_made, name))
        return REFUSE(KAFKA_TOPIC_ALREADY_EXISTS, problem, "Topic '%.*s' already exists.",
                      SLICE_ARGS(name));
    return KAFKA_NONE;
}

static const char *find_collision(const struct term *term, struct slice name)
{
    if (!topic_name_may_collide(name))
        return NULL;
    MAP_EACH (topic, &term->topics, struct topic_view) {
        if (topic_names_collide(name, topic->name))
            return topic->name.data;
    }
    MAP_EACH (other, &term->topics_being_made, struct topic_being_made) {
        if (topic_names_collide(name, slice_from(other->name)))
            return other->name;
    }
    return NULL;
}

static enum kafka_error plan_topic(struct term *term, const struct create_topics_request_topic *in,
                                   struct arena *arena, struct zk_topic_node *node,
                                   struct overrides *settings, struct problem *problem)
{
    enum kafka_error error = check_name_free(term, in->name, problem);
    if (!error)
        error = assign(term, in, arena, node, problem);
    if (error)
        return error;
    if (!topic_name_check(in->name, problem))
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    const char *rival = find_collision(term, in->name);
    if (rival)
        return REFUSE(KAFKA_INVALID_TOPIC_EXCEPTION, problem,
                      "Topic '%.*s' collides with existing topic: %s", SLICE_ARGS(in->name), rival);
    WIRE_EACH (setting, in, configs) {
        error = topic_settings_add(settings, setting->name, setting->value, problem);
        if (error)
            return error;
    }
    return topic_settings_check(term->config, settings, problem);
}

static void describe(struct config_descriptions defaults, const struct zk_topic_node *node,
                     const struct overrides *settings, struct arena *arena,
                     struct create_topics_response_topic *out)
{
    out->num_partitions = (int32_t)node->partition_count;
    out->replication_factor = (int16_t)node->partitions[0].replicas.count;
    struct arena scratch = {0};
    struct config_descriptions all = config_describe_over(defaults, settings, &scratch);
    WIRE_ARRAY(arena, out, configs, create_topics_response_config, all.count);
    for (size_t i = 0; i < all.count; i++) {
        out->configs[i].name = arena_copy(arena, slice_from(all.items[i].name));
        out->configs[i].value = arena_copy(arena, slice_from(all.items[i].value));
        out->configs[i].read_only = all.items[i].read_only;
        out->configs[i].config_source = (int8_t)all.items[i].source;
        out->configs[i].is_sensitive = all.items[i].sensitive;
    }
    arena_free(&scratch);
}

static void topic_written(void *arg, struct slice name, enum zk_error error)
{
    struct term *term = arg;
    if (error == ZK_ABANDONED || error == ZK_SESSION_ENDED)
        return;
    if (error && error != ZK_NODE_EXISTS)
        calls_refuse_topic(term, name, error);
    free(map_remove(&term->topics_being_made, name));
    term_wake(term);
}

static bool created(struct term *term, struct pending_call *pending, struct goal *goal)
{
    const struct create_topics_response_topic *out = goal->detail;
    const struct topic_view *topic = topic_find(term, goal->topic);
    if (!topic || uuid_is_zero(topic->id))
        return false;
    if (uuid_equal(topic->id, out->topic_id))
        return topic_at_rest(topic, goal);
    goal_refuse(pending, goal, KAFKA_TOPIC_ALREADY_EXISTS, "Topic '%s' already exists.",
                topic->name.data);
    return true;
}

static void start_writing(struct term *term, struct slice name, const struct zk_topic_node *node,
                          const struct overrides *settings)
{
    struct topic_being_made *topic = xcalloc(1, sizeof *topic + name.len + 1);
    topic->partition_count = node->partition_count;
    memcpy(topic->name, name.data, name.len);
    map_add(&term->topics_being_made, slice_from(topic->name), topic);
    topic_write(term->scope, name, node, settings, topic_written, term);
}

/* What the topics of one request share. */
struct creation {
    size_t placed; /* Partitions. */
    int64_t room;
    struct config_descriptions defaults;
};

static void create_topic(struct term *term, struct pending_call *pending,
                         const struct create_topics_request_topic *in, struct goal goal,
                         struct create_topics_response_topic *out, struct creation *creation)
{
    const struct create_topics_request *request = pending->call.request;
    struct arena arena = {0};
    struct zk_topic_node node = {0};
    struct overrides settings = {0};
    struct problem problem;
    enum kafka_error error = plan_topic(term, in, &arena, &node, &settings, &problem);
    if (!error)
        error = claim_partitions(term, node.partition_count, &creation->room, &problem);
    if (error)
        goal_refuse(pending, &goal, error, "%s", problem.text);
    else if (pending->call.version >= 5 && !out->topic_config_error_code &&
             !arena_is_full(pending->call.arena))
        describe(creation->defaults, &node, &settings, pending->call.arena, out);
    if (!error && !request->validate_only) {
        out->topic_id = node.id = os_random_uuid(term->os);
        start_writing(term, in->name, &node, &settings);
        VEC_PUSH(&pending->goals, goal);
    }
    creation->placed += node.partitions ? node.partition_count : 0;
    overrides_free(&settings);
    arena_free(&arena);
}

static void forget_failures(UNUSED struct term *term, struct pending_call *pending)
{
    struct create_topics_response *response = pending->call.response;
    WIRE_EACH (out, response, topics) {
        if (!out->error_code)
            continue;
        out->num_partitions = out->replication_factor = -1;
        out->configs_count = 0;
        if (out->error_code != KAFKA_REQUEST_TIMED_OUT)
            out->topic_id = (struct uuid){0};
    }
}

void serve_create_topics(struct term *term, struct pending_call *pending)
{
    const struct create_topics_request *request = pending->call.request;
    struct create_topics_response *response = pending->call.response;
    pending->reached = created;
    pending->conclude = forget_failures;
    pending->timeout_ms = request->timeout_ms;
    struct arena scratch = {0};
    struct creation creation = {0};
    if (term) {
        creation.room = partition_room(term);
        creation.defaults = config_describe_topic_defaults(term->config, &scratch);
    }
    struct mentions mentions = {0};
    WIRE_EACH (in, request, topics)
        mentions_add(&mentions, in->name);
    struct create_topics_response_topic *out = WIRE_ARRAY(
        pending->call.arena, response, topics, create_topics_response_topic, mentions.all.count);
    WIRE_EACH (in, request, topics) {
        if (!mentions_take(&mentions, in->name))
            continue;
        struct goal goal = {in->name, 0, out, &out->error_code, &out->error_message};
        out->name = in->name;
        out->error_message = SLICE_NULL;
        if (!asker_could(pending->call.asker, ACL_DESCRIBE_CONFIGS, ACL_TOPIC, in->name))
            out->topic_config_error_code = KAFKA_TOPIC_AUTHORIZATION_FAILED;
        if (!term)
            goal_refuse_not_controller(pending, &goal);
        else if (mentions_repeated(&mentions, in->name))
            goal_refuse(pending, &goal, KAFKA_INVALID_REQUEST,
                        "Found multiple entries for this topic.");
        else if (slice_is(in->name, "__cluster_metadata"))
            goal_refuse(pending, &goal, KAFKA_TOPIC_AUTHORIZATION_FAILED,
                        "Creation of internal topic __cluster_metadata is prohibited.");
        else if (!asker_may_create_topic(pending->call.asker, in->name))
            goal_refuse(pending, &goal, KAFKA_TOPIC_AUTHORIZATION_FAILED, ACL_DENIED_TEXT);
        else if (creation.placed >= PARTITIONS_PER_REQUEST)
            goal_refuse(pending, &goal, KAFKA_POLICY_VIOLATION,
                        "The request already has %zu partitions. Create this topic in another.",
                        creation.placed);
        else
            create_topic(term, pending, in, goal, out, &creation);
        out++;
    }
    mentions_free(&mentions);
    arena_free(&scratch);
}
