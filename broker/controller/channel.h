/* What one registration of a broker is yet to be told. A queue names partitions, not states: each
 * request is built from the view as it is then, so a slow broker skips what has been overtaken.
 * One request is in flight, and a failed one is queued again. */
#pragma once
#include "controller/orders.h"

struct channel *channel_open(struct term *term, struct broker_view *broker);
/* Accepts NULL. */
void channel_close(struct channel *channel);

void channel_queue(struct channel *channel, enum order_kind kind, struct partition_view *partition);
/* The list of brokers has changed. */
void channel_queue_brokers(struct channel *channel);
void channel_send(struct channel *channel);

/* Queues it for every broker. */
void channels_announce(struct partition_view *partition);
/* Whether every broker has heard the latest about it. */
bool channels_flushed(const struct partition_view *partition);
/* Likewise, but a broker that is slow or out of reach does not hold up a client. */
bool channels_caught_up(const struct partition_view *partition);
void channels_forget(const struct partition_view *partition);
