/* Real brokers and a ZooKeeper in a simulated world. Every broker is audited after each of its
 * turns, and every change in ZooKeeper as it is committed; a broken promise ends the program. */
#pragma once
#include "integration-tests/sim/cluster/ledger.h"
#include "integration-tests/sim/cluster/tally.h"
#include "integration-tests/sim/world/disk.h"
#include "integration-tests/sim/zookeeper/server.h"

#define NODE_DATA_DIR "/data"
#define NODE_SPARE_DIR "/spare"

enum {
    NODE_PORT = 9092
};

/* A broker's host, through all the lives of its process. */
struct node {
    struct cluster *cluster;
    int32_t id;
    struct host *host;
    struct process *process; /* NULL while it is down. */
    struct broker *broker;
    struct broker_config *config;
    struct audit *audit;
    int lives;
    int registered_in_life;
    bool stopping;
    int exit_status; /* Of the last life; -1 if that was killed. */
    bool may_fail;   /* It has been given a reason to exit with an error. */
    /* It may lack what it once confirmed, and the ISRs have not been full since. */
    bool damaged;
    int damaged_in_life;
    struct buf notes; /* Of all its lives, if the cluster keeps them. */
};

struct cluster {
    struct sim *sim;
    struct zookeeper *zookeeper;
    struct node nodes[MAX_NODES + 1]; /* By id, from 1. */
    int size;
    struct buf settings; /* Lines of server.properties, read at each start. */
    bool has_io_threads;
    bool has_spare_dirs; /* Each broker has two log directories. */
    bool keeps_notes;
    /* The faults go beyond what the brokers promise to survive, so records may be lost. */
    bool may_lose_records;
    struct books books;
    int64_t tallies[TALLY_KINDS];

    /* All optional. */
    void (*on_down)(void *arg, struct node *node);
    void (*on_dir_offline)(void *arg, struct node *node);
    os_cb *on_state_change; /* Of any partition in ZooKeeper. */
    void *arg;
};

#define NODES_EACH(node, cluster)                                                              \
    for (struct node *node = &(cluster)->nodes[1]; node <= &(cluster)->nodes[(cluster)->size]; \
         node++)

/* With a world of its own and a running ZooKeeper, but no broker started. Killed brokers cannot be
 * freed, so neither is this: it stays reachable until the program ends. */
struct cluster *cluster_new(uint64_t seed, int size);

/* NULL if ZooKeeper names none. */
struct node *cluster_controller(struct cluster *cluster);
/* NULL if the host is not a broker's. */
struct node *cluster_node_on(struct cluster *cluster, const struct host *host);

void node_start(struct node *node);
/* SIGTERM. */
void node_stop(struct node *node);
/* SIGKILL. Also accepts one that is down. */
void node_kill(struct node *node);
/* Its peers hear nothing of it, and its host is silent until the next start. */
void node_cut_power(struct node *node, enum loss loss);
/* While it is down. */
void node_wipe(struct node *node);
/* Spends the fault budget on it. */
void node_mark_damaged(struct node *node);

/* The broker epoch in ZooKeeper, whichever life that is of; -1 if there is none. */
int64_t node_registration(const struct node *node);
/* Whether that registration is of its present life. */
bool node_is_registered(const struct node *node);
