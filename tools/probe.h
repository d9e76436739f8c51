/* Asks a broker what it knows of its cluster. */
#pragma once
#include "net/net.h"

struct probe_answer {
    int err; /* Negative if the broker did not answer. */
    int32_t broker_count;
    int32_t controller_id; /* -1 until the controller has told the broker of itself. */
};

/* Takes turns of net's loop, which must be the real one, until it has the answer. */
struct probe_answer probe_broker(struct net *net, const char *host, int port, int64_t timeout_ms);
