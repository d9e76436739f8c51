#include "os/socket.h"

#include <netinet/tcp.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include "os/linux/lookup.h"
#include "os/linux/world.h"

enum {
    ADDRESS_PATIENCE_MS = 1000, /* What a silent address is given while the name has others. */
    DISCARDING_READS = 64,
};

/* A connection in the making. */
struct dial {
    struct lookup lookup;
    struct addresses addresses;
    size_t tried;
    int port;
    int err;
    struct timer patience;
    struct task report_failure; /* No descriptor is left for epoll to report on. */
};

struct socket {
    struct watch watch;
    socket_cb *ready;
    void *arg;
    unsigned wanted;
    int err;
    struct dial *dial; /* NULL once connected. */
    struct address_text peer_host;
};

static int set_option(int fd, int level, int name, int value)
{
    return or_errno(setsockopt(fd, level, name, &value, sizeof value));
}

/* Accepted sockets inherit these options from their listener. */
static int open_stream(int family)
{
    int fd = or_errno(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (fd < 0)
        return fd;
    int err = set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    if (!err)
        err = set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    /* On a connection too: its lingering end must not keep a listener from the port. */
    if (!err)
        err = set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (err)
        close(fd);
    return err ? err : fd;
}

static int take_error(int fd)
{
    int error;
    socklen_t size = sizeof error;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? -error : -errno;
}

static union address local_address(int fd)
{
    union address address = {0};
    socklen_t size = sizeof address;
    INVARIANT(getsockname(fd, &address.any, &size) == 0);
    return address;
}

static void report(struct socket *socket, unsigned states)
{
    if (states && socket->ready)
        socket->ready(socket->arg, states);
}

static void dial_free(struct socket *socket)
{
    struct dial *dial = socket->dial;
    if (!dial)
        return;
    lookup_cancel(&dial->lookup);
    timer_stop(&dial->patience);
    task_cancel(&dial->report_failure);
    free(dial);
    socket->dial = NULL;
}

static void report_dial_failure(void *arg)
{
    struct socket *socket = arg;
    task_yield(&socket->dial->report_failure);
    report(socket, SOCKET_BROKEN);
}

/* A refusal says more than that another address, often an IPv6 one, cannot be used. */
static void remember_dial_error(struct dial *dial, int err)
{
    if (dial->err != -ECONNREFUSED)
        dial->err = err;
}

static int start_connecting(struct socket *socket, const union address *address)
{
    int fd = open_stream(address->any.sa_family);
    if (fd < 0)
        return fd;
    int err = or_errno(connect(fd, &address->any, sizeof *address));
    if (!err || err == -EINPROGRESS)
        err = watch_start(&socket->watch, fd, SOCKET_WRITABLE);
    if (err)
        close(fd);
    return err;
}

static void dial_next_address(void *arg)
{
    struct socket *socket = arg;
    struct dial *dial = socket->dial;
    watch_close(&socket->watch);
    timer_stop(&dial->patience);

    while (dial->tried < dial->addresses.count) {
        union address *address = &dial->addresses.items[dial->tried++];
        address_set_port(address, dial->port);
        int err = start_connecting(socket, address);
        if (!err) {
            if (dial->tried < dial->addresses.count)
                timer_start(&dial->patience, ADDRESS_PATIENCE_MS);
            return;
        }
        remember_dial_error(dial, err);
    }
    socket->err = dial->err;
    task_defer(&dial->report_failure);
}

static void dial_resolved(void *arg, const struct addresses *found)
{
    struct socket *socket = arg;
    socket->dial->addresses = *found;
    dial_next_address(socket);
}

static void dial_answered(struct socket *socket)
{
    struct dial *dial = socket->dial;
    int err = take_error(socket->watch.fd);
    if (!err) {
        /* Dialling a closed local port now and then picks that very port to dial from. */
        union address local = local_address(socket->watch.fd);
        if (memcmp(&local.v6, &dial->addresses.items[dial->tried - 1].v6, sizeof local.v6) == 0)
            err = -ECONNREFUSED;
    }
    if (err) {
        remember_dial_error(dial, err);
        dial_next_address(socket);
        return;
    }
    dial_free(socket);
    watch_want(&socket->watch, socket->wanted);
    report(socket, socket->wanted & SOCKET_WRITABLE);
}

static void descriptor_ready(void *arg, unsigned states)
{
    struct socket *socket = arg;
    if (socket->dial)
        dial_answered(socket);
    else
        report(socket, states);
}

static struct socket *socket_new(struct os *os)
{
    struct socket *socket = NEW(struct socket);
    watch_init(&socket->watch, os, descriptor_ready, socket);
    return socket;
}

/* Takes over fd, even if it fails. */
static int socket_wrap(struct os *os, int fd, struct socket **wrapped)
{
    struct socket *socket = socket_new(os);
    int err = watch_start(&socket->watch, fd, 0);
    if (err) {
        close(fd);
        free(socket);
        return err;
    }
    *wrapped = socket;
    return 0;
}

struct socket *socket_connect(struct os *os, const char *host, int port)
{
    struct socket *socket = socket_new(os);
    struct dial *dial = socket->dial = NEW(struct dial);
    dial->port = port;
    dial->err = -ENXIO;
    timer_init(&dial->patience, os, dial_next_address, socket);
    task_init(&dial->report_failure, os, report_dial_failure, socket);
    lookup_start(&dial->lookup, os, host, dial_resolved, socket);
    return socket;
}

static int listen_at(union address address, int port, const struct socket_options *options)
{
    int fd = open_stream(address.any.sa_family);
    if (fd < 0)
        return fd;
    address_set_port(&address, port);
    int err = address.any.sa_family == AF_INET6 ? set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0) : 0;
    if (!err && options->send_buffer_bytes > 0)
        err = set_option(fd, SOL_SOCKET, SO_SNDBUF, options->send_buffer_bytes);
    if (!err && options->receive_buffer_bytes > 0)
        err = set_option(fd, SOL_SOCKET, SO_RCVBUF, options->receive_buffer_bytes);
    if (!err)
        err = or_errno(bind(fd, &address.any, sizeof address));
    if (!err)
        err = or_errno(listen(fd, options->backlog > 0 ? options->backlog : SOMAXCONN));
    if (err)
        close(fd);
    return err ? err : fd;
}

