/* One request, from its frame to its reply. It outlives its connection. State thread only. */
#pragma once
#include "auth/authorizer.h"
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
    struct slice principal; /* As in "User:alice", with a NUL behind it. Lives as long as this. */
    struct asker asker;     /* What to ask about that principal's rights. */

    const void *body;   /* The API's struct NAME_request. */
    void *response;     /* Its struct NAME_response, with the defaults, for the handler to fill. */
    struct arena arena; /* Freed with the request. If it ends up full, no reply is sent. */
    struct blob *frame; /* Holds the bytes of body, unless the arena does. */

    /* A handler that waits may set this. It runs when waiting has lost its point: the connection
     * has closed or, if yields is set, another request has arrived on it. It may reply. */
    void (*hurry)(void *arg);
    void *hurry_arg;
    bool yields;

    /* The rest belongs to the dispatcher. */
    struct client *client; /* NULL once the connection has closed. */
    struct list link;
    int32_t correlation_id;
    int64_t started_us;
    size_t charged_bytes; /* To the memory for traffic. */
    bool holds_up_next;
    bool finished;
    struct chain early_reply; /* Until the requests before it have theirs. */
};

/* Ends, now or later, in exactly one request_reply(), at shutdown too. */
typedef void request_handler(struct broker *broker, struct request *request);

/* Runs before the handler, if there is an authorizer. Returns false if it has ended the request. */
typedef bool request_guard(struct request *request);

/* Sends the response and frees the request. The response is encoded inside this call, so it may
 * point to any memory. No other request starts inside it. */
void request_reply(struct request *request);

/* In place of request_reply(), where the client expects none. */
void request_drop(struct request *request);

/* Likewise, but closes the connection, and notes why. */
void request_disconnect(struct request *request, const char *reason);

/* Says that a Produce has queued its batches: the next one may start, and the frame is released,
 * so the strings of body and client_id are void. */
void request_queued(struct request *request);

/* Says that the reply may carry records that a truncation could replace. */
void request_reads_uncommitted(struct request *request);

/* NULL on a listener without SASL. Ask as the request starts. */
struct login_gate *request_login_gate(const struct request *request);

/* NULL if no quota can apply, or the connection has closed. */
struct throttle *request_throttle(const struct request *request);

/* Whether it comes from a broker that has since used a newer connection under the same client id,
 * and so has given this request up. Ask as the request starts. */
bool request_is_superseded(struct request *request);
