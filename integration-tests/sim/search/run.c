#include "integration-tests/sim/search/run.h"

#include "integration-tests/sim/search/stages.h"

static void hurry_writers(void *arg)
{
    struct run *run = arg;
    VEC_EACH (writer, &run->writers)
        if (sim_chance(run->sim, 50))
            writer_hurry(*writer);
}

struct outcome run_seed(uint64_t seed, FILE *timeline)
{
    static const int sizes[] = {3, 3, 3, 3, 4, 4, 5};
    struct cluster *cluster = cluster_new(seed, sizes[seed % COUNT_OF(sizes)]);
    struct sim *sim = cluster->sim;
    sim->timeline = timeline;
    cluster->has_io_threads = seed % 3 == 0;
    struct run *run = ARENA_NEW(&sim->arena, struct run, 1);
    run->cluster = cluster;
    run->sim = sim;
    run->nemesis = (struct nemesis){cluster, .on_commotion = hurry_writers, .arg = run};
    run_choose_settings(run);
    run_add_topics_and_clients(run);

    nemesis_start(&run->nemesis, sim_chance(sim, 10) ? sim_between(sim, 0, 100) : 400);
    NODES_EACH (node, cluster)
        node_start(node);
    int64_t pauses = sim_chance(sim, 5) ? 10 : 3;
    sim_run_for(sim, 400 + pauses * run->nemesis.longest_pause_ms);
    run_demand_recovery(run);

    struct outcome outcome = {sim->fingerprint, .simulated_ms = sim_now_ms(sim)};
    memcpy(outcome.tallies, cluster->tallies, sizeof outcome.tallies);
    return outcome;
}
