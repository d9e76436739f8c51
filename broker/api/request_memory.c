#include "api/request_memory.h"

#include <inttypes.h>

#include "api/table.h"
#include "config/budget.h"
#include "wire/frame.h"

#define WAY_OUT "make it ask for less at once, or raise odradek.memory.budget.bytes"

/* About what a handler keeps for each topic or partition that a request names. */
enum {
    ELEMENT_BYTES = 320
};

/* These list the replicas of every partition, and only the decoder's own limit bounds them. */
static bool grows_with_cluster(int16_t api_key)
{
    return api_key == API_LEADER_AND_ISR || api_key == API_UPDATE_METADATA ||
           api_key == API_STOP_REPLICA || api_key == API_ALTER_PARTITION ||
           api_key == API_WRITE_TXN_MARKERS;
}

static bool claims_to_be_broker(const struct request *request)
{
    return (grows_with_cluster(request->api->key) ||
            slice_starts_with(request->client_id, SLICE("broker-"))) &&
           asker_could_on_cluster(&request->asker, ACL_CLUSTER_ACTION);
}

bool request_decode(struct request *request, struct connection *connection, struct slice body,
                    size_t *held_bytes)
{
    const struct wire_api *schema = wire_api_find(request->api->key);
    connection->is_broker = connection->is_broker ||
                            (claims_to_be_broker(request) && connection_is_logged_in(connection));
    bool is_exempt = connection->is_broker && grows_with_cluster(request->api->key);
    int64_t limit = is_exempt ? INT64_MAX : budget_request_elements(request->broker->config);
    int64_t left = limit;
    *held_bytes = request->frame ? body.len : 0;
    struct problem problem;
    request->body = wire_decode_within(schema->request, request->version, &body, &request->arena,
                                       &left, &problem);
    if (left < 0) {
        limit_count(request->broker->os, LIMIT_ARRAY_LENGTH);
        connection_reject(connection, "its %s lists more than %" PRId64 " things; " WAY_OUT,
                          schema->name, limit);
        return false;
    }
    if (!request->body) {
        connection_reject(connection, "its %s", problem.text);
        return false;
    }
    request->response = wire_new(schema->response, &request->arena, 1);
    *held_bytes += request->arena.heap_bytes;
    if (is_exempt)
        return true;
    *held_bytes += (size_t)(limit - left) * ELEMENT_BYTES;
    request->arena.cap_bytes = *held_bytes + traffic_largest_frame(&connection->net->traffic);
    return true;
}

void request_encode(const struct request *request, struct connection *connection, struct chain *out)
{
    const struct wire_api *schema = wire_api_find(request->api->key);
    if (arena_is_full(&request->arena) ||
        !frame_write_response_within(out, schema, request->version, request->correlation_id,
                                     request->response,
                                     traffic_reply_room(&connection->net->traffic))) {
        limit_count(request->broker->os, LIMIT_REPLY_SIZE);
        connection_reject(connection, "there is no memory for the reply to its %s; " WAY_OUT,
                          schema->name);
        connection_abort(connection);
    }
    traffic_settle(connection);
}
