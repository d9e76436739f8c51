/* os/socket.h on the simulated network. */
#include <errno.h>

#include "integration-tests/sim/world/files.h"
#include "integration-tests/sim/world/tcp.h"

static void abort_connection(struct socket *socket)
{
    tcp_forget(socket);
    packets_drop(&socket->other->in_flight);
    tcp_transmit(socket, PACKET_RESET, 0);
}

static void release(void *arg)
{
    struct socket *socket = arg;
    if (socket->closed)
        return;
    bool unread = !list_empty(&socket->arrived);
    tcp_forget(socket);
    if (socket->other) {
        tcp_transmit(socket, unread ? PACKET_RESET : PACKET_FIN, 0);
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
        tcp_fail(socket->other, -ECONNRESET);
}

int socket_listen(struct os *os, UNUSED const char *host, int port,
                  UNUSED const struct socket_options *options, struct socket **listener)
{
    struct process *process = process_of(os);
    struct list *listeners = &process->host->sim->network->listeners;
    LIST_EACH (other, listeners, struct socket, link)
        if (other->host == process->host && other->port == port)
            return -EADDRINUSE;
    *listener = tcp_new(process->host, port, listeners);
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
    struct socket *socket = tcp_new(process->host, 0, &sim->network->sockets);
    socket->other = tcp_new(target ? target : process->host, port, &sim->network->sockets);
    socket->other->other = socket;
    socket->other->accepted = true;
    if (target)
        tcp_transmit(socket, PACKET_SYN, 0);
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
        tcp_notify(socket);
}

void socket_want(struct socket *socket, unsigned states)
{
    socket->wanted = states;
    if (usable(socket))
        tcp_notify(socket);
}

int socket_error(struct socket *socket)
{
    return socket->err;
}

ssize_t socket_receive(struct socket *socket, void *into, size_t len)
{
    if (!usable(socket))
        return -EAGAIN;
    len = min_size(len, tcp_readable_bytes(socket));
    if (len == 0 && socket->err)
        return socket->err;
    if (len == 0)
        return tcp_at_end(socket) ? 0 : -EAGAIN;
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
    tcp_notify(socket->other);
    return (ssize_t)len;
}

/* How many of len bytes it takes now, or a negative errno. */
static ssize_t sendable(struct socket *socket, size_t len)
{
    if (!usable(socket))
        return -EAGAIN;
    if (socket->err)
        return socket->err;
    size_t room = tcp_room_to_send(socket);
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
    memcpy(tcp_transmit(socket, PACKET_DATA, (size_t)taken)->bytes, from, (size_t)taken);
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
        struct packet *packet = tcp_transmit(socket, PACKET_DATA, 0);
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