int listen_on_host(const char *host, int port, const struct socket_options *options)
{
    if (host && *host) {
        struct addresses found;
        lookup_now(host, &found);
        return found.count ? listen_at(found.items[0], port, options) : -ENXIO;
    }
    int fd = listen_at((union address){.v6.sin6_family = AF_INET6}, port, options);
    if (fd == -EAFNOSUPPORT || fd == -EADDRNOTAVAIL)
        fd = listen_at((union address){.v4.sin_family = AF_INET}, port, options);
    return fd;
}

int socket_listen(struct os *os, const char *host, int port, const struct socket_options *options,
                  struct socket **listener)
{
    int fd = listen_on_host(host, port, options);
    return fd < 0 ? fd : socket_wrap(os, fd, listener);
}

int socket_accept(struct socket *listener, struct socket **accepted)
{
    union address peer = {0};
    socklen_t size = sizeof peer;
    int fd = or_errno(accept4(listener->watch.fd, &peer.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (fd < 0)
        return fd == -ECONNABORTED ? -EAGAIN : fd;
    int err = socket_wrap(listener->watch.os, fd, accepted);
    if (!err)
        (*accepted)->peer_host = address_format(&peer);
    return err;
}

void socket_on_ready(struct socket *socket, socket_cb *ready, void *arg)
{
    socket->ready = ready;
    socket->arg = arg;
}

void socket_want(struct socket *socket, unsigned states)
{
    socket->wanted = states;
    if (!socket->dial)
        watch_want(&socket->watch, states);
}

int socket_error(struct socket *socket)
{
    if (!socket->err && !socket->dial)
        socket->err = take_error(socket->watch.fd);
    /* The kernel tells a cause only once, and a receive or send may have heard it. */
    return socket->err ? socket->err : -ECONNRESET;
}

static int unconnected_error(const struct socket *socket)
{
    return socket->err ? socket->err : -EAGAIN;
}

ssize_t socket_receive(struct socket *socket, void *into, size_t len)
{
    if (socket->dial)
        return unconnected_error(socket);
    return count_or_errno(recv(socket->watch.fd, into, len, 0));
}

ssize_t socket_send(struct socket *socket, const void *from, size_t len, bool more)
{
    if (socket->dial)
        return unconnected_error(socket);
    return count_or_errno(send(socket->watch.fd, from, len, MSG_NOSIGNAL | (more ? MSG_MORE : 0)));
}

ssize_t socket_send_file(struct socket *socket, int fd, int64_t position, size_t len)
{
    if (socket->dial)
        return unconnected_error(socket);
    off_t offset = position;
    return count_or_errno(sendfile(socket->watch.fd, fd, &offset, len));
}

int socket_local_port(struct socket *socket)
{
    union address address = local_address(socket->watch.fd);
    return address_port(&address);
}

const char *socket_peer_host(struct socket *socket)
{
    return socket->peer_host.text;
}

static void socket_free(struct socket *socket)
{
    dial_free(socket);
    watch_close(&socket->watch);
    free(socket);
}

void socket_close(struct socket *socket)
{
    /* Closing over unread input would send a reset, and that drops what is still to be sent. */
    char discarded[16 * 1024];
    for (int reads = 0; reads < DISCARDING_READS; reads++) {
        if (socket_receive(socket, discarded, sizeof discarded) < (ssize_t)sizeof discarded)
            break;
    }
    socket_free(socket);
}

void socket_reset(struct socket *socket)
{
    struct linger none = {.l_onoff = 1};
    if (!socket->dial)
        INVARIANT(setsockopt(socket->watch.fd, SOL_SOCKET, SO_LINGER, &none, sizeof none) == 0);
    socket_free(socket);
}
