/* Also os/socket.h. */
#include "integration-tests/sim/world/network.h"

#include <errno.h>

#include "integration-tests/sim/world/files.h"
#include "integration-tests/sim/world/process.h"
#include "os/socket.h"

enum {
    RETRANSMIT_MS = 50,
    CONNECT_TIMEOUT_MS = 127000
};

enum packet_kind {
    PACKET_SYN,
    PACKET_SYN_ACK,
    PACKET_DATA,
    PACKET_FIN,
    PACKET_RESET,
};

struct packet {
    enum packet_kind kind;
    int64_t due_ms;
    struct page *page; /* If set, data points into it. */
    struct slice data;
    struct list link;
    char bytes[];
};

struct socket {
    struct host *host;
    struct process *process; /* NULL until accepted. */
    struct socket *other;    /* NULL for a listener. */
    int port;
    bool accepted;
    bool connected;
    bool closed;
    bool finished; /* The other end will send no more. */
    int err;
    int64_t opened_ms;
    void *tap_state; /* The connecting end's serves both. */

    struct list in_flight; /* Packets on their way here. */
    struct list arrived;
    struct timer arrival;
    size_t sent_here; /* Positions in the stream towards this end. */
    size_t arrived_here;
    size_t read_here;
    size_t held_from;

    struct list backlog; /* Of a listener. */
    struct list backlog_link;
    struct list link;
    struct holding holding;
    struct task report;
    unsigned wanted;
    socket_cb *ready;
    void *arg;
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

static void packet_free(struct packet *packet)
{
    list_remove(&packet->link);
    page_unref(packet->page);
    free(packet);
}

static void drop_packets(struct list *packets)
{
    LIST_EACH (packet, packets, struct packet, link)
        packet_free(packet);
}

void network_free(struct network *network)
{
    LIST_EACH (socket, &network->sockets, struct socket, link) {
        drop_packets(&socket->in_flight);
        drop_packets(&socket->arrived);
    }
}

bool network_reaches(const struct host *from, const struct host *to)
{
    return !to->silent && !network_route(from, to)->cut;
}

int64_t network_delay_ms(const struct host *from, const struct host *to)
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

static size_t readable_bytes(const struct socket *socket)
{
    size_t end = min_size(socket->arrived_here, socket->held_from);
    return socket->closed || end < socket->read_here ? 0 : end - socket->read_here;
}

static bool at_end(const struct socket *socket)
{
    return socket->finished && socket->read_here == socket->sent_here;
}

static size_t room_to_send(const struct socket *socket)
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
    unsigned states = readable_bytes(socket) || at_end(socket) ? SOCKET_READABLE : 0;
    return (states | (room_to_send(socket) ? SOCKET_WRITABLE : 0)) & socket->wanted;
}

static void notify(struct socket *socket)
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
    notify(socket);
}

/* Returns the packet, with room for len bytes. */
static struct packet *transmit(struct socket *from, enum packet_kind kind, size_t len)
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

static void fail(struct socket *socket, int err)
{
    if (!socket->err)
        socket->err = err;
    notify(socket);
}

static void answer_syn(struct socket *socket)
{
    LIST_EACH (listener, &socket->host->sim->network->listeners, struct socket, link) {
        if (listener->host != socket->host || listener->port != socket->port)
            continue;
        socket->connected = true;
        list_append(&listener->backlog, &socket->backlog_link);
        notify(listener);
        transmit(socket, PACKET_SYN_ACK, 0);
        return;
    }
    socket->closed = true;
    transmit(socket, PACKET_RESET, 0);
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
            transmit(socket, PACKET_RESET, 0);
        break;
    case PACKET_FIN:
        socket->finished = true;
        break;
    case PACKET_RESET:
        fail(socket, socket->connected ? -ECONNRESET : -ECONNREFUSED);
        break;
    }
    packet_free(packet);
}

static void retransmit_later(struct socket *socket)
{
    struct socket *sender = socket->other;
    if (!sender->connected && !sender->accepted &&
        sim_now_ms(socket->host->sim) - sender->opened_ms > CONNECT_TIMEOUT_MS)
        fail(sender, -ETIMEDOUT);
    if (sender->closed && (socket->closed || !sender->connected) && !sender->accepted)
        drop_packets(&socket->in_flight);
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
    notify(socket);
}

static struct socket *socket_new(struct host *host, int port, struct list *list)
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

static void forget(struct socket *socket)
{
    socket->closed = true;
    drop_packets(&socket->arrived);
    task_cancel(&socket->report);
    list_remove(&socket->holding.link);
    if (!socket->other)
        list_remove(&socket->link);
}

static void abort_connection(struct socket *socket)
{
    forget(socket);
    drop_packets(&socket->other->in_flight);
    transmit(socket, PACKET_RESET, 0);
}

static void release(void *arg)
{
    struct socket *socket = arg;
    if (socket->closed)
        return;
    bool unread = !list_empty(&socket->arrived);
    forget(socket);
    if (socket->other) {
        transmit(socket, unread ? PACKET_RESET : PACKET_FIN, 0);
        return;
    }
    for (struct socket *next; (next = LIST_POP(&socket->backlog, struct socket, backlog_link));)
        abort_connection(next);
}

static void give_to(struct process *process, struct socket *socket)
{
    socket->process = process;
    process_hold(process, &socket->holding, release, socket);
}

/* Whether a call on it can have an effect: the rest of a killed process's turn has none. */
static bool usable(const struct socket *socket)
{
    if (socket->closed && !socket->process->ended)
        sim_fail(socket->host->sim, "%s uses a socket that it has closed", socket->host->name);
    return !socket->closed;
}

