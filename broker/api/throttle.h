/* Charges one connection's requests to their quotas. As in Kafka, a client that is over one gets
 * its reply at once, with a throttle time, and is not heard for that long. State thread only. */
#pragma once
#include "api/request.h"
#include "net/connection.h"

struct throttle;

struct throttle *throttle_new(struct broker *broker, struct connection *connection);
/* Accepts NULL. */
void throttle_free(struct throttle *throttle);

/* The time from the request's start, or from throttle_begin_reply(), to throttle_end_work() is
 * request time. A Produce pays for its bytes at once, as others may start before it ends. */
void throttle_begin_request(struct throttle *throttle, const struct request *request,
                            size_t body_bytes);
/* Says that it has passed its guard. A connection that has done so with a request that only brokers
 * send is never again charged for time, so that no quota can hold up replication or a failover. */
void throttle_admit(struct throttle *throttle, const struct request *request);
/* Puts the throttle time into the response. */
void throttle_begin_reply(struct throttle *throttle, struct request *request);
void throttle_end_work(struct throttle *throttle);

/* The most bytes of records that a Fetch could be allowed. */
size_t throttle_fetch_limit(struct throttle *throttle);

/* Charges the records of a reply. If false, nothing was charged and they must be left out. */
bool throttle_allows_fetch(struct throttle *throttle, size_t bytes);
