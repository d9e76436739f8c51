/* A small read-only HTTP server on the loop: GET and HEAD, answered at once. State thread only. */
#pragma once
#include "os/os.h"
#include "wire/base/buf.h"

struct http_server;

struct http_exchange {
    const char *path; /* Decoded, without the query. */
    const char *host; /* The Host header, or NULL. */

    /* The handler fills these, which start as 200, plain text and empty. */
    unsigned status;
    const char *content_type;
    struct buf body;

    struct MHD_Connection *connection;
};

typedef void http_handler(void *arg, struct http_exchange *exchange);

/* NULL if the query has no such key. */
const char *http_query(const struct http_exchange *exchange, const char *key);

/* An empty host means every interface. Returns 0, or a negative errno as socket_listen() does. */
int http_start(struct os *os, const char *host, int port, http_handler *handle, void *arg,
               struct http_server **started);

/* Not from inside the handler. Accepts NULL. */
void http_stop(struct http_server *server);
