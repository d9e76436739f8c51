#include "integration-tests/sim/world/network.h"

#include <errno.h>

#include "integration-tests/sim/world/tcp.h"

enum {
    RETRANSMIT_MS = 50,
    CONNECT_TIMEOUT_MS = 127000
};

struct network *network_new(struct sim *sim)
{
    struct network *network = ARENA_NEW(&sim->arena, struct network, 1);
    network->sim = sim;
    network->slowest_ms = 2;
    network->window_bytes = 1 << 20;
    list_init(&network->listeners);
    list_init(&network->sockets);
    return network;
}

void packet_free(struct packet *packet)
{
    list_remove(&packet->link);
    page_unref(packet->page);
    free(packet);
}

void packets_drop(struct list *packets)
{
    LIST_EACH (packet, packets, struct packet, link)
        packet_free(packet);
}

void network_free(struct network *network)
{
    LIST_EACH (socket, &network->sockets, struct socket, link) {
        packets_drop(&socket->in_flight);
        packets_drop(&socket->arrived);
    }
}

static bool network_reaches(const struct host *from, const struct host *to)
{
    return !to->silent && !network_route(from, to)->cut;
}

static int64_t network_delay_ms(const struct host *from, const struct host *to)
{
    return sim_between(from->sim, 1, from->sim->network->slowest_ms) +
           network_route(from, to)->extra_delay_ms;
}

void network_cut(const struct host *a, const struct host *b, bool cut)
{
    network_route(a, b)->cut = network_route(b, a)->cut = cut;
}

void network_heal(struct network *network)
{
    memset(network->routes, 0, sizeof network->routes);
}

size_t tcp_readable_bytes(const struct socket *socket)
{
    size_t end = min_size(socket->arrived_here, socket->held_from);
    return socket->closed || end < socket->read_here ? 0 : end - socket->read_here;
}

bool tcp_at_end(const struct socket *socket)
{
    return socket->finished && socket->read_here == socket->sent_here;
}

size_t tcp_room_to_send(const struct socket *socket)
{
    size_t window = socket->host->sim->network->window_bytes;
    size_t unread = socket->other->sent_here - socket->other->read_here;
    return socket->connected && unread < window ? window - unread : 0;
}

static unsigned ready_states(const struct socket *socket)
{
    if (socket->closed || !socket->ready)
        return 0;
    if (!socket->other)
        return list_empty(&socket->backlog) ? 0 : socket->wanted & SOCKET_READABLE;
    if (socket->err)
        return SOCKET_BROKEN | socket->wanted;
    unsigned states = tcp_readable_bytes(socket) || tcp_at_end(socket) ? SOCKET_READABLE : 0;
    return (states | (tcp_room_to_send(socket) ? SOCKET_WRITABLE : 0)) & socket->wanted;
}

void tcp_notify(struct socket *socket)
{
    if (ready_states(socket))
        process_post(socket->process, &socket->report);
}

static void report(void *arg)
{
    struct socket *socket = arg;
    unsigned states = ready_states(socket);
    if (states)
        socket->ready(socket->arg, states);
    tcp_notify(socket);
}

struct packet *tcp_transmit(struct socket *from, enum packet_kind kind, size_t len)
{
    struct socket *to = from->other;
    int64_t now_ms = sim_now_ms(from->host->sim);
    struct packet *last = LIST_LAST_ITEM(&to->in_flight, struct packet, link);
    struct packet *packet = xmalloc(sizeof *packet + len);
    *packet = (struct packet){.kind = kind, .data = {packet->bytes, len}};
    packet->due_ms = now_ms + network_delay_ms(from->host, to->host);
    if (!last)
        timer_start(&to->arrival, packet->due_ms - now_ms);
    list_append(&to->in_flight, &packet->link);
    return packet;
}

void tcp_fail(struct socket *socket, int err)
{
    if (!socket->err)
        socket->err = err;
    tcp_notify(socket);
}

static void answer_syn(struct socket *socket)
{
    LIST_EACH (listener, &socket->host->sim->network->listeners, struct socket, link) {
        if (listener->host != socket->host || listener->port != socket->port)
            continue;
        socket->connected = true;
        list_append(&listener->backlog, &socket->backlog_link);
        tcp_notify(listener);
        tcp_transmit(socket, PACKET_SYN_ACK, 0);
        return;
    }
    socket->closed = true;
    tcp_transmit(socket, PACKET_RESET, 0);
}

