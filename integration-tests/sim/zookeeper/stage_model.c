#include "integration-tests/sim/zookeeper/server.h"
#include "integration-tests/sim/zookeeper/stage.h"

static struct sim *sim;
static struct zookeeper *zookeeper;
static struct process *actors[STAGE_ACTORS];

void stage_open(void)
{
    sim = sim_new(1);
    zookeeper = zookeeper_new(sim);
    struct host *host = sim_add_host(sim, "client");
    for (int i = 0; i < STAGE_ACTORS; i++)
        actors[i] = process_start(host);
}

void stage_close(void)
{
    for (int i = 0; i < STAGE_ACTORS; i++)
        process_exit(actors[i]);
    zookeeper_free(zookeeper);
    sim_free(sim);
}

const char *stage_servers(void)
{
    return "zookeeper:2181";
}

struct os *stage_enter(int actor)
{
    return process_enter(actors[actor]);
}

void stage_step(void)
{
    if (!sim_step(sim, 60000))
        sim_fail(sim, "the test waits in vain");
}

void stage_freeze(int actor, bool frozen)
{
    if (frozen)
        process_pause(actors[actor]);
    else
        process_resume(actors[actor]);
}
