/* Non-blocking TCP. Failures are negative errnos; -EAGAIN means wait for readiness. No callback
 * runs inside a call made here, nor after socket_close(). State thread only. */
#pragma once
#include <sys/types.h>

#include "os/os.h"

struct socket;

enum {
    SOCKET_READABLE = 1,
    SOCKET_WRITABLE = 2,
    SOCKET_BROKEN = 4, /* Reset or failed. Reported whatever is wanted, until it is closed. */
};

/* Level-triggered: runs in each turn in which a wanted state holds. */
typedef void socket_cb(void *arg, unsigned ready);

struct socket_options {
    int send_buffer_bytes; /* -1 or 0 leaves the kernel's. */
    int receive_buffer_bytes;
    int backlog;
};

/* Binds and listens; an empty host means every interface. Blocks on DNS, so only at start.
 * Nothing is wanted at first. A name that does not resolve gives -ENXIO. */
int socket_listen(struct os *os, const char *host, int port, const struct socket_options *options,
                  struct socket **listener);
int socket_accept(struct socket *listener, struct socket **accepted);

/* Resolves host afresh, without blocking, and tries its addresses in turn. The socket becomes
 * writable once connected, or broken. */
struct socket *socket_connect(struct os *os, const char *host, int port);

void socket_on_ready(struct socket *socket, socket_cb *ready, void *arg);
/* Costs nothing if unchanged. */
void socket_want(struct socket *socket, unsigned states);
/* Why it is broken: -ECONNREFUSED, -ECONNRESET, -ENXIO for an unknown name and so on. */
int socket_error(struct socket *socket);

/* Returns 0 once the peer has closed. */
ssize_t socket_receive(struct socket *socket, void *into, size_t len);
/* more says that further bytes follow at once. */
ssize_t socket_send(struct socket *socket, const void *from, size_t len, bool more);
/* The peer gets the file's pages, not a copy: a later change to them may show. Returns 0 at the
 * file's end. */
ssize_t socket_send_file(struct socket *socket, int fd, int64_t position, size_t len);

int socket_local_port(struct socket *socket);
/* The numeric address of an accepted socket's peer, without the port. */
const char *socket_peer_host(struct socket *socket);

/* What was sent still arrives. */
void socket_close(struct socket *socket);
/* Closes it and drops what the peer has not yet received. */
void socket_reset(struct socket *socket);
