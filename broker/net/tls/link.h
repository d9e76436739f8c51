/* A socket under TLS, with the calls of os/socket.h. The handshake's sums are done by workers.
 * It holds a buffer only for a record that is half received, or that the socket had no room for.
 * State thread only, unless it is lent. */
#pragma once
#include "net/tls/door.h"
#include "os/socket.h"

struct tls_link;

/* Takes over socket. host and port were dialled; host is NULL for an accepted socket. */
struct tls_link *tls_link_new(struct tls_door *door, struct socket *socket, const char *host,
                              int port);

void tls_link_on_ready(struct tls_link *link, socket_cb *ready, void *arg);
void tls_link_want(struct tls_link *link, unsigned states);
/* -EACCES if TLS failed, which has then been noted. */
int tls_link_error(struct tls_link *link);

bool tls_link_is_shaking_hands(const struct tls_link *link);
/* NULL unless a client's certificate names it. */
const char *tls_link_principal(const struct tls_link *link);

/* scratch keeps nothing between calls, so links may share one. */
ssize_t tls_link_receive(struct tls_link *link, struct buf *scratch, void *into, size_t len);
/* After -EAGAIN, the next call must begin with the same bytes. */
ssize_t tls_link_send(struct tls_link *link, struct buf *scratch, struct slice plain, bool more);

bool tls_link_is_open(const struct tls_link *link);
/* The buffers of an open one. */
size_t tls_link_input_bytes(const struct tls_link *link);
size_t tls_link_output_bytes(const struct tls_link *link);

/* For an open one. In between, any one thread may receive and send, nothing else may be called, and
 * the socket's readiness is the lender's to watch. tls_link_want() must follow. */
void tls_link_lend(struct tls_link *link);
void tls_link_take_back(struct tls_link *link);

void tls_link_close(struct tls_link *link);
void tls_link_reset(struct tls_link *link);
