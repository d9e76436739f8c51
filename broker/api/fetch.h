/* One Fetch under way: api/fetch.c finds the records, and api/fetch_reply.c sends them.
 * State thread only. */
#pragma once
#include "api/fetch_session.h"

struct fetch {
    struct request *request;
    struct fetch_session *session;
    struct reader reader;
    size_t min_bytes;
    size_t max_bytes;
    struct task look_again;
    struct timer deadline;

    /* Of the latest look at the session's dirty entries. */
    struct list found; /* The entries that the reply would list. */
    size_t found_bytes;
    size_t claimed_bytes; /* Found, or asked of a worker. */
    size_t cold_reads;
    bool must_reply;
    bool missed_news; /* Something happened while its cold reads ran. */
    bool replying;
};

/* Not negative if the request says that it is a follower's. */
int32_t fetch_replica_id(const struct request *request);

/* Sends what was found, in a format that the client can read, and ends the request. */
void fetch_reply(struct fetch *fetch);
