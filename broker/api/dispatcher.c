#include "api/dispatcher.h"

#include "api/codec_lane.h"
#include "api/login_gate.h"
#include "api/request_memory.h"
#include "api/table.h"
#include "api/throttle.h"
#include "auth/quotas.h"
#include "config/budget.h"
#include "wire/frame.h"

enum {
    PIPELINED_REQUEST_LIMIT = 1024,
    /* A request that waits must not pin the shared landing buffer for so few bytes. */
    COPIED_FRAME_BYTES = 64 * 1024,
    REMEMBERED_BROKER_LIMIT = 4096,
};

struct dispatcher {
    struct broker *broker;
    size_t requests;
    size_t produce_bytes; /* Of those under way. */
    struct list over_budget;
    struct codec_lane codec_lane;
    struct map newest_connections; /* Of brokers, by client id. */
    struct histogram latency[API_KEY_LIMIT];
};

struct newest_connection {
    uint64_t client_number;
    char client_id[];
};

struct client {
    struct dispatcher *dispatcher;
    struct connection *connection;
    struct list requests; /* Oldest first. */
    size_t request_count;
    struct list over_budget_link;
    struct login_gate *login_gate; /* NULL on a listener without SASL. */
    struct throttle *throttle;     /* NULL until it is heard while there are quotas. */
};

/* Most requests need no allocation but this. */
struct request_block {
    struct request request;
    uint64_t first_block[96];
};

static bool is_over_budget(const struct dispatcher *dispatcher)
{
    return dispatcher->produce_bytes >= budget_produce_bytes(dispatcher->broker->config);
}

/* A Produce waits for the brokers; any other request, as long as its client likes. */
static void charge(struct request *request, size_t bytes)
{
    request->charged_bytes = bytes;
    traffic_charge(&request->broker->net.traffic, bytes);
    if (request->api->key == API_PRODUCE)
        request->broker->dispatcher->produce_bytes += bytes;
    else
        request->client->connection->account.parked_bytes = bytes;
}

static void refund(struct request *request)
{
    struct dispatcher *dispatcher = request->broker->dispatcher;
    traffic_refund(&request->broker->net.traffic, request->charged_bytes);
    if (request->api->key == API_PRODUCE)
        dispatcher->produce_bytes -= request->charged_bytes;
    else if (request->client)
        request->client->connection->account.parked_bytes = 0;
    while (!list_empty(&dispatcher->over_budget) && !is_over_budget(dispatcher))
        connection_resume(
            LIST_POP(&dispatcher->over_budget, struct client, over_budget_link)->connection);
}

static void request_free(struct request *request)
{
    request->broker->dispatcher->requests--;
    refund(request);
    if (request->client)
        request->client->request_count--;
    list_remove(&request->link);
    blob_unref(request->frame);
    chain_free(&request->early_reply);
    arena_free(&request->arena);
    free(request);
}

void request_drop(struct request *request)
{
    struct broker *broker = request->broker;
    histogram_add(&broker->dispatcher->latency[request->api->key],
                  os_now_us(broker->os) - request->started_us);
    struct client *client = request->client;
    if (!client) {
        request_free(request);
        return;
    }
    if (client->throttle)
        throttle_end_work(client->throttle);
    request->finished = true;
    LIST_EACH (oldest, &client->requests, struct request, link) {
        if (!oldest->finished)
            break;
        /* Only a Produce can finish early, and its reply holds no file range. */
        const struct buf *reply = &oldest->early_reply.memory;
        if (reply->len)
            buf_append(&connection_output(client->connection)->memory, reply->data, reply->len);
        request_free(oldest);
    }
    connection_resume(client->connection);
}

void request_reply(struct request *request)
{
    struct client *client = request->client;
    if (client) {
        if (client->throttle)
            throttle_begin_reply(client->throttle, request);
        bool is_oldest = request == LIST_FIRST_ITEM(&client->requests, struct request, link);
        request_encode(request, client->connection,
                       is_oldest ? connection_output(client->connection) : &request->early_reply);
    }
    request_drop(request);
}

void request_disconnect(struct request *request, const char *reason)
{
    if (request->client)
        connection_reject(request->client->connection, "%s", reason);
    request_drop(request);
}

void request_queued(struct request *request)
{
    blob_unref(request->frame);
    request->frame = NULL;
    request->client_id = SLICE_NULL;
    request->holds_up_next = false;
    if (request->client)
        connection_resume(request->client->connection);
}

