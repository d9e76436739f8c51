/* The bytes between this process and another, in the clear or under TLS. It behaves as the socket
 * of os/socket.h does, and is neither readable nor writable until its handshake is done.
 * State thread only. */
#pragma once
#include "net/net.h"
#include "os/socket.h"
#include "wire/base/chain.h"

struct listener_config;
struct stream;

/* Takes over socket. */
struct stream *stream_accept(struct net *net, struct socket *socket,
                             const struct listener_config *listener);
/* Becomes writable once connected, or broken. */
struct stream *stream_connect(struct net *net, const char *host, int port);

void stream_on_ready(struct stream *stream, socket_cb *ready, void *arg);
void stream_want(struct stream *stream, unsigned states);
/* Any call gives -EACCES if TLS has failed. That has then been noted. */
int stream_error(struct stream *stream);

/* Whether its handshake is under way, which shows that TCP has connected. */
bool stream_is_shaking_hands(const struct stream *stream);
/* NULL unless a client's certificate names it. */
const char *stream_principal(const struct stream *stream);

ssize_t stream_receive(struct stream *stream, void *into, size_t len);
/* After -EAGAIN, the next call must begin with the same bytes. */
ssize_t stream_send(struct stream *stream, const void *from, size_t len, bool more);

/* stream_send_file() is only for a plain one. */
bool stream_is_plain(const struct stream *stream);
ssize_t stream_send_file(struct stream *stream, int fd, int64_t position, size_t len);

/* Copies the start of a range that is about to be sent, and returns how much. After -EAGAIN a
 * worker reads it from the disk, and the stream is not writable meanwhile. */
ssize_t stream_read_file(struct stream *stream, struct file_range range, void *into);

const char *stream_peer_host(const struct stream *stream);

void stream_close(struct stream *stream);
void stream_reset(struct stream *stream);