void socket_close(struct socket *socket)
{
    if (!usable(socket))
        return;
    socket->arg = NULL;
    release(socket);
}

void socket_reset(struct socket *socket)
{
    if (!usable(socket))
        return;
    socket->arg = NULL;
    abort_connection(socket);
    /* What has arrived still shows the sender's pages, as on loopback, where a reset is instant. */
    if (!list_empty(&socket->other->arrived))
        fail(socket->other, -ECONNRESET);
}

int socket_listen(struct os *os, UNUSED const char *host, int port,
                  UNUSED const struct socket_options *options, struct socket **listener)
{
    struct process *process = process_of(os);
    struct list *listeners = &process->host->sim->network->listeners;
    LIST_EACH (other, listeners, struct socket, link)
        if (other->host == process->host && other->port == port)
            return -EADDRINUSE;
    *listener = socket_new(process->host, port, listeners);
    give_to(process, *listener);
    return 0;
}

int socket_accept(struct socket *listener, struct socket **accepted)
{
    *accepted = usable(listener) ? LIST_POP(&listener->backlog, struct socket, backlog_link) : NULL;
    if (!*accepted)
        return -EAGAIN;
    give_to(listener->process, *accepted);
    return 0;
}

struct socket *socket_connect(struct os *os, const char *host, int port)
{
    struct process *process = process_of(os);
    struct sim *sim = process->host->sim;
    struct host *target = sim_find_host(sim, host);
    struct socket *socket = socket_new(process->host, 0, &sim->network->sockets);
    socket->other = socket_new(target ? target : process->host, port, &sim->network->sockets);
    socket->other->other = socket;
    socket->other->accepted = true;
    if (target)
        transmit(socket, PACKET_SYN, 0);
    else
        socket->err = -ENXIO;
    give_to(process, socket);
    return socket;
}

void socket_on_ready(struct socket *socket, socket_cb *ready, void *arg)
{
    socket->ready = ready;
    socket->arg = arg;
    if (usable(socket))
        notify(socket);
}

void socket_want(struct socket *socket, unsigned states)
{
    socket->wanted = states;
    if (usable(socket))
        notify(socket);
}

int socket_error(struct socket *socket)
{
    return socket->err;
}

ssize_t socket_receive(struct socket *socket, void *into, size_t len)
{
    if (!usable(socket))
        return -EAGAIN;
    len = min_size(len, readable_bytes(socket));
    if (len == 0 && socket->err)
        return socket->err;
    if (len == 0)
        return at_end(socket) ? 0 : -EAGAIN;
    size_t done = 0;
    LIST_EACH (packet, &socket->arrived, struct packet, link) {
        size_t part = min_size(len - done, packet->data.len);
        memcpy((char *)into + done, packet->data.data, part);
        done += part;
        packet->data = slice_skip(packet->data, part);
        if (packet->data.len)
            break;
        packet_free(packet);
    }
    socket->read_here += len;
    notify(socket->other);
    return (ssize_t)len;
}

/* How many of len bytes it takes now, or a negative errno. */
static ssize_t sendable(struct socket *socket, size_t len)
{
    if (!usable(socket))
        return -EAGAIN;
    if (socket->err)
        return socket->err;
    size_t room = room_to_send(socket);
    return room ? (ssize_t)min_size(len, room) : -EAGAIN;
}

static void count_sent(struct socket *socket, struct slice bytes)
{
    struct network *network = socket->host->sim->network;
    socket->other->sent_here += bytes.len;
    sim_mix_fingerprint(network->sim, bytes.len);
    struct socket *connector = socket->accepted ? socket->other : socket;
    if (network->tap)
        network->tap(network->tap_arg, &connector->tap_state, socket, bytes);
}

ssize_t socket_send(struct socket *socket, const void *from, size_t len, UNUSED bool more)
{
    ssize_t taken = sendable(socket, len);
    if (taken <= 0)
        return taken;
    memcpy(transmit(socket, PACKET_DATA, (size_t)taken)->bytes, from, (size_t)taken);
    count_sent(socket, (struct slice){from, (size_t)taken});
    return taken;
}

ssize_t socket_send_file(struct socket *socket, int fd, int64_t position, size_t len)
{
    ssize_t taken = sendable(socket, len);
    if (taken <= 0)
        return taken;
    struct contents *contents;
    int err = files_begin_read(&socket->process->os, fd, &contents);
    if (err)
        return err;
    int64_t end = min_i64(position + taken, contents->size);
    for (int64_t at = position, part; at < end; at += part) {
        part = min_i64(end - at, PAGE_BYTES - at % PAGE_BYTES);
        struct packet *packet = transmit(socket, PACKET_DATA, 0);
        packet->page = contents_page(contents, at);
        packet->page->references++;
        packet->data = (struct slice){packet->page->bytes + at % PAGE_BYTES, (size_t)part};
        count_sent(socket, packet->data);
    }
    return max_i64(end - position, 0);
}

int socket_local_port(struct socket *socket)
{
    return socket->port;
}

const char *socket_peer_host(struct socket *socket)
{
    return socket->other->host->name;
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
    notify(sender->other);
}

void socket_break(struct socket *socket)
{
    drop_packets(&socket->in_flight);
    drop_packets(&socket->other->in_flight);
    fail(socket, -ECONNRESET);
    fail(socket->other, -ECONNRESET);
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
        forget(socket);
        list_remove(&socket->backlog_link);
        drop_packets(&socket->other->in_flight);
    }
}