void request_reads_uncommitted(struct request *request)
{
    if (request->client)
        request->client->connection->reads_uncommitted = true;
}

struct login_gate *request_login_gate(const struct request *request)
{
    return request->client->login_gate;
}

struct throttle *request_throttle(const struct request *request)
{
    return request->client ? request->client->throttle : NULL;
}

/* Kafka's controller goes by its broker's id alone. */
static bool is_brokers_client_id(struct slice id)
{
    int64_t number;
    return slice_starts_with(id, SLICE("broker-")) || slice_starts_with(id, SLICE("controller-")) ||
           slice_to_i64(id, &number);
}

bool request_is_superseded(struct request *request)
{
    struct map *all = &request->broker->dispatcher->newest_connections;
    struct slice id = request->client_id;
    struct newest_connection *newest = map_get(all, id);
    if (!newest) {
        if (!is_brokers_client_id(id) || all->count == REMEMBERED_BROKER_LIMIT)
            return false;
        newest = xcalloc(1, sizeof *newest + id.len);
        memcpy(newest->client_id, id.data, id.len);
        map_add(all, (struct slice){newest->client_id, id.len}, newest);
    }
    if (request->client->connection->number < newest->client_number)
        return true;
    newest->client_number = request->client->connection->number;
    return false;
}

/* Only producers wait for the budget: replication is what frees it. */
static bool may_start(struct client *client, int16_t api_key)
{
    struct request *newest = LIST_LAST_ITEM(&client->requests, struct request, link);
    if (newest && newest->yields)
        newest->hurry(newest->hurry_arg);
    if (client->connection->closing) /* There was no memory for that one's reply. */
        return false;
    newest = LIST_LAST_ITEM(&client->requests, struct request, link);
    if (api_key != API_PRODUCE)
        return !newest;
    if (newest && (newest->holds_up_next || client->request_count >= PIPELINED_REQUEST_LIMIT))
        return false;
    if (!is_over_budget(client->dispatcher))
        return true;
    if (!list_linked(&client->over_budget_link))
        list_append(&client->dispatcher->over_budget, &client->over_budget_link);
    return false;
}

/* Of a request that may not start. Behind any but a Produce, it waits as long as its client likes.
 */
static bool waits_for_broker(const struct client *client, int16_t api_key)
{
    const struct request *newest = LIST_LAST_ITEM(&client->requests, struct request, link);
    return api_key == API_PRODUCE && (!newest || newest->api->key == API_PRODUCE);
}

/* A client may open with an ApiVersions that is newer than we are. It can read the oldest layout,
 * and tries again with what that offers. */
static void refuse_version(struct client *client, const struct request_header *header)
{
    const struct api *api = api_find(header->api_key);
    const struct wire_api *schema = wire_api_find(header->api_key);
    if (!api) {
        connection_reject(client->connection,
                          "it sent a request of key %d, which this broker does not serve; check "
                          "that the client speaks Kafka's protocol and asks ApiVersions first",
                          header->api_key);
    } else if (api->key != API_API_VERSIONS) {
        connection_reject(client->connection,
                          "it sent %s version %d, and this broker serves 0 to %d; set the client "
                          "to Kafka 3.9 or older",
                          schema->name, header->api_version, api->max_version);
    } else {
        struct api_versions_response response = api_versions_response_defaults;
        response.error_code = KAFKA_UNSUPPORTED_VERSION;
        response.api_keys = &(struct api_versions_response_api_key){
            .api_key = api->key, .max_version = api->max_version};
        response.api_keys_count = 1;
        frame_write_response(connection_output(client->connection), schema, 0,
                             header->correlation_id, &response);
    }
}

static struct request *request_new(struct client *client, const struct api *api,
                                   const struct request_header *header)
{
    struct request_block *block = xmalloc(sizeof *block);
    struct request *request = &block->request;
    *request = (struct request){.broker = client->dispatcher->broker,
                                .api = api,
                                .version = header->api_version,
                                .client_id = header->client_id,
                                .listener = client->connection->listener,
                                .client = client,
                                .correlation_id = header->correlation_id,
                                .started_us = os_now_us(client->dispatcher->broker->os),
                                .holds_up_next = true};
    arena_init(&request->arena, block->first_block, sizeof block->first_block);
    request->client_host =
        arena_copy(&request->arena, slice_from(stream_peer_host(client->connection->stream))).data;
    request->principal = arena_copy(&request->arena, connection_principal(client->connection));
    request->asker = (struct asker){.authorizer = request->broker->authorizer,
                                    .subject = {request->principal, request->client_host},
                                    .api_name = wire_api_find(api->key)->name};
    list_append(&client->requests, &request->link);
    client->request_count++;
    client->dispatcher->requests++;
    return request;
}

