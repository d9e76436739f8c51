/* A broker's registration: the ephemeral /brokers/ids/ID, whose czxid is the broker's epoch. */
#pragma once
#include "wire/base/arena.h"
#include "wire/base/problem.h"

struct zk_endpoint {
    const char *listener;          /* In upper case. */
    const char *security_protocol; /* PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL. */
    const char *host;              /* Without brackets. */
    int32_t port;
};

struct zk_broker_node {
    struct zk_endpoint *endpoints;
    size_t endpoint_count;
    const char *rack; /* NULL if it has none. */
    int64_t timestamp_ms;
    const char *protocol; /* Its inter.broker.protocol.version. Only under /odradek; may be NULL. */
};

const char *zk_broker_path(struct arena *arena, int32_t broker_id);

struct slice zk_broker_node_encode(struct arena *arena, const struct zk_broker_node *node);

/* Reads all of Kafka's versions. The node's parts are in arena. */
bool zk_broker_node_decode(struct arena *arena, struct slice json, struct zk_broker_node *node,
                           struct problem *problem);

/* NULL if it has no listener of that name. */
const struct zk_endpoint *zk_broker_node_endpoint(const struct zk_broker_node *node,
                                                  const char *listener);

/* LISTENER://host:port */
const char *zk_endpoint_format(struct arena *arena, const struct zk_endpoint *endpoint);

/* The number that the protocol gives to the endpoint's security protocol. */
int16_t zk_endpoint_security_protocol_id(const struct zk_endpoint *endpoint);