static void receive_packet(struct socket *socket, struct packet *packet)
{
    switch (packet->kind) {
    case PACKET_SYN:
        if (!socket->other->closed)
            answer_syn(socket);
        break;
    case PACKET_SYN_ACK:
        socket->connected = true;
        break;
    case PACKET_DATA:
        if (!socket->closed && !socket->err) {
            socket->arrived_here += packet->data.len;
            list_append(&socket->arrived, &packet->link);
            return;
        }
        if (!socket->other->closed)
            tcp_transmit(socket, PACKET_RESET, 0);
        break;
    case PACKET_FIN:
        socket->finished = true;
        break;
    case PACKET_RESET:
        tcp_fail(socket, socket->connected ? -ECONNRESET : -ECONNREFUSED);
        break;
    }
    packet_free(packet);
}

static void retransmit_later(struct socket *socket)
{
    struct socket *sender = socket->other;
    if (!sender->connected && !sender->accepted &&
        sim_now_ms(socket->host->sim) - sender->opened_ms > CONNECT_TIMEOUT_MS)
        tcp_fail(sender, -ETIMEDOUT);
    if (sender->closed && (socket->closed || !sender->connected) && !sender->accepted)
        packets_drop(&socket->in_flight);
    else
        timer_start(&socket->arrival, RETRANSMIT_MS);
}

static void deliver(void *arg)
{
    struct socket *socket = arg;
    if (!network_reaches(socket->other->host, socket->host)) {
        retransmit_later(socket);
        return;
    }
    int64_t now_ms = sim_now_ms(socket->host->sim);
    LIST_EACH (packet, &socket->in_flight, struct packet, link) {
        if (packet->due_ms > now_ms) {
            timer_start(&socket->arrival, packet->due_ms - now_ms);
            break;
        }
        list_remove(&packet->link);
        receive_packet(socket, packet);
    }
    tcp_notify(socket);
}

struct socket *tcp_new(struct host *host, int port, struct list *list)
{
    struct sim *sim = host->sim;
    struct socket *socket = ARENA_NEW(&sim->arena, struct socket, 1);
    socket->host = host;
    socket->port = port;
    socket->opened_ms = sim_now_ms(sim);
    socket->held_from = SIZE_MAX;
    list_init(&socket->in_flight);
    list_init(&socket->arrived);
    list_init(&socket->backlog);
    timer_init(&socket->arrival, &sim->os, deliver, socket);
    task_init(&socket->report, NULL, report, socket);
    list_append(list, &socket->link);
    return socket;
}

void tcp_forget(struct socket *socket)
{
    socket->closed = true;
    packets_drop(&socket->arrived);
    task_cancel(&socket->report);
    list_remove(&socket->holding.link);
    if (!socket->other)
        list_remove(&socket->link);
}

const struct host *socket_host(const struct socket *socket)
{
    return socket->host;
}

struct socket *socket_other_end(struct socket *socket)
{
    return socket->other;
}

bool socket_was_accepted(const struct socket *socket)
{
    return socket->accepted;
}

void socket_hold_back(struct socket *sender, size_t len)
{
    struct socket *to = sender->other;
    to->held_from = min_size(to->held_from, to->sent_here - len);
}

void socket_release(struct socket *sender)
{
    sender->other->held_from = SIZE_MAX;
    tcp_notify(sender->other);
}

static void socket_break(struct socket *socket)
{
    packets_drop(&socket->in_flight);
    packets_drop(&socket->other->in_flight);
    tcp_fail(socket, -ECONNRESET);
    tcp_fail(socket->other, -ECONNRESET);
}

void network_reset_between(const struct host *a, const struct host *b, int percent)
{
    LIST_EACH (socket, &a->sim->network->sockets, struct socket, link)
        if (socket->host == a && (!b || socket->other->host == b) && socket->connected &&
            !socket->closed && sim_chance(a->sim, percent))
            socket_break(socket);
}

void network_forget(const struct host *host)
{
    LIST_EACH (socket, &host->sim->network->sockets, struct socket, link) {
        if (socket->host != host || (socket->accepted && !socket->connected))
            continue;
        tcp_forget(socket);
        list_remove(&socket->backlog_link);
        packets_drop(&socket->other->in_flight);
    }
}
