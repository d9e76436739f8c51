#include "integration-tests/sim/cluster/wiretap.h"

#include "integration-tests/sim/world/network.h"
#include "os/socket.h"
#include "wire/frame.h"

/* Where a connection's stream of requests stands. */
struct stream {
    char head[FRAME_PREFIX_BYTES + sizeof(int16_t)];
    size_t head_len;
    size_t body_left;
};

static bool matches(const struct node *wanted, const struct socket *socket)
{
    return !wanted || wanted->host == socket_host(socket);
}

/* unsent_len is how much of what is being sent belongs to this request and later ones. */
static void see_request(struct wiretap *wiretap, struct socket *sender, int16_t api_key,
                        size_t unsent_len)
{
    struct socket *receiver = socket_other_end(sender);
    LIST_EACH (hold, &wiretap->holds, struct hold, link) {
        if (hold->api_key != api_key || (hold->once && hold->caught.count) ||
            !matches(hold->from, sender) || !matches(hold->to, receiver))
            continue;
        sim_trace(wiretap->cluster->sim, "FAULT", "%s %s from %s to %s is held back",
                  hold->reply ? "the reply to" : "the request", wire_api_find(api_key)->name,
                  socket_host(sender)->name, socket_host(receiver)->name);
        struct socket *held = hold->reply ? receiver : sender;
        socket_hold_back(held, hold->reply ? 0 : unsent_len);
        VEC_PUSH(&hold->caught, held);
        if (hold->on_first_catch && hold->caught.count == 1)
            hold->on_first_catch(hold);
    }
}

static void tap(void *arg, void **state, struct socket *sender, struct slice bytes)
{
    struct wiretap *wiretap = arg;
    if (socket_was_accepted(sender) || socket_local_port(socket_other_end(sender)) != NODE_PORT ||
        !cluster_node_on(wiretap->cluster, socket_host(sender)))
        return;
    if (!*state)
        *state = ARENA_NEW(&wiretap->cluster->sim->arena, struct stream, 1);
    struct stream *stream = *state;
    while (bytes.len) {
        size_t taken = min_size(bytes.len, stream->body_left);
        stream->body_left -= taken;
        if (!taken) {
            stream->head[stream->head_len++] = *bytes.data;
            taken = 1;
        }
        if (stream->head_len == sizeof stream->head) {
            stream->head_len = 0;
            stream->body_left = (size_t)load_i32(stream->head) - sizeof(int16_t);
            see_request(wiretap, sender, load_i16(stream->head + FRAME_PREFIX_BYTES), bytes.len);
        }
        bytes = slice_skip(bytes, taken);
    }
}

void wiretap_install(struct wiretap *wiretap, struct cluster *cluster)
{
    wiretap->cluster = cluster;
    list_init(&wiretap->holds);
    cluster->sim->network->tap = tap;
    cluster->sim->network->tap_arg = wiretap;
}

void wiretap_hold(struct wiretap *wiretap, struct hold *hold)
{
    list_append(&wiretap->holds, &hold->link);
}

void hold_release(struct hold *hold)
{
    list_remove(&hold->link);
    VEC_EACH (socket, &hold->caught)
        socket_release(*socket);
    VEC_FREE(&hold->caught);
}
