/* Blows that seldom meet by chance, and how often each fault is chosen. */
#include "integration-tests/sim/search/faults.h"

#include "integration-tests/sim/clients/admin.h"
#include "integration-tests/sim/world/network.h"
#include "zk/paths.h"

struct node *another_node(const struct fault *fault)
{
    struct cluster *cluster = fault->nemesis->cluster;
    int64_t step = sim_between(cluster->sim, 1, cluster->size - 1);
    return &cluster->nodes[(fault->victim->id - 1 + step) % cluster->size + 1];
}

static void fell(struct fault *fault)
{
    bool (*const ways[])(struct fault *) = {fault_cut_power, fault_cut_power, fault_wipe,
                                            fault_crash};
    nemesis_strike(fault->nemesis, fault->victim, sim_between(sim_of(fault), 0, 300),
                   ways[sim_between(sim_of(fault), 0, COUNT_OF(ways) - 1)]);
}

static bool fell_last_replica_standing(struct fault *fault)
{
    struct nemesis *nemesis = fault->nemesis;
    const struct ledger *ledger = random_ledger(nemesis->cluster);
    if (!ledger || ledger->state.leader < 0)
        return false;
    bool (*const ways[])(struct fault *) = {fault_crash, fault_stop, fault_isolate,
                                            fault_pause_process};
    IDS_EACH (id, ledger->state.isr)
        if (*id != ledger->state.leader)
            nemesis_strike(nemesis, &nemesis->cluster->nodes[*id],
                           fault->duration_ms + sim_between(nemesis->sim, 0, 1000),
                           ways[sim_between(nemesis->sim, 0, COUNT_OF(ways) - 1)]);
    fault->victim = &nemesis->cluster->nodes[ledger->state.leader];
    fault->next = fell;
    return true;
}

/* An operator forces an election just as the controller, slow to hear of it, has work to do. */
static bool depose_controller(struct fault *fault)
{
    struct zookeeper *zookeeper = fault->nemesis->cluster->zookeeper;
    fault->victim = cluster_controller(fault->nemesis->cluster);
    if (!fault->victim || !zookeeper->process)
        return false;
    struct host *host = fault->victim->host;
    ANNOUNCE(fault, "%s is far from ZooKeeper, and is deposed", host->name);
    network_route(host, zookeeper->host)->extra_delay_ms =
        network_route(zookeeper->host, host)->extra_delay_ms = sim_between(sim_of(fault), 5, 60);
    fault->end = fault_reconnect;
    zookeeper_remove(zookeeper, ZK_CONTROLLER);
    nemesis_strike(fault->nemesis, another_node(fault), fault->duration_ms, fault_stop);
    return true;
}

static bool hold_proposals(struct fault *fault)
{
    return fault_hold_for(fault, (struct hold){API_ALTER_PARTITION, .reply = false});
}

static bool hold_fetches(struct fault *fault)
{
    return fault_hold_for(fault, (struct hold){API_FETCH, .from = fault->victim});
}

static void fell_and_starve(struct fault *fault)
{
    fell(fault);
    nemesis_strike(fault->nemesis, fault->victim, fault->nemesis->longest_fault_ms, hold_fetches);
}

/* It is proposed for the ISR in one life, and the proposal arrives in the next. */
static bool fell_joining_replica(struct fault *fault)
{
    if (!nemesis_strike(fault->nemesis, fault->victim, 0, fault_crash))
        return false;
    nemesis_strike(fault->nemesis, fault->victim, 400 + fault->duration_ms, hold_proposals);
    fault->duration_ms = sim_between(sim_of(fault), 50, 400);
    fault->next = fell_and_starve;
    return true;
}

static bool hold_fetched_records(struct fault *fault)
{
    return fault_hold_for(fault, (struct hold){API_FETCH, .from = fault->victim, .reply = true});
}

static void fell_outsider(struct fault *fault)
{
    struct nemesis *nemesis = fault->nemesis;
    if (!nemesis_strike(nemesis, fault->victim, 0, fault_wipe))
        return;
    fault_expire_session(fault); /* Without its disk it could only wait for that. */
    nemesis_restart_in(nemesis, fault->victim, 1);
    nemesis_strike(nemesis, fault->victim, nemesis->longest_fault_ms, hold_fetched_records);
}

static bool soon_fell_outsider(struct fault *fault)
{
    fault->next = fell_outsider;
    return true;
}

static void on_proposal_caught(struct hold *hold)
{
    struct fault *fault = CONTAINER_OF(hold, struct fault, hold);
    timer_start(&fault->timer, sim_between(sim_of(fault), 30, 150));
    nemesis_strike(fault->nemesis, fault->victim, 0, soon_fell_outsider);
}

/* A restarted leader knows little of what is committed, and stays that way while it is alone. The
 * first follower to catch up with it loses its log again before it is let in. */
static bool fell_first_to_rejoin(struct fault *fault)
{
    struct nemesis *nemesis = fault->nemesis;
    const struct ledger *ledger = random_ledger(nemesis->cluster);
    if (!ledger || ledger->state.isr.count < 3 || nemesis->budget != BUDGET_ONE_DAMAGED)
        return false;
    const int32_t *ids = ledger->assignment.replicas.items;
    fault_crash_all(fault);
    fault->duration_ms = nemesis->longest_fault_ms;
    NODES_EACH (node, nemesis->cluster)
        nemesis_restart_in(nemesis, node, 1);
    nemesis_strike(nemesis, &nemesis->cluster->nodes[ids[2]], fault->duration_ms, hold_fetches);
    fault->victim = &nemesis->cluster->nodes[ids[1]];
    return fault_hold_for(fault,
                          (struct hold){API_ALTER_PARTITION, .on_first_catch = on_proposal_caught});
}

static bool roll_kills(struct fault *fault);

static void kill_another(struct fault *fault)
{
    if (sim_chance(sim_of(fault), 75))
        nemesis_strike(fault->nemesis, another_node(fault), 0, roll_kills);
}

static bool roll_kills(struct fault *fault)
{
    fault->duration_ms = sim_between(sim_of(fault), 0, 80);
    fault->next = kill_another;
    return fault_crash(fault);
}

const struct fault_kind fault_kinds[] = {
    {fault_crash, 8},
    {fault_crash_all, 1},
    {fault_stop, 6},
    {fault_pause_process, 5},
    {fault_slow_workers, 3},
    {fault_cut_power, 7},
    {fault_cut_all_power, 3},
    {fault_crash_all_and_damage_one, 1},
    {fault_go_down_in_disk_operation, 4},
    {fault_wipe, 3},
    {fault_write_back, 3},
    {fault_fail_disk, 3},
    {fault_fill_disk, 2},
    {fault_isolate, 6},
    {fault_cut_some_routes, 5},
    {fault_delay, 3},
    {fault_reset_connections, 3},
    {fault_arouse_suspicion, 3},
    {fault_hold_messages, 7},
    {fault_expire_session, 4},
    {fault_lose_replies, 4},
    {fault_stop_zookeeper, 2},
    {fell_last_replica_standing, 4},
    {depose_controller, 2},
    {fell_joining_replica, 2},
    {fell_first_to_rejoin, 1},
    {roll_kills, 2},
};
const size_t fault_kind_count = COUNT_OF(fault_kinds);
const struct fault_kind directory_fault_kind = {.begin = fault_fail_directory};
