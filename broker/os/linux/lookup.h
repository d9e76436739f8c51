/* Host names to addresses. Each name is asked for on a thread of its own, because a name server
 * that is down can take many seconds, which must hold up neither the disk's workers nor the exit.
 */
#pragma once
#include <netinet/in.h>

#include "os/os.h"

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* IPv4 comes first, as in Java. None means that the name did not resolve. */
struct addresses {
    union address items[8];
    size_t count;
    bool no_such_name; /* As opposed to no answer from a name server. */
};

struct address_text {
    char text[INET6_ADDRSTRLEN];
};

void address_set_port(union address *address, int port);
int address_port(const union address *address);
/* Numeric, without the port. */
struct address_text address_format(const union address *address);

/* Blocks. Any thread. */
void lookup_now(const char *host, struct addresses *found);

typedef void lookup_cb(void *arg, const struct addresses *found);

/* All zeroes is one that is not under way. */
struct lookup {
    lookup_cb *done;
    void *arg;
    struct list link;
};

/* done runs once. For a numeric host, or if no thread can start, it does so inside this call. */
void lookup_start(struct lookup *lookup, struct os *os, const char *host, lookup_cb *done,
                  void *arg);
void lookup_cancel(struct lookup *lookup);

/* Leaves the threads that are still waiting to clean up after themselves. */
void lookups_abandon(struct os *os);
