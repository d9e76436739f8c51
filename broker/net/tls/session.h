/* One end of a TLS connection, from bytes to bytes. Any thread, one at a time.
 *
 * Each call takes what it uses off *input, and appends what the peer must be sent to output. Only
 * whole records are taken, so that OpenSSL keeps no buffer for a peer that stops halfway. */
#pragma once
#include <sys/types.h>

#include "net/tls/context.h"

enum {
    TLS_RECORD_BYTES = 16 * 1024,         /* The most that one record carries. */
    TLS_RECORD_OVERHEAD_BYTES = 5 + 2048, /* The most that it may add. */
};

struct tls_session;

/* Borrows context. host is the server's name for a client, and NULL for a server. */
struct tls_session *tls_session_new(const struct tls_context *context, const char *host);

/* Whether input begins with a whole record, or with what can never be one. */
bool tls_has_record(struct slice input);

/* Returns 0 once it is done, -EAGAIN for more input, or -EPROTO. */
int tls_session_handshake(struct tls_session *session, struct slice *input, struct buf *output);

/* Returns a count, 0 once the peer has said goodbye, -EAGAIN or -EPROTO. */
ssize_t tls_session_decrypt(struct tls_session *session, struct slice *input, void *into,
                            size_t len, struct buf *output);
/* Whether the last call left something for the next, even without input. */
bool tls_session_holds_more(const struct tls_session *session);

/* Takes all of plain. Returns 0 or -EPROTO. */
int tls_session_encrypt(struct tls_session *session, struct slice plain, struct buf *output);

void tls_session_say_goodbye(struct tls_session *session, struct buf *output);

/* The cause of -EPROTO and the way out, or NULL. */
const char *tls_session_failure(const struct tls_session *session);

/* After a TLS_SERVER's handshake: "User:" and a name, or NULL if no certificate was shown. */
const char *tls_session_principal(const struct tls_session *session);

void tls_session_free(struct tls_session *session);

/* Whether the two would agree on a connection to host. Costs a handshake. */
bool tls_rehearse(const struct tls_context *client, const struct tls_context *server,
                  const char *host, struct problem *problem);

/* For a context to hold. */
BIO_METHOD *tls_session_transport_new(void);
