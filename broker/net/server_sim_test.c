/* Whom a server closes when it runs out of memory for traffic, or of descriptors. */
#include "net/server.h"

#include "config/config_testing.h"
#include "integration-tests/sim/world/network.h"
#include "integration-tests/sim/world/process.h"
#include "net/door.h"
#include "os/socket.h"
#include "wire/base/bytes.h"
#include "wire/base/unit_testing.h"

enum {
    PORT = 9092,
    LIMIT_BYTES = 1024 * 1024,
    HOARD_BYTES = 250 * 1024, /* The limit holds four, but not a fifth. */
    DESCRIPTORS = 64,
    MOST_CONNECTIONS = 17, /* With so many descriptors. */
    ROUND_TRIPS_MS = 20,
};

/* A request is the size of the reply that it wants. No client reads. */
struct client {
    struct socket *socket;
    struct connection *connection; /* NULL until it is accepted, and once it is closed. */
    int answers;
};

static struct {
    struct sim *sim;
    struct process *broker, *hog, *other;
    struct broker_config *config;
    struct net net;
    struct server *server;
    struct client clients[2 * MOST_CONNECTIONS];
    size_t connected, accepted;
    size_t peak_bytes;
} stage;

static bool on_frame(void *arg, struct frame frame)
{
    struct client *client = arg;
    size_t bytes = (size_t)load_i32(frame.data);
    memset(buf_extend(&connection_output(client->connection)->memory, bytes), 0, bytes);
    traffic_settle(client->connection);
    client->answers++;
    stage.peak_bytes = max_size(stage.peak_bytes, stage.net.traffic.used_bytes);
    return true;
}

static void on_close(void *arg)
{
    struct client *client = arg;
    client->connection = NULL;
}

static void on_accepted(UNUSED void *arg, struct connection *connection)
{
    struct client *client = &stage.clients[stage.accepted++];
    client->connection = connection;
    connection->handler = (struct connection_handler){on_frame, on_close, client};
}

static void begin(void)
{
    memset(&stage, 0, sizeof stage);
    stage.sim = sim_new(1);
    stage.sim->network->window_bytes = 4096;
    stage.sim->network->slowest_ms = 1;
    stage.hog = process_start(sim_add_host(stage.sim, "hog"));
    stage.other = process_start(sim_add_host(stage.sim, "other"));
    stage.broker = process_start(sim_add_host(stage.sim, "broker"));
    stage.broker->descriptor_limit = DESCRIPTORS;
    stage.config = config_from("listeners=PLAINTEXT://broker:9092");
    net_init(&stage.net, process_enter(stage.broker));
    struct problem problem;
    stage.server = server_open(&stage.net, stage.config, &problem);
    traffic_set_limit(&stage.net.traffic, LIMIT_BYTES);
    server_accept(stage.server, on_accepted, NULL);
}

static void end(void)
{
    process_enter(stage.broker);
    server_close(stage.server);
    net_destroy(&stage.net);
    process_exit(stage.broker);
    config_free(stage.config);
    sim_free(stage.sim);
}

static void settle(void)
{
    sim_run_for(stage.sim, ROUND_TRIPS_MS);
}

static struct client *connect_from(struct process *process)
{
    struct client *client = &stage.clients[stage.connected++];
    client->socket = socket_connect(process_enter(process), "broker", PORT);
    settle();
    return client;
}

static void send_request(const struct client *client, int32_t frame_bytes, int32_t reply_bytes)
{
    char bytes[2 * sizeof(int32_t)];
    store_i32(bytes, frame_bytes);
    store_i32(bytes + sizeof(int32_t), reply_bytes);
    ck_assert_int_eq(socket_send(client->socket, bytes, sizeof bytes, false), sizeof bytes);
}

static struct client *ask(struct client *client, int32_t reply_bytes)
{
    send_request(client, sizeof reply_bytes, reply_bytes);
    settle();
    return client;
}

static int open_connections(void)
{
    return stage.net.door->occupancy.connections;
}

/* As by writes that await replication. */
static void tie_up(size_t bytes)
{
    process_enter(stage.broker);
    traffic_charge(&stage.net.traffic, bytes);
}

UNIT_TEST(past_the_limit_the_stillest_hoarders_are_closed_and_no_more_than_need_be)
{
    begin();
    struct client *modest = ask(connect_from(stage.other), 100);
    struct client *hoarders[5];
    for (size_t i = 0; i < COUNT_OF(hoarders); i++) {
        ck_assert_int_eq(open_connections(), 1 + i);
        hoarders[i] = ask(connect_from(stage.hog), HOARD_BYTES);
    }
    for (size_t i = 0; i < COUNT_OF(hoarders); i++)
        ck_assert_int_eq(hoarders[i]->connection != NULL, i >= 2);
    ck_assert_int_eq(ask(modest, 100)->answers, 2);
    end();
}

