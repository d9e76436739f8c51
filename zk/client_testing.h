/* A simulated ZooKeeper and one process with a client of it, for testing a part that keeps its
 * state there. */
#pragma once
#include "integration-tests/sim/zookeeper/server.h"
#include "zk/owner.h"

enum {
    MINUTE_MS = 60 * 1000 /* The session's timeout, and patience enough for any wait. */
};

struct zk_rig {
    struct sim *sim;
    struct zookeeper *zookeeper;
    struct process *process;
    struct zk_client *client;
    bool closed;
};

/* Enters the process. The client connects only once the simulation runs. */
struct os *zk_rig_open(struct zk_rig *rig);
/* From within the process, once the client's users are gone. */
void zk_rig_close(struct zk_rig *rig);

/* A callback whose argument is a bool. */
void raise_flag(void *flag);
