/* Tells a client that came to the wrong broker where the leader is (KIP-951), which saves it a
 * round of Metadata. State thread only. */
#pragma once
#include "api/request.h"
#include "replica/replicas.h"

struct leader_endpoint {
    int32_t id;
    struct slice host;
    int32_t port;
    struct slice rack;
};

/* The leaders that one reply names. All zeroes is an empty set. It lives in the request's arena,
 * and must be used within the turn. */
struct redirects {
    struct leader_endpoint *endpoints;
    int32_t count;
};

static inline bool error_calls_for_redirect(int error)
{
    return error == KAFKA_NOT_LEADER_OR_FOLLOWER || error == KAFKA_FENCED_LEADER_EPOCH;
}

/* Returns the partition's leader, and adds its endpoint if that is known. */
struct leader_hint redirects_add(struct redirects *redirects, struct request *request,
                                 struct slice topic, int32_t index);
