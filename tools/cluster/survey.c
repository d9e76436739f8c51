#include "tools/cluster/survey.h"

#include "config/describe.h"
#include "config/topic_name.h"
#include "tools/cli/output.h"
#include "tools/cluster/addresses.h"
#include "tools/cluster/brokers.h"
#include "tools/cluster/credentials.h"
#include "tools/cluster/keeper.h"
#include "wire/base/nearest.h"

#define MINIMUM "min.insync.replicas"

enum {
    PATIENCE_MS = 4000,
    RETRY_MS = 50,
};

/* Waits for the first reading, however long, as long as it gets on. */
static bool survey_await(struct cli *cli, struct mirror *mirror, struct problem *problem)
{
    for (size_t answers = 0; !cli_await(cli, &mirror->loaded, PATIENCE_MS);
         answers = mirror->answers) {
        if (answers == mirror->answers)
            return problem_set(problem, "ZooKeeper at %s has stopped answering. Try again.",
                               cli->keeper->address);
    }
    return true;
}

void survey_follow(struct cli *cli, struct mirror *mirror,
                   void (*on_change)(void *arg, const struct change *change), void *arg)
{
    struct problem problem;
    if (!keeper_find(cli, &problem) || !keeper_has_cluster(cli, &problem))
        fail("%s", problem.text);
    mirror_start(mirror, cli->os, cli->keeper->client,
                 (struct mirror_options){.follow = true,
                                         .security_protocol = credentials_protocol(cli),
                                         .on_change = on_change,
                                         .arg = arg});
    if (!survey_await(cli, mirror, &problem))
        fail("%s", problem.text);
}

static void complain_of_znode(UNUSED void *arg, const struct change *change)
{
    complain("%s is left out, as it cannot be read: %s.", change->path, change->why);
}

static bool ask_zookeeper(struct cli *cli, const char *topic, struct picture *picture,
                          struct problem *problem)
{
    struct mirror mirror;
    mirror_start(&mirror, cli->os, cli->keeper->client,
                 (struct mirror_options){.only_topic = topic, .on_change = complain_of_znode});
    bool loaded = survey_await(cli, &mirror, problem);
    mirror_stop(&mirror);
    *picture = mirror.picture;
    if (!loaded)
        picture_free(picture);
    return loaded;
}

static void take_topic(struct picture *picture, const struct metadata_response_topic *described,
                       struct arena *arena)
{
    size_t count = (size_t)described->partitions_count;
    if (count == 0 || !topic_name_check(described->name, NULL) ||
        picture_topic(picture, described->name))
        return;
    struct seen_topic *topic = picture_add_topic(picture, described->name);
    struct assignment *assignments = ARENA_NEW(arena, struct assignment, count);
    topic_assign(topic, assignments, count);
    WIRE_EACH (each, described, partitions) {
        size_t index = (size_t)each->partition_index;
        if (index >= count)
            continue;
        struct seen_partition *partition = &topic->partitions.items[index];
        partition->leader = each->leader_id;
        partition->leader_epoch = each->leader_epoch;
        partition_set_isr(partition, ids_of(each->isr_nodes, each->isr_nodes_count));
        assignments[index].replicas = ids_of(each->replica_nodes, each->replica_nodes_count);
    }
    topic_assign(topic, assignments, count);
}

static bool ask_broker(struct cli *cli, const char *topic, struct picture *picture,
                       struct problem *problem)
{
    struct arena arena = {0};
    const struct metadata_response *metadata =
        brokers_try(cli, problem) ? brokers_metadata(cli, topic, &arena, problem) : NULL;
    if (metadata) {
        picture->from_broker = true;
        picture->cluster_id = slice_dup(metadata->cluster_id);
        picture->controller_id = metadata->controller_id;
        WIRE_EACH (broker, metadata, brokers) {
            char *address = xprintf("%.*s:%d", SLICE_ARGS(broker->host), broker->port);
            picture_add_broker(picture,
                               (struct seen_broker){broker->node_id, UNKNOWN,
                                                    slice_dup(broker->rack), .address = address});
        }
        WIRE_EACH (described, metadata, topics)
            take_topic(picture, described, &arena);
    }
    arena_free(&arena);
    return metadata != NULL;
}

