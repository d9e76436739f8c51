/* What replica/fetcher.c, which decides when to ask, shares with replica/fetcher_request.c, which
 * words the requests. */
#pragma once
#include "replica/partition.h"
#include "wire/messages.h"

/* A partition that the leader's session still holds. It may be gone from this broker. */
struct forgotten {
    char *topic;
    struct partition_key key;
};

struct fetcher {
    struct replicas *replicas;
    struct list link;
    int32_t leader_id;
    bool by_id;
    struct peer *peer; /* NULL until the leader's address is known. */

    struct list members;
    struct list changed;
    struct list paused;
    struct list probing;
    VEC(struct forgotten) forgotten;
    int32_t session_id;
    int32_t session_epoch;
    size_t session_size;
    size_t writes_awaited;

    enum {
        FETCHER_IDLE,
        FETCHER_POLLING,
        FETCHER_ANSWER_DUE, /* The request out is one that the leader answers at once. */
        FETCHER_BACKING_OFF,
    } state;
    bool failure_noted;
    struct backoff backoff;
    struct task step;
    struct timer retry;
    struct timer write_patience;
    struct timer unpause;
    int64_t unpause_ms;
};

/* The member that a reply names, or NULL. */
struct partition *fetcher_member(const struct fetcher *fetcher, struct slice topic,
                                 struct partition_key key);

/* Takes the partition out of the session with the next request. */
void fetcher_forget(struct fetcher *fetcher, struct partition *partition);
/* The next request starts a new session. */
void fetcher_reset_session(struct fetcher *fetcher);

/* Empties the changed and forgotten lists into a request. */
struct fetch_request *fetcher_build_fetch(struct fetcher *fetcher, struct arena *arena);
/* Asks about every partition in the probing list. */
struct list_offsets_request *fetcher_build_probe(struct fetcher *fetcher, struct arena *arena);
