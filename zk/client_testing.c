#include "zk/client_testing.h"

void raise_flag(void *flag)
{
    *(bool *)flag = true;
}

struct os *zk_rig_open(struct zk_rig *rig)
{
    *rig = (struct zk_rig){.sim = sim_new(1)};
    rig->zookeeper = zookeeper_new(rig->sim);
    rig->process = process_start(sim_add_host(rig->sim, "broker"));
    struct os *os = process_enter(rig->process);
    rig->client = zk_client_new(
        os, &(struct zk_client_options){"zookeeper:2181", "", .timeout_ms = MINUTE_MS});
    return os;
}

void zk_rig_close(struct zk_rig *rig)
{
    zk_client_close(rig->client, raise_flag, &rig->closed);
    SIM_AWAIT(rig->sim, MINUTE_MS, rig->closed);
    process_exit(rig->process);
    zookeeper_free(rig->zookeeper);
    sim_free(rig->sim);
}
