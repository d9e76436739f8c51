/* The bytes between this process and another, in the clear or under TLS. It behaves as the socket
 * of os/socket.h does, and is neither readable nor writable until its handshake is done.
 * State thread only, unless it is lent. */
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

/* The memory in which it keeps bytes that are on their way. */
struct stream_holdings {
    size_t input_bytes;
    size_t output_bytes;
};

struct stream_holdings stream_holdings(const struct stream *stream);

/* Of the thread that is using it. */
struct net_scratch *stream_scratch(const struct stream *stream);

/* What an I/O thread is to do with a stream. */
struct stream_errand {
    unsigned purpose;                               /* SOCKET_READABLE or SOCKET_WRITABLE. */
    void (*work)(void *arg, struct stream *stream); /* May receive, send and read files. */
    os_cb *done; /* Back on the state thread. The stream is then reported ready for its purpose. */
    void *arg;
};

bool stream_is_worth_lending(const struct stream *stream, unsigned purpose, size_t bytes);
/* Until done has run, no readiness is reported, and its owner may neither receive nor send. */
void stream_lend(struct stream *stream, struct stream_errand errand);
bool stream_is_lent(const struct stream *stream);
/* Waits for any errand, and runs its done. Only closing may follow, which also does this. */
void stream_take_back(struct stream *stream);

const char *stream_peer_host(const struct stream *stream);

void stream_close(struct stream *stream);
void stream_reset(struct stream *stream);
