#include "integration-tests/sim/scenarios/script.h"

#include <inttypes.h>

enum {
    CALL_TIMEOUT_MS = 30000,
    RETRY_PAUSE_MS = 50
};

struct script script;

bool script_expect(bool holds, const char *condition, const char *file, int line)
{
    if (!holds)
        sim_fail(script.sim, "%s:%d: %s no longer holds", file, line, condition);
    return true;
}

void prepare(int brokers, const char *settings)
{
    struct cluster *cluster = cluster_new(script.seed + 1, brokers);
    script = (struct script){script.seed + 1, cluster, .sim = cluster->sim};
    script.site = site_new(cluster, "client");
    cluster->keeps_notes = true;
    buf_printf(&cluster->settings,
               "zookeeper.session.timeout.ms=%d\nreplica.lag.time.max.ms=%d\n"
               "min.insync.replicas=2\nauto.leader.rebalance.enable=false\n%s",
               SESSION_MS, LAG_MS, settings);
    wiretap_install(&script.wiretap, cluster);
}

static void start_those_down(void)
{
    NODES_EACH (node, script.cluster)
        if (!node->process)
            node_start(node);
}

void start_cluster(void)
{
    start(script.cluster->size);
    AWAIT(cluster_controller(script.cluster));
    start_those_down();
    health_await(script.cluster, health_of_cluster);
}

void order_topic(struct ids replicas)
{
    struct topic_plan plan = {TOPIC, .replicas = replicas};
    while (!(script.ledger = ledger_find(script.cluster, SLICE(TOPIC), 0)))
        give_order(order_create_topic(&script.sim->arena, &plan));
}

void create_topic(struct ids replicas)
{
    order_topic(replicas);
    health_await(script.cluster, health_of_cluster);
}

void delete_topic(void)
{
    script.ledger->topic->transient = true;
    while (!script.ledger->deleted)
        give_order(order_delete_topic(&script.sim->arena, TOPIC));
    script.ledger->topic->transient = false;
}

void begin(int brokers, struct ids replicas, const char *settings)
{
    prepare(brokers, settings);
    start_cluster();
    create_topic(replicas);
    write_records(4);
    health_await(script.cluster, health_of_logs);
    ck_assert_int_eq(leader(), replicas.items[0]);
}

void expect_recovery(void)
{
    network_heal(script.sim->network);
    LIST_EACH (held, &script.wiretap.holds, struct hold, link)
        hold_release(held);
    NODES_EACH (node, script.cluster)
        if (node->process)
            process_resume(node->process);
    start_those_down();
    health_await(script.cluster, health_of_cluster);
    write_records(1);
    health_await(script.cluster, health_of_logs);
    health_compare_logs(script.cluster);
}

struct node *broker(int32_t id)
{
    return &script.cluster->nodes[id];
}

int32_t leader(void)
{
    return script.ledger->state.leader;
}

bool isr_is(struct ids members)
{
    return ids_same_members(script.ledger->state.isr, members);
}

bool is_leading(int32_t id)
{
    const struct replica *replica = audit_replica(broker(id), script.ledger);
    return replica && replica->role == ROLE_LEADER &&
           replica->leader_epoch == script.ledger->state.leader_epoch;
}

struct log_offsets offsets_on(int32_t id)
{
    const struct replica *replica = audit_replica(broker(id), script.ledger);
    if (!replica)
        sim_fail(script.sim, "broker%d has no role for %s", id, script.ledger->name);
    return *replica->offsets;
}

bool has_noted(int32_t id, const char *words)
{
    return strstr(buf_text(&broker(id)->notes), words);
}

void start(int32_t id)
{
    node_start(broker(id));
    AWAIT(node_is_registered(broker(id)));
}

void stop(int32_t id)
{
    node_stop(broker(id));
    AWAIT(!broker(id)->process);
}

void kill_and_cut_tail(int32_t id)
{
    struct node *node = broker(id);
    node_kill(node);
    node_mark_damaged(node);
    struct inode *segment = place_inode(
        (struct place){segments_folder(node, script.ledger), SLICE("00000000000000000000.log")});
    ck_assert_int_gt(segment->contents.size, 0);
    sim_trace(script.sim, "FAULT", "%s loses half of its log", node->host->name);
    contents_resize(&segment->contents, segment->contents.size / 2);
}

void damage_batch(int32_t id, int64_t offset)
{
    struct segment_cursor cursor = {0};
    struct buf batch = {0};
    struct batch_header header;
    ck_assert(segments_read(segments_folder(broker(id), script.ledger), &cursor, offset, &batch,
                            &header));
    sim_trace(script.sim, "FAULT", "offset %" PRId64 " rots on broker%d", offset, id);
    batch.data[batch.len - 1] ^= 1;
    contents_write((struct contents *)&cursor.segment->contents, batch.data, batch.len,
                   cursor.position);
    buf_free(&batch);
}

struct hold *hold(struct hold what)
{
    struct hold *held = ARENA_NEW(&script.sim->arena, struct hold, 1);
    *held = what;
    wiretap_hold(&script.wiretap, held);
    return held;
}

