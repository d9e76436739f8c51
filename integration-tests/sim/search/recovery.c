/* What must hold once a run's faults are healed. */
#include "integration-tests/sim/cluster/health.h"
#include "integration-tests/sim/search/stages.h"

static struct run *run_of(struct cluster *cluster)
{
    return CONTAINER_OF(cluster->arg, struct run, nemesis);
}

static const char *health_of_topics(struct cluster *cluster)
{
    return admin_has_all_topics(run_of(cluster)->admin) ? health_of_cluster(cluster)
                                                        : "a partition cannot be created";
}

static const char *health_of_writers(struct cluster *cluster)
{
    VEC_EACH (writer, &run_of(cluster)->writers)
        if (!writer_has_finished(*writer))
            return "a writer gets no acknowledgement";
    const struct transfers *transfers = &run_of(cluster)->transfers;
    return transfers->topic && !transfers->finished && !cluster->may_lose_records
               ? "no transaction commits"
               : NULL;
}

static const char *health_of_readers(struct cluster *cluster)
{
    VEC_EACH (slot, &run_of(cluster)->readers) {
        const struct ledger *ledger = (*slot)->target->ledger;
        if (!cluster->may_lose_records && (!ledger || (*slot)->position < ledger_end(ledger)))
            return "a reader does not reach the end";
    }
    if (transfers_are_ending(&run_of(cluster)->transfers, cluster))
        return "a transaction stays open";
    return health_of_logs(cluster);
}

static const char *health_of_shutdown(struct cluster *cluster)
{
    NODES_EACH (node, cluster)
        if (node->process)
            return "a broker does not stop";
    return NULL;
}

void run_demand_recovery(struct run *run)
{
    struct cluster *cluster = run->cluster;
    run->admin->chores = 0;
    run->group.dismissed = true;
    nemesis_heal(&run->nemesis);
    VEC_EACH (writer, &run->writers)
        writer_finish(*writer);
    transfers_finish(&run->transfers);
    health_await(cluster, health_of_writers);
    run->transfers.finished = true;
    health_await(cluster, health_of_topics);
    VEC_EACH (reader, &run->readers) {
        (*reader)->pause_ms = 0;
        reader_start(*reader, sim_chance(run->sim, 20) ? 0 : (*reader)->position);
    }
    health_await(cluster, health_of_readers);
    health_compare_logs(cluster);
    transfers_check(&run->transfers, cluster);
    if (sim_chance(run->sim, 90))
        return;
    nemesis_leave(&run->nemesis);
    NODES_EACH (node, cluster)
        node_stop(node);
    health_await(cluster, health_of_shutdown);
}
