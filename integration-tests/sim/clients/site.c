#include "integration-tests/sim/clients/site.h"

#include <errno.h>

enum {
    METADATA_TIMEOUT_MS = 200,
    LAST_ADD_PARTITIONS_OF_CLIENTS = 3,
};

struct line line_named(struct site *site, const char *kind)
{
    int number = ++site->cluster->books.clients;
    return (struct line){site, arena_printf(&site->sim->arena, "%s%d", kind, number).data, NULL,
                         -1};
}

int16_t client_version(int16_t api_key)
{
    if (api_key == API_ADD_PARTITIONS_TO_TXN)
        return LAST_ADD_PARTITIONS_OF_CLIENTS;
    return wire_api_find(api_key)->max_version;
}

void line_hang_up(struct line *line)
{
    peer_close(line->peer);
    line->peer = NULL;
}

void line_send(struct line *line, int32_t broker_id, int16_t api_key, const void *body,
               int64_t timeout_ms, peer_reply_cb *done, void *arg)
{
    struct site *site = line->site;
    if (broker_id < 1 || broker_id > site->cluster->size)
        sim_fail(site->sim, "%s was sent to broker %d, which does not exist", line->name,
                 broker_id);
    if (line->broker_id != broker_id)
        line_hang_up(line);
    if (!line->peer)
        line->peer = peer_open(&site->net, site->cluster->nodes[broker_id].host->name, NODE_PORT,
                               line->name);
    line->broker_id = broker_id;
    peer_send(line->peer, api_key, client_version(api_key), body, timeout_ms, done, arg);
}

bool line_answered(const struct line *line, const struct peer_reply *reply)
{
    if (reply->err == -EBADMSG)
        sim_fail(line->site->sim, "%s cannot decode a reply of broker%d", line->name,
                 line->broker_id);
    return !reply->err;
}

void line_expect_retriable(const struct line *line, const char *api, int error)
{
    switch (error) {
    case KAFKA_UNKNOWN_TOPIC_OR_PARTITION:
    case KAFKA_UNKNOWN_TOPIC_ID:
    case KAFKA_INCONSISTENT_TOPIC_ID:
    case KAFKA_LEADER_NOT_AVAILABLE:
    case KAFKA_NOT_LEADER_OR_FOLLOWER:
    case KAFKA_FENCED_LEADER_EPOCH:
    case KAFKA_UNKNOWN_LEADER_EPOCH:
    case KAFKA_OFFSET_NOT_AVAILABLE:
    case KAFKA_REQUEST_TIMED_OUT:
    case KAFKA_NOT_ENOUGH_REPLICAS:
    case KAFKA_NOT_ENOUGH_REPLICAS_AFTER_APPEND:
    case KAFKA_STORAGE_ERROR:
    case KAFKA_COORDINATOR_LOAD_IN_PROGRESS:
    case KAFKA_COORDINATOR_NOT_AVAILABLE:
    case KAFKA_NOT_COORDINATOR:
        return;
    default:
        sim_fail(line->site->sim, "broker%d answers %s by %s with %s", line->broker_id, api,
                 line->name, kafka_error_name(error));
    }
}

static void learn(struct site *site, struct target *target,
                  const struct metadata_response_topic *topic)
{
    WIRE_EACH (partition, topic, partitions) {
        if (partition->partition_index != target->index)
            continue;
        struct ledger *ledger = ledger_find_by_id(site->cluster, topic->topic_id, target->index);
        if (ledger == target->ledger && partition->leader_epoch < target->leader_epoch)
            continue;
        target->ledger = ledger;
        target->leader = partition->leader_id;
        target->leader_epoch = partition->leader_epoch;
    }
}

static void metadata_received(void *arg, const struct peer_reply *reply)
{
    struct site *site = arg;
    site->refreshing = false;
    if (!line_answered(&site->line, reply))
        return;
    const struct metadata_response *metadata = reply->body;
    site->controller_id = metadata->controller_id;
    WIRE_EACH (topic, metadata, topics)
        VEC_EACH (target, &site->targets)
            if (slice_equal(topic->name, (*target)->topic))
                learn(site, *target, topic);
}

int32_t site_any_broker(struct site *site)
{
    return (int32_t)sim_between(site->sim, 1, site->cluster->size);
}

static void ask_for_metadata(void *arg)
{
    struct site *site = arg;
    struct metadata_request request = {.topics_count = -1};
    bool stays = site->line.peer && sim_chance(site->sim, 50);
    line_send(&site->line, stays ? site->line.broker_id : site_any_broker(site), API_METADATA,
              &request, METADATA_TIMEOUT_MS, metadata_received, site);
}

void site_refresh(struct site *site)
{
    if (!site->refreshing)
        site_schedule(site, &site->refresh, 5, 60);
    site->refreshing = true;
}

void site_schedule(struct site *site, struct timer *timer, int64_t low_ms, int64_t high_ms)
{
    process_enter(site->process);
    timer_start(timer, sim_between(site->sim, low_ms, high_ms));
}

void site_back_off(struct site *site, struct timer *timer)
{
    site_refresh(site);
    site_schedule(site, timer, 20, 200);
}

struct target *site_target(struct site *site, const char *topic, int32_t index)
{
    VEC_EACH (target, &site->targets)
        if ((*target)->index == index && slice_is((*target)->topic, topic))
            return *target;
    struct target *target = ARENA_NEW(&site->sim->arena, struct target, 1);
    *target = (struct target){slice_from(topic), index, .leader = -1, .leader_epoch = -1};
    VEC_PUSH(&site->targets, target);
    return target;
}

struct site *site_new(struct cluster *cluster, const char *host_name)
{
    struct site *site = ARENA_NEW(&cluster->sim->arena, struct site, 1);
    site->cluster = cluster;
    site->sim = cluster->sim;
    site->process = process_start(sim_add_host(cluster->sim, host_name));
    site->timeout_ms = 1000;
    site->controller_id = -1;
    net_init(&site->net, &site->process->os);
    site->line = line_named(site, "metadata");
    timer_init(&site->refresh, &site->process->os, ask_for_metadata, site);
    return site;
}
