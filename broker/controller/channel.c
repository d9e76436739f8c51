#include "controller/channel.h"

#include "controller/brokers.h"
#include "net/peer.h"
#include "os/note.h"

enum {
    FIRST_RETRY_MS = 20,
    LAST_RETRY_MS = 1000,
    PATIENCE_MS = 1000,
};

struct channel {
    struct term *term;
    struct broker_view *broker;
    struct peer *peer;
    struct map queues[ORDER_KINDS]; /* Of partitions, by their key. */
    bool brokers_due;

    bool sending;
    enum order_kind kind; /* Of the request in flight, or else the last. */
    struct map in_flight;

    struct timer retry;
    int64_t retry_ms; /* 0 while all is well. */
    struct timer patience;
    bool lagging;
};

static void lose_patience(void *arg)
{
    struct channel *channel = arg;
    channel->lagging = true;
    term_wake(channel->term);
}

static void wake(void *arg)
{
    term_wake(arg);
}

struct channel *channel_open(struct term *term, struct broker_view *broker)
{
    struct channel *channel = NEW(struct channel);
    *channel = (struct channel){.term = term, .broker = broker};
    timer_init(&channel->retry, term->os, wake, term);
    timer_init(&channel->patience, term->os, lose_patience, channel);
    return channel;
}

void channel_close(struct channel *channel)
{
    if (!channel)
        return;
    peer_close(channel->peer);
    timer_stop(&channel->retry);
    timer_stop(&channel->patience);
    for (size_t kind = 0; kind < ORDER_KINDS; kind++)
        map_free(&channel->queues[kind]);
    map_free(&channel->in_flight);
    free(channel);
}

void channel_queue(struct channel *channel, enum order_kind kind, struct partition_view *partition)
{
    if (!map_get(&channel->queues[kind], SLICE_OF(partition->key)))
        map_add(&channel->queues[kind], SLICE_OF(partition->key), partition);
}

void channel_queue_brokers(struct channel *channel)
{
    channel->brokers_due = true;
}

static const struct zk_endpoint *endpoint_of(const struct channel *channel)
{
    return zk_broker_node_endpoint(&channel->broker->node,
                                   channel->term->config->inter_broker_listener_name);
}

static void retry_later(struct channel *channel, const char *reason)
{
    const struct zk_endpoint *endpoint = endpoint_of(channel);
    int64_t pause_ms = channel->retry_ms ? channel->retry_ms * 2 : FIRST_RETRY_MS;
    /* By now a broker that has merely died is no longer registered. */
    if (pause_ms >= LAST_RETRY_MS && channel->retry_ms < LAST_RETRY_MS)
        note_warn(channel->term->os,
                  "the controller cannot give orders to broker %d at %s:%d: %s; if that broker is "
                  "running, check its advertised.listeners",
                  channel->broker->id, endpoint->host, endpoint->port, reason);
    channel->retry_ms = min_i64(pause_ms, LAST_RETRY_MS);
    timer_start(&channel->retry, channel->retry_ms);
    channel->brokers_due |= channel->kind == ORDER_METADATA;
    MAP_EACH (partition, &channel->in_flight, struct partition_view)
        channel_queue(channel, channel->kind, partition);
}

static void replied(void *arg, const struct peer_reply *reply)
{
    struct channel *channel = arg;
    channel->sending = false;
    int error = reply->err ? KAFKA_NONE
                           : order_take_reply(channel->term, channel->broker, channel->kind,
                                              &channel->in_flight, reply->body);
    if (reply->err || error) {
        retry_later(channel, error ? kafka_error_name(error) : os_error_text(reply->err));
    } else {
        timer_stop(&channel->patience);
        channel->lagging = false;
        channel->retry_ms = 0;
        broker_answered(channel->term, channel->broker);
    }
    map_free(&channel->in_flight);
    term_wake(channel->term);
}

/* A follower must know a broker before it is told to follow it. Otherwise the kinds take turns. */
static bool choose_kind(struct channel *channel)
{
    if (channel->brokers_due) {
        channel->kind = ORDER_METADATA;
        return true;
    }
    for (size_t step = 1; step <= ORDER_KINDS; step++) {
        enum order_kind kind = (channel->kind + step) % ORDER_KINDS;
        if (channel->queues[kind].count) {
            channel->kind = kind;
            return true;
        }
    }
    /* After a rest, roles come first again. */
    channel->kind = ORDER_KINDS - 1;
    return false;
}

static void connect_peer(struct channel *channel)
{
    const struct zk_endpoint *endpoint = endpoint_of(channel);
    if (channel->peer && peer_is_at(channel->peer, endpoint->host, endpoint->port))
        return;
    peer_close(channel->peer);
    char *client_id = xprintf("controller-%d", channel->term->config->broker_id);
    channel->peer =
        peer_open(channel->term->options.net, endpoint->host, endpoint->port, client_id);
    free(client_id);
}

void channel_send(struct channel *channel)
{
    if (channel->sending || timer_running(&channel->retry) || !choose_kind(channel))
        return;
    channel->in_flight = channel->queues[channel->kind];
    channel->queues[channel->kind] = (struct map){0};
    channel->brokers_due = false;
    channel->sending = true;
    /* Clients that asked this broker for a change expect at least this broker to show it. */
    if (!timer_running(&channel->patience) &&
        channel->broker->id != channel->term->config->broker_id)
        timer_start(&channel->patience, PATIENCE_MS);

    struct arena arena = {0};
    struct order_request order =
        order_build(channel->term, channel->broker, channel->kind, &channel->in_flight, &arena);
    connect_peer(channel);
    peer_send(channel->peer, order.api_key, order.version, order.body,
              channel->term->config->controller_socket_timeout_ms, replied, channel);
    arena_free(&arena);
}

void channels_announce(struct partition_view *partition)
{
    VEC_EACH (broker, &partition->topic->term->brokers) {
        if ((*broker)->channel)
            channel_queue((*broker)->channel, ORDER_METADATA, partition);
    }
}

static bool holds(const struct channel *channel, const struct partition_view *partition)
{
    for (size_t kind = 0; kind < ORDER_KINDS; kind++) {
        if (map_get(&channel->queues[kind], SLICE_OF(partition->key)))
            return true;
    }
    return map_get(&channel->in_flight, SLICE_OF(partition->key)) != NULL;
}

static bool none_holds(const struct partition_view *partition, bool excuse_lagging)
{
    VEC_EACH (broker, &partition->topic->term->brokers) {
        const struct channel *channel = (*broker)->channel;
        if (channel && !(excuse_lagging && channel->lagging) && holds(channel, partition))
            return false;
    }
    return true;
}

bool channels_flushed(const struct partition_view *partition)
{
    return none_holds(partition, false);
}

bool channels_caught_up(const struct partition_view *partition)
{
    return none_holds(partition, true);
}

void channels_forget(const struct partition_view *partition)
{
    VEC_EACH (broker, &partition->topic->term->brokers) {
        struct channel *channel = (*broker)->channel;
        if (!channel)
            continue;
        for (size_t kind = 0; kind < ORDER_KINDS; kind++)
            map_remove(&channel->queues[kind], SLICE_OF(partition->key));
        map_remove(&channel->in_flight, SLICE_OF(partition->key));
    }
}
