/* Requests served by a whole broker, which each input gets afresh in the simulated world. Each part
 * is a frame. Every response must decode, and the broker must stop cleanly afterwards. */
#include <errno.h>

#include "broker.h"
#include "config/config_testing.h"
#include "integration-tests/fuzz/fuzz.h"
#include "integration-tests/fuzz/parts.h"
#include "integration-tests/fuzz/scramble.h"
#include "integration-tests/sim/world/network.h"
#include "integration-tests/sim/zookeeper/server.h"
#include "os/socket.h"
#include "wire/descriptor.h"
#include "wire/frame.h"
#include "wire/messages.h"

#define SETTINGS                                                               \
    "broker.id=1\nlisteners=PLAINTEXT://broker:9092\nlog.dirs=/a,/b\n"         \
    "zookeeper.connect=zookeeper:2181\ncontrolled.shutdown.enable=false\n"     \
    "group.initial.rebalance.delay.ms=0\ngroup.min.session.timeout.ms=1\n"     \
    "offsets.topic.num.partitions=1\ntransaction.state.log.num.partitions=1\n" \
    "transaction.state.log.min.isr=1\nlog.cleaner.dedupe.buffer.size=65536\n"

enum {
    PORT = 9092,
    PATIENCE_MS = 120 * 1000,
    SETTLE_MS = 200,
    RESPONSE_WAIT_MS = 100, /* Then the next request goes on a new connection. */
    RECEIVE_BYTES = 16 * 1024,
};

struct stage {
    struct sim *sim;
    struct zookeeper *zookeeper;
    struct broker_config *config;
    struct process *server;
    struct broker *broker; /* NULL once it has exited. */

    struct process *client;
    VEC(struct socket *) sockets;
    struct socket *socket; /* The one in use, or NULL. */
    struct buf unsent;
    struct buf received;
    struct slice member_id; /* The last that the broker gave out. */
};

static void broker_exited(void *arg, UNUSED int status)
{
    struct stage *stage = arg;
    stage->broker = NULL;
    process_exit(stage->server);
}

static void put_topic(struct stage *stage, const char *name, const char *id)
{
    struct arena *arena = &stage->sim->arena;
    zookeeper_put(stage->zookeeper, arena_printf(arena, "/brokers/topics/%s", name).data,
                  arena_printf(arena, "{\"topic_id\":\"%s\",\"partitions\":{\"0\":[1]}}", id).data);
}

static void begin(struct stage *stage)
{
    *stage = (struct stage){.sim = sim_new(1), .config = config_from(SETTINGS)};
    stage->sim->aborts_on_failure = true;
    stage->zookeeper = zookeeper_new(stage->sim);
    zookeeper_put(stage->zookeeper, "/brokers", "");
    zookeeper_put(stage->zookeeper, "/brokers/topics", "");
    put_topic(stage, SCRAMBLE_NAME, SCRAMBLE_TOPIC_ID);
    put_topic(stage, "__consumer_offsets", "AAAAAAAAAAAAAAAAAAABAA");
    put_topic(stage, "__transaction_state", "AAAAAAAAAAAAAAAAAAACAA");

    stage->client = process_start(sim_add_host(stage->sim, "client"));
    stage->server = process_start(sim_add_host(stage->sim, "broker"));
    stage->broker = broker_start(&stage->server->os, stage->config, broker_exited, stage);
    SIM_AWAIT(stage->sim, PATIENCE_MS, !broker_why_not_ready(stage->broker));
    sim_run_for(stage->sim, SETTLE_MS);
}

static void end(struct stage *stage)
{
    INVARIANT(stage->broker);
    process_enter(stage->server);
    broker_stop(stage->broker);
    SIM_AWAIT(stage->sim, PATIENCE_MS, !stage->broker);
    VEC_EACH (socket, &stage->sockets)
        socket_close(*socket);
    VEC_FREE(&stage->sockets);
    buf_free(&stage->unsent);
    buf_free(&stage->received);
    config_free(stage->config);
    zookeeper_free(stage->zookeeper);
    sim_free(stage->sim);
}

static void ignore(UNUSED void *arg, UNUSED unsigned ready)
{
}

/* The connection stays open, so that what waits on it goes on waiting. */
static void leave_connection(struct stage *stage)
{
    socket_want(stage->socket, 0);
    socket_on_ready(stage->socket, ignore, NULL);
    stage->socket = NULL;
}

static void hang_up(struct stage *stage)
{
    socket_close(stage->socket);
    stage->sockets.count--;
    stage->socket = NULL;
}