static void serve_request(struct client *client, struct request *request, size_t body_bytes)
{
    struct broker *broker = request->broker;
    bool has_logged_in = connection_is_logged_in(client->connection);
    if (!client->throttle && quotas_exist(broker->quotas) && has_logged_in)
        client->throttle = throttle_new(broker, client->connection);
    struct throttle *throttle = client->throttle;
    if (throttle)
        throttle_begin_request(throttle, request, body_bytes);
    if (request->asker.authorizer && !request->api->guard(request))
        return;
    if (throttle)
        throttle_admit(throttle, request);
    request->api->handle(broker, request);
    if (throttle)
        throttle_end_work(throttle);
}

static void start_request(struct client *client, const struct api *api,
                          const struct request_header *header, struct blob *owner,
                          struct slice body)
{
    struct request *request = request_new(client, api, header);
    if (api->key == API_PRODUCE || body.len > COPIED_FRAME_BYTES) {
        request->frame = blob_ref(owner);
    } else {
        body = arena_copy(&request->arena, body);
        request->client_id = arena_copy(&request->arena, header->client_id);
    }
    size_t bytes;
    if (!request_decode(request, client->connection, body, &bytes)) {
        request_drop(request);
        return;
    }
    charge(request, sizeof(struct request_block) + bytes);
    serve_request(client, request, body.len);
}

static bool on_frame(void *arg, struct frame frame)
{
    struct client *client = arg;
    struct slice rest = {frame.data, frame.len};
    struct login_gate *gate = client->login_gate;
    if (gate && login_gate_is_shut(gate))
        return false;
    if (gate && login_gate_take_bare_token(gate, rest))
        return true;
    struct request_header header;
    if (!frame_read_request_header(&rest, &header)) {
        connection_reject(client->connection, "its frame has no valid request header; check that "
                                              "the client speaks Kafka's protocol");
        return true;
    }
    bool may = may_start(client, header.api_key);
    client->connection->account.awaits_broker = !may && waits_for_broker(client, header.api_key);
    if (!may)
        return false;
    if (gate && !login_gate_admits(gate, header.api_key))
        return true;

    const struct api *api = api_find(header.api_key);
    if (api && header.api_version >= 0 && header.api_version <= api->max_version)
        start_request(client, api, &header, frame.owner, rest);
    else
        refuse_version(client, &header);
    return true;
}

static void on_close(void *arg)
{
    struct client *client = arg;
    login_gate_free(client->login_gate);
    throttle_free(client->throttle);
    list_remove(&client->over_budget_link);
    for (struct request *request; (request = LIST_POP(&client->requests, struct request, link));) {
        request->client = NULL;
        if (request->finished)
            request_free(request);
        else if (request->hurry)
            request->hurry(request->hurry_arg);
    }
    free(client);
}

void dispatcher_serve(void *arg, struct connection *connection)
{
    struct client *client = NEW(struct client);
    client->dispatcher = arg;
    client->connection = connection;
    list_init(&client->requests);
    client->login_gate = login_gate_new(client->dispatcher->broker, connection);
    connection->handler = (struct connection_handler){on_frame, on_close, client};
}

struct dispatcher *dispatcher_new(struct broker *broker)
{
    struct dispatcher *dispatcher = NEW(struct dispatcher);
    dispatcher->broker = broker;
    list_init(&dispatcher->over_budget);
    codec_lane_init(&dispatcher->codec_lane);
    return dispatcher;
}

struct codec_lane *dispatcher_codec_lane(struct dispatcher *dispatcher)
{
    return &dispatcher->codec_lane;
}

const struct histogram *dispatcher_latency(const struct dispatcher *dispatcher, int16_t api_key)
{
    return &dispatcher->latency[api_key];
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    if (!dispatcher)
        return;
    INVARIANT(dispatcher->requests == 0);
    MAP_EACH (newest, &dispatcher->newest_connections, struct newest_connection)
        free(newest);
    map_free(&dispatcher->newest_connections);
    free(dispatcher);
}
