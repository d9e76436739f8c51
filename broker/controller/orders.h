/* LeaderAndIsr, UpdateMetadata and StopReplica: built from the view, and their replies applied. */
#pragma once
#include "controller/term.h"
#include "wire/errors.h"

/* In the order in which a broker should get them. */
enum order_kind {
    ORDER_ROLES,
    ORDER_METADATA,
    ORDER_STOP,
    ORDER_DELETE,
    ORDER_KINDS
};

struct order_request {
    int16_t api_key;
    int16_t version;
    const void *body;
};

/* Removes from partitions those to which the order no longer applies. */
struct order_request order_build(struct term *term, const struct broker_view *broker,
                                 enum order_kind kind, struct map *partitions, struct arena *arena);

/* Returns the error of the request as a whole. */
int order_take_reply(struct term *term, const struct broker_view *broker, enum order_kind kind,
                     const struct map *partitions, const void *reply);
