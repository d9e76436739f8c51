/* Asks a server whether it is up. Each call takes turns of the real loop until it has the answer.
 */
#pragma once
#include "net/net.h"

struct probe_answer {
    int err; /* Negative if the broker did not answer. */
    int32_t broker_count;
    int32_t controller_id; /* -1 until the controller has told the broker of itself. */
};

struct probe_answer probe_broker(struct net *net, const char *host, int port, int64_t timeout_ms);

/* Whether it would grant a session. */
bool probe_zookeeper(struct os *os, const char *host, int port, int64_t timeout_ms);
