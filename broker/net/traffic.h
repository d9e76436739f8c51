/* The memory that clients' requests and replies hold, within one limit. State thread only.
 *
 * As it fills, a frame is first given what it claims, then only a multiple of what has arrived, and
 * at last waits in line for all of its size. Produce never gets the last quarter, so replication,
 * which is what frees a Produce, always finds room. Whoever holds memory without moving is closed
 * once others need it. */
#pragma once
#include <sys/types.h>

#include "os/os.h"

struct connection;

struct traffic {
    struct os *os;
    size_t limit_bytes;
    size_t used_bytes;
    size_t alarm_bytes; /* Above this no request starts until relieve has run. */
    struct list connections;
    struct list paused;
    struct list waiting_others;
    struct list waiting_producers;
    struct task relieve;
    struct task serve_line;
    struct timer sweep;
};

/* One connection's part. */
struct traffic_account {
    struct list link;
    size_t buffer_bytes;
    size_t parked_bytes; /* Of a request whose wait the client chose. Its owner charges them. */
    bool awaits_broker;  /* Its next frame is a Produce that waits for replication. */

    struct list line_link; /* While it may not go on. */
    size_t wanted_bytes;
    int64_t waiting_since_ms;

    size_t moved_bytes;
    int64_t watched_since_ms; /* 0 while it holds nothing at its client's pace. */
};

void traffic_init(struct traffic *traffic, struct os *os);
/* Before the first connection. */
void traffic_set_limit(struct traffic *traffic, size_t limit_bytes);
void traffic_destroy(struct traffic *traffic);

static inline size_t traffic_largest_frame(const struct traffic *traffic)
{
    return traffic->limit_bytes / 4;
}

/* The most memory that the next reply may take. */
size_t traffic_reply_room(const struct traffic *traffic);

void traffic_charge(struct traffic *traffic, size_t bytes);
void traffic_refund(struct traffic *traffic, size_t bytes);

/* Brings the charge for its inbox and outbox up to date. */
void traffic_settle(struct connection *connection);

/* For net/connection.c. After a false or an -EAGAIN the connection may be in line, and has its
 * service deferred when its turn has come. */
void traffic_join(struct connection *connection);
void traffic_leave(struct connection *connection);
bool traffic_may_start(struct connection *connection);
ssize_t traffic_receive(struct connection *connection);
