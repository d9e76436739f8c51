/* Requests that wait for the controller's work to show. */
#pragma once
#include "controller/controller.h"
#include "controller/term.h"
#include "wire/errors.h"

/* One thing that a call waits for, and the part of the response that tells how it went. */
struct goal {
    struct slice topic;
    int32_t index;
    const void *detail;
    int16_t *error;        /* Anything but KAFKA_NONE ends the wait. */
    struct slice *message; /* NULL if the response has no room for one. */
};

struct pending_call {
    struct controller_call call;
    VEC(struct goal) goals;
    /* Whether the wait for it is over. May refuse the goal. */
    bool (*reached)(struct term *term, struct pending_call *pending, struct goal *goal);
    /* Optional: completes the response, unless the term has ended. */
    void (*conclude)(struct term *term, struct pending_call *pending);
    int64_t timeout_ms; /* INT64_MAX unless set. */

    struct term *term;
    size_t goals_reached;
    struct timer deadline;
    struct list link;
};

/* Fills in what is known at once, and adds goals for the rest. term is NULL on a broker that is
 * not the controller. */
typedef void call_server(struct term *term, struct pending_call *pending);

struct pending_call *call_begin(const struct controller_call *call);
/* Replies at once if it has no goals. */
void call_await(struct term *term, struct pending_call *pending);

PRINTF_LIKE(4)
void goal_refuse(struct pending_call *pending, const struct goal *goal, enum kafka_error error,
                 const char *format, ...);
void goal_refuse_not_controller(struct pending_call *pending, const struct goal *goal);

void calls_review(struct term *term);
/* Ends every wait that concerns the topic, as ZooKeeper refuses the work. */
void calls_refuse_topic(struct term *term, struct slice topic, enum zk_error error);
void calls_abandon(struct term *term);
