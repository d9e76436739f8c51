/* TCP between simulated hosts, and its faults. A cut link loses nothing: as with TCP, bytes wait
 * until it heals or somebody gives up. */
#pragma once
#include "integration-tests/sim/world/sim.h"
#include "wire/base/slice.h"

struct socket;

struct route {
    bool cut;
    int64_t extra_delay_ms;
};

/* Sees each byte as it is sent. *state starts NULL and belongs to the connection. */
typedef void network_tap_cb(void *arg, void **state, struct socket *sender, struct slice bytes);

struct network {
    struct sim *sim;
    int64_t slowest_ms;                                /* A packet takes from 1 ms to this long. */
    size_t window_bytes;                               /* How much may be sent and not yet read. */
    struct route routes[SIM_MAX_HOSTS][SIM_MAX_HOSTS]; /* From, to. */
    network_tap_cb *tap;
    void *tap_arg;
    struct list listeners;
    struct list sockets; /* All that may still get or hold bytes. */
};

struct network *network_new(struct sim *sim);
void network_free(struct network *network);

static inline struct route *network_route(const struct host *from, const struct host *to)
{
    return &from->sim->network->routes[from->index][to->index];
}

/* Both ways. */
void network_cut(const struct host *a, const struct host *b, bool cut);
/* Mends every route. */
void network_heal(struct network *network);

/* Resets each connection between the two with that chance. b may be NULL for any host. */
void network_reset_between(const struct host *a, const struct host *b, int percent);
/* The host forgets its connections and tells nobody, as when its power goes. */
void network_forget(const struct host *host);

/* For a tap. */

const struct host *socket_host(const struct socket *socket);
struct socket *socket_other_end(struct socket *socket);
bool socket_was_accepted(const struct socket *socket);
/* Keeps the other end from seeing the last len bytes sent, and all that follows them. */
void socket_hold_back(struct socket *sender, size_t len);
void socket_release(struct socket *sender);