/* A reply lasts only during its callback, so it is encoded once more and decoded for keeps. */
static void keep_response(void *arg, const struct peer_reply *reply)
{
    struct call *pending = arg;
    pending->ended = true;
    if (line_answered(&pending->line, reply)) {
        const struct wire_api *api = wire_api_find(pending->api_key);
        struct chain chain = {0};
        struct problem problem;
        wire_encode(api->response, client_version(api->key), reply->body, &chain);
        struct slice bytes = arena_copy(&script.sim->arena, buf_slice(&chain.memory));
        pending->response = wire_decode(api->response, client_version(api->key), &bytes,
                                        &script.sim->arena, &problem);
        chain_free(&chain);
    }
    line_hang_up(&pending->line);
}

struct call *start_call(int32_t broker_id, int16_t api_key, const void *body)
{
    struct call *pending = ARENA_NEW(&script.sim->arena, struct call, 1);
    pending->line = line_named(script.site, "call");
    pending->api_key = api_key;
    process_enter(script.site->process);
    line_send(&pending->line, broker_id, api_key, body, CALL_TIMEOUT_MS, keep_response, pending);
    return pending;
}

const void *call(int32_t broker_id, int16_t api_key, const void *body)
{
    const struct call *pending = start_call(broker_id, api_key, body);
    AWAIT(pending->ended);
    if (!pending->response)
        sim_fail(script.sim, "broker%d does not answer %s", broker_id,
                 wire_api_find(api_key)->name);
    return pending->response;
}

void give_order(struct order order)
{
    sim_run_for(script.sim, RETRY_PAUSE_MS);
    AWAIT(cluster_controller(script.cluster));
    call(cluster_controller(script.cluster)->id, order.api_key, order.body);
}

enum kafka_error order_following(const char *name, struct uuid topic_id, int32_t leader_epoch,
                                 struct ids replicas)
{
    struct leader_and_isr_request_partition partition = {.leader = 2, .leader_epoch = leader_epoch};
    LEND_IDS(&partition, replicas, replicas);
    LEND_IDS(&partition, isr, replicas);
    struct leader_and_isr_request_topic topic = {.topic_name = slice_from(name),
                                                 .topic_id = topic_id,
                                                 .partition_states = &partition,
                                                 .partition_states_count = 1};
    struct leader_and_isr_request request = {.controller_id = 4,
                                             .controller_epoch =
                                                 (int32_t)script.cluster->books.controller_epoch,
                                             .broker_epoch = node_registration(broker(1)),
                                             .topic_states = &topic,
                                             .topic_states_count = 1};
    const struct leader_and_isr_response *response = call(1, API_LEADER_AND_ISR, &request);
    ck_assert_int_eq(response->error_code, KAFKA_NONE);
    return (enum kafka_error)response->topics[0].partition_errors[0].error_code;
}

struct call *start_write(int32_t broker_id, int16_t acks)
{
    struct parcel parcel = parcel_new(script.cluster, 1);
    struct call *write = start_call(
        broker_id, API_PRODUCE,
        parcel_request(&parcel, &script.sim->arena, SLICE(TOPIC), 0, acks, CALL_TIMEOUT_MS / 2));
    write->parcel = parcel;
    write->acks = acks;
    return write;
}

enum kafka_error finish_write(struct call *write)
{
    AWAIT(write->ended);
    if (!write->response)
        return KAFKA_NETWORK_EXCEPTION;
    const struct produce_response_partition *answer = parcel_answer(script.sim, write->response);
    if (!answer->error_code && write->acks == -1)
        parcel_acknowledged(&write->parcel, script.ledger, write->line.name, answer->base_offset);
    return (enum kafka_error)answer->error_code;
}

void write_records(int count)
{
    int64_t deadline_ms = sim_now_ms(script.sim) + 2 * CALL_TIMEOUT_MS;
    while (count > 0) {
        if (leader() > 0 && finish_write(start_write(leader(), -1)) == KAFKA_NONE)
            count--;
        else if (sim_now_ms(script.sim) < deadline_ms)
            sim_run_for(script.sim, RETRY_PAUSE_MS);
        else
            sim_fail(script.sim, "%s takes no writes", script.ledger->name);
    }
}

void commit_behind_the_back_of(int32_t follower)
{
    int64_t end = offsets_on(follower).end;
    struct call *write = start_write(leader(), -1);
    AWAIT(offsets_on(follower).end > end);
    network_route(broker(leader())->host, broker(follower)->host)->cut = true;
    ck_assert_int_eq(finish_write(write), KAFKA_NONE);
    ck_assert_int_lt(offsets_on(follower).high_watermark, ledger_end(script.ledger));
}

struct fetch_request *fetch_from(int64_t offset)
{
    struct arena *arena = &script.sim->arena;
    struct fetch_request *request = ARENA_NEW(arena, struct fetch_request, 1);
    fetch_request_init(request);
    struct fetch_request_topic *topic = WIRE_ARRAY(arena, request, topics, fetch_request_topic, 1);
    topic->topic_id = script.ledger->topic_id;
    struct fetch_request_partition *partition =
        WIRE_ARRAY(arena, topic, partitions, fetch_request_partition, 1);
    partition->fetch_offset = offset;
    partition->partition_max_bytes = 1;
    return request;
}
