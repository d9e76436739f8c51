/* One request, from its frame to its reply. It outlives its connection. State thread only. */
#pragma once
#include "broker.h"
#include "wire/errors.h"
#include "wire/messages.h"

struct api;
struct client;
struct listener_config;

struct request {
    struct broker *broker;
    const struct api *api;
    int16_t version;
    struct slice client_id;
    const struct listener_config *listener; /* The one that it came in on. */
    const char *client_host;                /* A numeric address. */

    const void *body;   /* The API's struct NAME_request. */
    void *response;     /* Its struct NAME_response, with the defaults, for the handler to fill. */
    struct arena arena; /* Freed with the request. */

    /* The rest belongs to the dispatcher. */
    struct client *client; /* NULL once the connection has closed. */
    struct list link;
    struct blob *frame;
    int32_t correlation_id;
};

/* Ends, now or later, in exactly one request_reply(), at shutdown too. */
typedef void request_handler(struct broker *broker, struct request *request);

/* Sends the response and frees the request. The response is encoded inside this call, so it may
 * point to any memory. No other request starts inside it. */
void request_reply(struct request *request);
