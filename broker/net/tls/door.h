/* Where TLS connections of one kind begin: those of a listener, or all that a process makes.
 * State thread only. It outlives every job that its links have submitted. */
#pragma once
#include "net/net.h"
#include "net/tls/context.h"

struct tls_door {
    struct net *net;
    const char *listener;        /* NULL for outgoing connections. */
    struct tls_context *context; /* For new connections. The open ones keep theirs. */
    /* Handshakes take turns at the workers, so that a crowd at one door holds up neither the disk
     * nor another door. */
    struct list line;
    size_t handshakes_running;
};

/* Takes over the reference to context, and borrows listener. */
static inline struct tls_door *tls_door_new(struct net *net, const char *listener,
                                            struct tls_context *context)
{
    struct tls_door *door = NEW(struct tls_door);
    *door = (struct tls_door){.net = net, .listener = listener, .context = context};
    list_init(&door->line);
    return door;
}

/* Accepts NULL. */
static inline void tls_door_free(struct tls_door *door)
{
    if (door)
        tls_context_unref(door->context);
    free(door);
}
