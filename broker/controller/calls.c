#include "controller/calls.h"

struct pending_call *call_begin(const struct controller_call *call)
{
    struct pending_call *pending = NEW(struct pending_call);
    pending->call = *call;
    pending->timeout_ms = INT64_MAX;
    return pending;
}

static void reply(struct term *term, struct pending_call *pending)
{
    if (term && pending->conclude)
        pending->conclude(term, pending);
    list_remove(&pending->link);
    timer_stop(&pending->deadline);
    pending->call.reply(pending->call.arg);
    VEC_FREE(&pending->goals);
    free(pending);
}

void goal_refuse(struct pending_call *pending, const struct goal *goal, enum kafka_error error,
                 const char *format, ...)
{
    *goal->error = error;
    if (!goal->message)
        return;
    va_list args;
    va_start(args, format);
    char *text = xvprintf(format, args);
    va_end(args);
    /* A message may quote a name of any length, and must still fit in a string. */
    struct slice message = {text, min_size(strlen(text), sizeof(struct problem))};
    *goal->message = arena_copy(pending->call.arena, message);
    free(text);
}

void goal_refuse_not_controller(struct pending_call *pending, const struct goal *goal)
{
    goal_refuse(pending, goal, KAFKA_NOT_CONTROLLER,
                "This is not the correct controller for this cluster.");
}

static bool over(struct pending_call *pending, struct goal *goal)
{
    return *goal->error || pending->reached(pending->term, pending, goal);
}

static void timed_out(void *arg)
{
    struct pending_call *pending = arg;
    for (size_t i = pending->goals_reached; i < pending->goals.count; i++) {
        struct goal *goal = &pending->goals.items[i];
        if (!over(pending, goal))
            goal_refuse(pending, goal, KAFKA_REQUEST_TIMED_OUT,
                        "The request timed out. The controller carries on with it.");
    }
    reply(pending->term, pending);
}

void call_await(struct term *term, struct pending_call *pending)
{
    if (!pending->goals.count) {
        reply(term, pending);
        return;
    }
    pending->term = term;
    list_append(&term->pending_calls, &pending->link);
    timer_init(&pending->deadline, term->os, timed_out, pending);
    if (pending->timeout_ms != INT64_MAX)
        timer_start(&pending->deadline, max_i64(pending->timeout_ms, 0));
    term_wake(term);
}

void calls_review(struct term *term)
{
    LIST_EACH (pending, &term->pending_calls, struct pending_call, link) {
        while (pending->goals_reached < pending->goals.count &&
               over(pending, &pending->goals.items[pending->goals_reached]))
            pending->goals_reached++;
        if (pending->goals_reached == pending->goals.count)
            reply(term, pending);
    }
}

void calls_refuse_topic(struct term *term, struct slice topic, enum zk_error error)
{
    LIST_EACH (pending, &term->pending_calls, struct pending_call, link) {
        for (size_t i = pending->goals_reached; i < pending->goals.count; i++) {
            struct goal *goal = &pending->goals.items[i];
            if (goal->message && slice_equal(goal->topic, topic) && !over(pending, goal))
                goal_refuse(pending, goal, KAFKA_UNKNOWN_SERVER_ERROR,
                            "ZooKeeper refuses to change topic '%.*s': %s.", SLICE_ARGS(topic),
                            zk_error_text(error));
        }
    }
    term_wake(term);
}

void calls_abandon(struct term *term)
{
    LIST_EACH (pending, &term->pending_calls, struct pending_call, link) {
        for (size_t i = pending->goals_reached; i < pending->goals.count; i++) {
            if (!*pending->goals.items[i].error)
                goal_refuse_not_controller(pending, &pending->goals.items[i]);
        }
        reply(NULL, pending);
    }
}
