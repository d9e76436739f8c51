/* Turns frames into requests, and keeps each connection's replies in order. State thread only.
 *
 * A connection's requests run one at a time, as in Kafka, except that a Produce starts while those
 * before it await replication. */
#pragma once
#include "net/connection.h"
#include "os/histogram.h"

struct broker;
struct codec_lane;
struct dispatcher;

struct dispatcher *dispatcher_new(struct broker *broker);

/* Takes the dispatcher, and serves the connection until it closes. */
void dispatcher_serve(void *arg, struct connection *connection);

struct codec_lane *dispatcher_codec_lane(struct dispatcher *dispatcher);

/* Of the requests that have ended. api_key is below API_KEY_LIMIT. */
const struct histogram *dispatcher_latency(const struct dispatcher *dispatcher, int16_t api_key);

/* Once every request has ended. Accepts NULL. */
void dispatcher_free(struct dispatcher *dispatcher);
