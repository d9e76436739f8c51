/* Decides which connections may be open: how many, from where, how fast, and for how long.
 * State thread only.
 *
 * At a limit that the operator has set, newcomers wait or are closed, as in Kafka. At the end of
 * the descriptors or of the connections' memory, one that does nothing makes room for them. */
#pragma once
#include "net/connection.h"
#include "wire/base/map.h"

struct broker_config;

/* The broker, or one listener. */
struct occupancy {
    int32_t connections;
    int64_t rate_spent_until_us;
};

struct door {
    struct net *net;
    const struct broker_config *config;
    struct occupancy occupancy;
    uint64_t arrivals;
    size_t used_bytes;
    struct list connections;
    struct list newcomers; /* Oldest first. */
    struct map hosts;
    struct client_host *busiest_host; /* Of those that have connected lately. May be NULL. */
    struct timer sweep;
};

void door_init(struct door *door, struct net *net, const struct broker_config *config);
/* Closes every connection. */
void door_destroy(struct door *door);

/* Whether the listener may accept a connection now. */
bool door_has_room(const struct door *door, const struct listener_config *listener,
                   const struct occupancy *of_listener);
/* The same, for when one is waiting: makes room if it can, and notes why if it cannot. */
bool door_open_for(struct door *door, const struct listener_config *listener,
                   const struct occupancy *of_listener);
bool door_allows_address(struct door *door, const char *address);

/* Counts it until it closes. */
void door_add(struct door *door, struct occupancy *of_listener, struct connection *connection);
