/* The bytes between this process and another, in the clear or under TLS. It behaves as the socket
 * of os/socket.h does, and is neither readable nor writable until its handshake is done.
 * State thread only. */
#pragma once
#include "net/net.h"
#include "os/socket.h"

struct stream;

/* Takes over socket. */
struct stream *stream_accept(struct net *net, struct socket *socket);
/* Becomes writable once connected, or broken. */
struct stream *stream_connect(struct net *net, const char *host, int port);

void stream_on_ready(struct stream *stream, socket_cb *ready, void *arg);
void stream_want(struct stream *stream, unsigned states);
int stream_error(struct stream *stream);

ssize_t stream_receive(struct stream *stream, void *into, size_t len);
ssize_t stream_send(struct stream *stream, const void *from, size_t len, bool more);
ssize_t stream_send_file(struct stream *stream, int fd, int64_t position, size_t len);

const char *stream_peer_host(const struct stream *stream);

void stream_close(struct stream *stream);
void stream_reset(struct stream *stream);
