/* A simulated cluster whose brokers have nothing but a membership, and a listener that echoes. */
#pragma once
#include "cluster/membership.h"
#include "integration-tests/sim/zookeeper/server.h"

enum {
    MEMBER_SESSION_TIMEOUT_MS = 18000,
    MEMBER_PORT = 9092,
    /* Enough for a few round trips, and far less than a session. */
    PROMPTLY_MS = 500,
};

struct member {
    struct host *host;
    /* What the next start uses. */
    const char *settings;
    int32_t stored_broker_id;
    const char *stored_cluster_id;
    bool clean_start;

    struct process *process;
    struct broker_config *config;
    struct net *net;
    struct membership *membership;
    struct socket *listener;
    struct list connections;

    /* What the current run has been told. */
    int32_t broker_id;
    bool registered;
    int registrations;
    int64_t epoch;
    struct problem fatal; /* Empty if there was none. */
};

struct troupe {
    struct sim *sim;
    struct zookeeper *zookeeper;
    VEC(struct member *) members;
    char *timeline;
    size_t timeline_len;
};

struct troupe *troupe_new(uint64_t seed);
/* Stops the members that run, and fails if they leave anything behind. */
void troupe_free(struct troupe *troupe);

/* On a new host, and not yet started. settings are lines of server.properties. */
struct member *troupe_add(struct troupe *troupe, const char *settings);
/* Adds and starts brokers 1 to count, and waits until each watches the others. */
void troupe_start(struct troupe *troupe, int count);

/* How often the text appears in the members' notes. */
int troupe_count_notes(struct troupe *troupe, const char *text);

void member_start(struct member *member);
void member_kill(struct member *member);
void member_stop(struct member *member);

void member_listen(struct member *member);
void member_close_listener(struct member *member);
void member_close_connections(struct member *member);