bool survey_try(struct cli *cli, const char *topic, struct picture *picture,
                struct problem *problem)
{
    *picture = PICTURE_EMPTY;
    if (named_bootstrap(cli) && !named_zookeeper(cli))
        return ask_broker(cli, topic, picture, problem);
    if (keeper_find(cli, problem) && keeper_has_cluster(cli, problem))
        return ask_zookeeper(cli, topic, picture, problem);
    struct problem second;
    return !named_zookeeper(cli) && ask_broker(cli, topic, picture, &second);
}

static struct picture survey_or_exit(struct cli *cli, const char *topic)
{
    struct picture picture;
    struct problem problem;
    if (!survey_try(cli, topic, &picture, &problem))
        fail("%s", problem.text);
    return picture;
}

struct picture survey(struct cli *cli, const char *topic)
{
    struct problem problem;
    if (topic && !topic_name_check(slice_from(topic), &problem))
        fail("%s", problem.text);
    struct picture picture = survey_or_exit(cli, topic);
    if (!topic || picture_topic(&picture, slice_from(topic)))
        return picture;

    picture = survey_or_exit(cli, NULL);
    struct nearest nearest = nearest_to(slice_from(topic));
    MAP_EACH (other, &picture.topics, struct seen_topic)
        nearest_offer(&nearest, other->name);
    if (nearest.best)
        fail("there is no topic '%s'. Did you mean %s?", topic, nearest.best);
    fail("there is no topic '%s'. See odradek topic list.", topic);
}

static struct call describe_call(int32_t broker_id, const struct describe_configs_request *request)
{
    return (struct call){broker_id, API_DESCRIBE_CONFIGS, 2, .body = request};
}

bool survey_minimums(struct cli *cli, struct picture *picture, bool every_topic)
{
    struct slice key = SLICE(MINIMUM);
    struct describe_configs_request request = {
        .resources = ARENA_NEW(&cli->arena, struct describe_configs_request_resource,
                               picture->topics.count)};
    MAP_EACH (topic, &picture->topics, struct seen_topic) {
        size_t counts[HEALTH_KINDS] = {0};
        topic_count_health(picture, topic, counts);
        if (every_topic || counts[UNDER_REPLICATED] > 0)
            request.resources[request.resources_count++] =
                (struct describe_configs_request_resource){RESOURCE_TOPIC, slice_from(topic->name),
                                                           &key, 1};
    }
    if (request.resources_count == 0)
        return true;
    struct problem problem;
    if (picture->brokers.count == 0 || !brokers_try(cli, &problem))
        return false;
    const struct describe_configs_response *response =
        brokers_try_call(cli, describe_call(brokers_any(cli), &request), &problem);
    if (!response)
        return false;
    WIRE_EACH (result, response, results) {
        struct seen_topic *topic = picture_topic(picture, result->resource_name);
        int32_t minimum;
        if (topic && slice_to_i32(settings_value(result, key), &minimum))
            topic->min_insync_replicas = minimum;
    }
    return true;
}

struct span survey_partitions(const struct seen_topic *topic, const char *argument)
{
    size_t count = topic->partitions.count;
    if (!argument)
        return (struct span){0, count};
    size_t index = (size_t)cli_number("the partition", argument, 0, (int64_t)count - 1);
    return (struct span){index, index + 1};
}

const struct describe_configs_response_result *survey_settings(struct cli *cli, const char *topic)
{
    struct describe_configs_request_resource resource = {RESOURCE_TOPIC, slice_from(topic), NULL,
                                                         -1};
    struct describe_configs_request request = {.resources = &resource, .resources_count = 1};
    const struct describe_configs_response_result *result;
    /* A broker hears of a new topic a little after ZooKeeper has it. */
    for (int64_t deadline_ms = cli->os->now_ms + PATIENCE_MS;; cli_pause(cli, RETRY_MS)) {
        const struct describe_configs_response *response =
            brokers_call(cli, describe_call(brokers_any(cli), &request));
        if (response->results_count != 1)
            fail("the broker did not describe %s.", topic);
        result = response->results;
        if (result->error_code != KAFKA_UNKNOWN_TOPIC_OR_PARTITION ||
            cli->os->now_ms >= deadline_ms)
            break;
    }
    brokers_check(result->error_code, result->error_message, "read the settings of %s", topic);
    return result;
}

struct slice settings_value(const struct describe_configs_response_result *settings,
                            struct slice name)
{
    WIRE_EACH (entry, settings, configs) {
        if (slice_equal(entry->name, name))
            return entry->value;
    }
    return SLICE_NULL;
}