UNIT_TEST(a_broker_that_hoards_is_closed_last)
{
    begin();
    struct client *follower = ask(connect_from(stage.other), HOARD_BYTES);
    follower->connection->is_broker = true;
    struct client *consumer = ask(connect_from(stage.hog), HOARD_BYTES);
    tie_up(LIMIT_BYTES * 5 / 8 - 1);
    settle();
    ck_assert(follower->connection && !consumer->connection);
    traffic_refund(&stage.net.traffic, LIMIT_BYTES * 5 / 8 - 1);
    end();
}

UNIT_TEST(requests_that_come_together_overshoot_the_limit_by_one_reply_and_are_all_served)
{
    begin();
    for (int i = 0; i < MOST_CONNECTIONS; i++)
        connect_from(stage.hog);
    for (int i = 0; i < MOST_CONNECTIONS; i++)
        send_request(&stage.clients[i], sizeof(int32_t), HOARD_BYTES);
    settle();
    for (int i = 0; i < MOST_CONNECTIONS; i++)
        ck_assert_int_eq(stage.clients[i].answers, 1);
    ck_assert_uint_lt(stage.peak_bytes, LIMIT_BYTES + 2 * HOARD_BYTES);
    end();
}

UNIT_TEST(memory_that_no_client_is_to_blame_for_stops_no_small_request)
{
    begin();
    struct client *client = connect_from(stage.other);
    tie_up(2 * LIMIT_BYTES);
    ck_assert_int_eq(ask(client, 100)->answers, 1);
    ck_assert_ptr_nonnull(client->connection);
    traffic_refund(&stage.net.traffic, 2 * LIMIT_BYTES);
    end();
}

UNIT_TEST(a_frame_that_finds_no_room_is_given_up_once_its_client_would_have)
{
    begin();
    struct client *client = connect_from(stage.other);
    tie_up(LIMIT_BYTES - 2 * INBOX_PROBE_BYTES);
    static const char filler[INBOX_PROBE_BYTES];
    send_request(client, HOARD_BYTES, 0);
    ck_assert_int_eq(socket_send(client->socket, filler, sizeof filler, false), sizeof filler);
    sim_run_for(stage.sim, 29000);
    ck_assert_ptr_nonnull(client->connection);
    SIM_AWAIT(stage.sim, 2000, !client->connection);
    traffic_refund(&stage.net.traffic, LIMIT_BYTES - 2 * INBOX_PROBE_BYTES);
    end();
}

/* With connections that have just made a request, half of them from each host. */
static void use_up_descriptors(void)
{
    while (stage.connected < MOST_CONNECTIONS - 1)
        ask(connect_from(stage.connected % 2 ? stage.hog : stage.other), 1);
    ask(connect_from(process_start(sim_add_host(stage.sim, "third"))), 1);
}

UNIT_TEST(a_newcomer_waits_for_a_descriptor_until_an_ordinary_client_has_long_been_idle)
{
    begin();
    use_up_descriptors();
    stage.clients[0].connection->is_broker = true;
    stage.clients[1].connection->account.parked_bytes = 1;
    struct client *newcomer = connect_from(stage.other);
    sim_run_for(stage.sim, 8000);
    ck_assert_ptr_null(newcomer->connection);

    sim_run_for(stage.sim, 3000);
    ck_assert(newcomer->connection && stage.clients[0].connection && stage.clients[1].connection);
    ck_assert_int_eq(open_connections(), MOST_CONNECTIONS);
    end();
}

UNIT_TEST(a_connection_that_has_never_spoken_makes_room_after_a_second)
{
    begin();
    struct client *mute = connect_from(stage.other);
    use_up_descriptors();
    struct client *newcomer = connect_from(stage.other);
    ck_assert(mute->connection && !newcomer->connection);
    SIM_AWAIT(stage.sim, 2000, newcomer->connection);
    ck_assert_ptr_null(mute->connection);
    end();
}

UNIT_TEST(a_host_with_most_of_the_connections_loses_its_newest_that_is_no_broker)
{
    begin();
    while (stage.connected < MOST_CONNECTIONS)
        ask(connect_from(stage.hog), 1);
    stage.clients[MOST_CONNECTIONS - 1].connection->is_broker = true;
    struct client *newcomer = connect_from(stage.other);
    SIM_AWAIT(stage.sim, 500, newcomer->connection);
    for (int i = 0; i < MOST_CONNECTIONS; i++)
        ck_assert_int_eq(stage.clients[i].connection == NULL, i == MOST_CONNECTIONS - 2);
    end();
}
