#include "net/stream.h"

struct stream {
    struct net *net;
    struct socket *socket;
};

struct stream *stream_accept(struct net *net, struct socket *socket)
{
    struct stream *stream = NEW(struct stream);
    *stream = (struct stream){.net = net, .socket = socket};
    return stream;
}

struct stream *stream_connect(struct net *net, const char *host, int port)
{
    return stream_accept(net, socket_connect(net->os, host, port));
}

void stream_on_ready(struct stream *stream, socket_cb *ready, void *arg)
{
    socket_on_ready(stream->socket, ready, arg);
}

void stream_want(struct stream *stream, unsigned states)
{
    socket_want(stream->socket, states);
}

int stream_error(struct stream *stream)
{
    return socket_error(stream->socket);
}

ssize_t stream_receive(struct stream *stream, void *into, size_t len)
{
    return socket_receive(stream->socket, into, len);
}

ssize_t stream_send(struct stream *stream, const void *from, size_t len, bool more)
{
    return socket_send(stream->socket, from, len, more);
}

ssize_t stream_send_file(struct stream *stream, int fd, int64_t position, size_t len)
{
    return socket_send_file(stream->socket, fd, position, len);
}

const char *stream_peer_host(const struct stream *stream)
{
    return socket_peer_host(stream->socket);
}

void stream_close(struct stream *stream)
{
    socket_close(stream->socket);
    free(stream);
}

void stream_reset(struct stream *stream)
{
    socket_reset(stream->socket);
    free(stream);
}
