/* An idle connection to another broker, kept in order to learn of its crash. State thread only.
 *
 * The kernel closes a dead process's sockets. So the evidence is a connection on which the broker
 * had answered, closed from its side, and then no new one: refused, or not made within a short
 * time. Silence on an open connection is no evidence. */
#pragma once
#include "os/os.h"

struct lifeline;
struct net;

/* Either may free the lifeline. */
struct lifeline_observer {
    /* The broker has answered on a new connection. */
    void (*on_alive)(void *arg);
    /* At most once after each on_alive. err is why reconnecting failed. */
    void (*on_dead)(void *arg, int err);
    void *arg;
};

/* Keeps connecting until it is freed. host is copied. */
struct lifeline *lifeline_new(struct net *net, const char *host, int port,
                              struct lifeline_observer observer);

/* Why the latest connection failed; -ETIMEDOUT if none has. */
int lifeline_error(const struct lifeline *lifeline);

/* Accepts NULL. */
void lifeline_free(struct lifeline *lifeline);