static void on_ready(void *arg, unsigned ready)
{
    struct stage *stage = arg;
    if ((ready & SOCKET_WRITABLE) && !(ready & SOCKET_BROKEN)) {
        ssize_t sent = socket_send(stage->socket, stage->unsent.data, stage->unsent.len, false);
        if (sent > 0) {
            stage->unsent.len -= (size_t)sent;
            memmove(stage->unsent.data, stage->unsent.data + sent, stage->unsent.len);
        }
        socket_want(stage->socket, SOCKET_READABLE | (stage->unsent.len ? SOCKET_WRITABLE : 0));
    }
    ssize_t got =
        socket_receive(stage->socket, buf_reserve(&stage->received, RECEIVE_BYTES), RECEIVE_BYTES);
    if (got > 0)
        stage->received.len += (size_t)got;
    else if (got != -EAGAIN)
        hang_up(stage);
}

/* Sends what is unsent. False if no response comes in time. */
static bool exchange(struct stage *stage, struct slice *response)
{
    struct os *os = process_enter(stage->client);
    if (!stage->socket) {
        stage->socket = socket_connect(os, "broker", PORT);
        socket_on_ready(stage->socket, on_ready, stage);
        VEC_PUSH(&stage->sockets, stage->socket);
    }
    stage->received.len = 0;
    socket_want(stage->socket, SOCKET_READABLE | SOCKET_WRITABLE);
    int64_t deadline_ms = sim_now_ms(stage->sim) + RESPONSE_WAIT_MS;
    while (stage->socket && sim_step(stage->sim, deadline_ms)) {
        struct slice received = buf_slice(&stage->received);
        if (parts_next(&received, response))
            return true;
    }
    if (stage->socket)
        leave_connection(stage);
    return false;
}

/* No mutation would guess a member id, so the common name stands for the last one. */
static bool put_member_id(const struct stage *stage, const struct wire_type *type, char *message)
{
    for (size_t i = 0; i < type->field_count; i++) {
        struct slice *value = (struct slice *)(message + type->fields[i].offset);
        if (strcmp(type->fields[i].name, "member_id") == 0 && slice_is(*value, SCRAMBLE_NAME)) {
            *value = stage->member_id;
            return true;
        }
    }
    return false;
}

static void check_response(struct stage *stage, const struct wire_api *api,
                           const struct request_header *header, struct slice frame,
                           struct arena *arena)
{
    int32_t correlation_id;
    struct problem problem;
    INVARIANT(frame_read_response_header(&frame, api, header->api_version, &correlation_id));
    const void *body = wire_decode(api->response, header->api_version, &frame, arena, &problem);
    INVARIANT(body && frame.len == 0 && correlation_id == header->correlation_id);
    const struct join_group_response *joined = body;
    if (api->key == API_JOIN_GROUP && joined->member_id.len)
        stage->member_id = arena_copy(&stage->sim->arena, joined->member_id);
}

static void serve(struct stage *stage, struct slice frame)
{
    struct arena arena = {0};
    struct problem problem;
    struct request_header header;
    struct slice rest = frame;
    const struct wire_api *api =
        frame_read_request_header(&rest, &header) ? wire_api_find(header.api_key) : NULL;
    void *body =
        api ? wire_decode(api->request, header.api_version, &rest, &arena, &problem) : NULL;

    struct chain out = {0};
    if (body && put_member_id(stage, api->request, body))
        frame_write_request(&out, &header, body);
    else
        parts_add(&out.memory, frame);
    stage->unsent.len = 0;
    buf_append(&stage->unsent, out.memory.data, out.memory.len);
    chain_free(&out);

    struct slice response;
    if (exchange(stage, &response) && body)
        check_response(stage, api, &header, response, &arena);
    arena_free(&arena);
}

static void run(struct slice input)
{
    struct stage stage;
    begin(&stage);
    for (struct slice frame; parts_next(&input, &frame);)
        serve(&stage, frame);
    if (input.len) { /* What is left has a size that is wrong. */
        stage.unsent.len = 0;
        buf_append(&stage.unsent, input.data, input.len);
        exchange(&stage, &input);
    }
    sim_run_for(stage.sim, SETTLE_MS);
    end(&stage);
}

/* Starting the broker costs more than many requests, so each step changes several. */
static void mutate(struct buf *input)
{
    for (size_t changes = 1 + fuzz_below(6); changes > 0; changes--)
        parts_mutate(input, fuzz_one_in(20) ? fuzz_mutate_bytes : scramble_request);
    if (fuzz_one_in(10))
        fuzz_mutate_bytes(input);
}

FUZZ_TARGET("requests", run, .mutate = mutate)
