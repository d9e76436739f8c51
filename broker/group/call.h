/* A client's request as the coordinator sees it. It may wait, and is answered exactly once. */
#pragma once
#include "auth/authorizer.h"
#include "wire/base/arena.h"
#include "wire/base/list.h"

struct group_call {
    int16_t version;
    struct slice client_id;
    const char *client_host;
    const struct asker *asker;
    const void *request; /* The API's struct NAME_request. */
    void *response;      /* Its struct NAME_response, which may point into a group. */
    struct arena *arena;
    size_t held_bytes; /* What it costs while it waits. */
    /* Must be finished with the response when it returns, and must not start another call. */
    void (*done)(struct group_call *call);
    struct list link;
};
