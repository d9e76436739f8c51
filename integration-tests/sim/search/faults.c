/* Each fault returns false, and does nothing, if it does not suit its victim or the budget. */
#include <errno.h>
#include <inttypes.h>

#include "integration-tests/sim/clients/admin.h"
#include "integration-tests/sim/search/nemesis.h"
#include "integration-tests/sim/world/network.h"
#include "zk/paths.h"

#define ANNOUNCE(fault, format, ...)                                                               \
    sim_trace((fault)->nemesis->sim, "FAULT", "for %" PRId64 " ms, " format, (fault)->duration_ms, \
              ##__VA_ARGS__)

static struct sim *sim_of(const struct fault *fault)
{
    return fault->nemesis->sim;
}

static struct node *another_node(const struct fault *fault)
{
    struct cluster *cluster = fault->nemesis->cluster;
    int64_t step = sim_between(cluster->sim, 1, cluster->size - 1);
    return &cluster->nodes[(fault->victim->id - 1 + step) % cluster->size + 1];
}

static struct host *any_other_host(const struct fault *fault)
{
    struct sim *sim = sim_of(fault);
    int64_t step = sim_between(sim, 1, sim->host_count - 1);
    return &sim->hosts[(fault->victim->host->index + step) % sim->host_count];
}

static bool may_damage(const struct fault *fault)
{
    if (fault->nemesis->budget != BUDGET_ONE_DAMAGED)
        return fault->nemesis->budget == BUDGET_UNLIMITED;
    NODES_EACH (node, fault->nemesis->cluster)
        if (node->damaged && node != fault->victim)
            return false;
    return true;
}

/* Processes. */

static bool crash(struct fault *fault)
{
    struct node *victim = fault->victim;
    if (!victim->process)
        return false;
    node_kill(victim);
    /* A container's address goes with it. */
    victim->host->silent = sim_chance(sim_of(fault), 20);
    nemesis_restart_in(fault->nemesis, victim, fault->duration_ms);
    return true;
}

static bool crash_all(struct fault *fault)
{
    NODES_EACH (node, fault->nemesis->cluster)
        node_kill(node);
    return true;
}

static void stop_harder(struct fault *fault)
{
    if (!fault->victim->stopping)
        return;
    if (sim_chance(sim_of(fault), 50))
        node_kill(fault->victim);
    else
        node_stop(fault->victim);
}

static bool stop(struct fault *fault)
{
    struct node *victim = fault->victim;
    if (!victim->process || victim->stopping || victim->process->paused)
        return false;
    node_stop(victim);
    fault->next = stop_harder;
    return true;
}

static void resume(struct fault *fault)
{
    if (fault->victim->process)
        process_resume(fault->victim->process);
}

static bool pause_process(struct fault *fault)
{
    struct node *victim = fault->victim;
    if (!victim->process || victim->stopping || victim->process->paused)
        return false;
    ANNOUNCE(fault, "%s is paused", victim->host->name);
    process_pause(victim->process);
    fault->end = resume;
    return true;
}

static void restore_workers(struct fault *fault)
{
    if (fault->victim->process)
        fault->victim->process->slowest_job_ms = 2;
}

static bool slow_workers(struct fault *fault)
{
    if (!fault->victim->process)
        return false;
    ANNOUNCE(fault, "%s has slow workers and a cold page cache", fault->victim->host->name);
    fault->victim->process->slowest_job_ms = SIM_PICK(sim_of(fault), 20, 100, 600);
    disk_drop_caches(fault->victim->host->disk);
    fault->end = restore_workers;
    return true;
}

/* Disks. */

static enum loss random_loss(const struct fault *fault)
{
    return (enum loss)sim_between(sim_of(fault), LOSE_NOTHING + 1, LOSS_KINDS - 1);
}

static bool cut_power(struct fault *fault)
{
    struct node *victim = fault->victim;
    bool harmless = fault->nemesis->budget == BUDGET_POWER_CUTS ||
                    (!victim->process && victim->exit_status == 0 &&
                     victim->registered_in_life == victim->lives);
    if (!harmless && !may_damage(fault))
        return false;
    if (!harmless)
        node_mark_damaged(victim);
    node_cut_power(victim, random_loss(fault));
    return true;
}

static bool cut_all_power(struct fault *fault)
{
    if (fault->nemesis->budget < BUDGET_POWER_CUTS)
        return false;
    NODES_EACH (node, fault->nemesis->cluster)
        nemesis_strike(fault->nemesis, node, 0, cut_power);
    return true;
}

static bool crash_all_and_damage_one(struct fault *fault)
{
    return cut_power(fault) && crash_all(fault);
}

static void go_down_midway(void *arg)
{
    struct fault *fault = arg;
    if (sim_chance(sim_of(fault), 50) && cut_power(fault))
        return;
    node_kill(fault->victim);
    disk_restart(fault->victim->host->disk, LOSE_NOTHING);
}

static void disarm_cut(struct fault *fault)
{
    disk_cut_power_at(fault->victim->host->disk, 0);
}

static bool go_down_in_disk_operation(struct fault *fault)
{
    struct disk *disk = fault->victim->host->disk;
    disk->on_cut = go_down_midway;
    disk->on_cut_arg = fault;
    disk_cut_power_at(disk, sim_between(sim_of(fault), 1, SIM_PICK(sim_of(fault), 4, 20, 60)));
    fault->end = disarm_cut;
    return true;
}

static bool wipe(struct fault *fault)
{
    if (!may_damage(fault))
        return false;
    node_kill(fault->victim);
    node_wipe(fault->victim);
    return true;
}

static bool write_back(struct fault *fault)
{
    disk_sync_all(fault->victim->host->disk);
    return false; /* A kernel does this unasked: it is no fault. */
}

static void mend_disk(struct fault *fault)
{
    struct disk *disk = fault->victim->host->disk;
    disk->fault = (struct disk_fault){0};
    disk->capacity_bytes = DISK_CAPACITY_BYTES;
}

static bool fail_disk(struct fault *fault)
{
    struct sim *sim = sim_of(fault);
    if (!may_damage(fault))
        return false;
    ANNOUNCE(fault, "the disk of %s may fail", fault->victim->host->name);
    node_mark_damaged(fault->victim);
    fault->victim->may_fail = true;
    fault->victim->host->disk->fault =
        (struct disk_fault){.operations = (unsigned)SIM_PICK(sim, DISK_SYNC, DISK_SYNC, DISK_WRITE,
                                                             DISK_NAME, DISK_ANY),
                            .skip = sim_between(sim, 0, 5),
                            .count = sim_chance(sim, 70) ? 1 : INT64_MAX,
                            .err = sim_chance(sim, 70) ? -EIO : -ENOSPC};
    fault->end = mend_disk;
    return true;
}

static bool fill_disk(struct fault *fault)
{
    struct disk *disk = fault->victim->host->disk;
    ANNOUNCE(fault, "the disk of %s is full", fault->victim->host->name);
    disk->capacity_bytes = disk->used_bytes + sim_between(sim_of(fault), 0, 500);
    fault->victim->may_fail = true;
    fault->end = mend_disk;
    return true;
}

/* The network. */

static void reconnect(struct fault *fault)
{
    struct sim *sim = sim_of(fault);
    struct host *host = fault->victim->host;
    sim_trace(sim, "HEAL", "the network around %s", host->name);
    for (struct host *other = sim->hosts; other < sim->hosts + sim->host_count; other++)
        *network_route(host, other) = *network_route(other, host) = (struct route){0};
}

static void cut(struct fault *fault, const struct host *from, const struct host *to)
{
    ANNOUNCE(fault, "nothing gets from %s to %s", from->name, to->name);
    network_route(from, to)->cut = true;
    fault->end = reconnect;
}

static bool isolate(struct fault *fault)
{
    struct sim *sim = sim_of(fault);
    struct host *host = fault->victim->host;
    /* With clients but no peers, it goes on as a zombie. */
    bool keeps_clients = sim_chance(sim, 60);
    bool keeps_zookeeper = sim_chance(sim, 30);
    ANNOUNCE(fault, "%s is cut off%s%s", host->name, keeps_clients ? ", but not from clients" : "",
             keeps_zookeeper ? ", but not from ZooKeeper" : "");
    for (struct host *other = sim->hosts; other < sim->hosts + sim->host_count; other++) {
        bool kept = other == fault->nemesis->cluster->zookeeper->host ? keeps_zookeeper
                    : cluster_node_on(fault->nemesis->cluster, other) ? other == host
                                                                      : keeps_clients;
        if (!kept)
            network_cut(host, other, true);
    }
    fault->end = reconnect;
    return true;
}

static bool cut_some_routes(struct fault *fault)
{
    struct host *host = fault->victim->host;
    for (int64_t i = sim_between(sim_of(fault), 1, 3); i > 0; i--) {
        struct host *other = any_other_host(fault);
        int64_t directions = sim_between(sim_of(fault), 1, 3);
        if (directions & 1)
            cut(fault, host, other);
        if (directions & 2)
            cut(fault, other, host);
    }
    return true;
}

static bool delay(struct fault *fault)
{
    struct host *host = fault->victim->host, *other = any_other_host(fault);
    struct route *route =
        sim_chance(sim_of(fault), 50) ? network_route(host, other) : network_route(other, host);
    route->extra_delay_ms = SIM_PICK(sim_of(fault), 20, 100, 500);
    ANNOUNCE(fault, "packets between %s and %s take %" PRId64 " ms longer one way", host->name,
             other->name, route->extra_delay_ms);
    fault->end = reconnect;
    return true;
}

static bool reset_connections(struct fault *fault)
{
    sim_trace(sim_of(fault), "FAULT", "connections of %s are reset", fault->victim->host->name);
    network_reset_between(fault->victim->host, NULL, SIM_PICK(sim_of(fault), 30, 100));
    return true;
}

/* To one peer it looks just as if the victim's container had died. */
static bool arouse_suspicion(struct fault *fault)
{
    struct host *accuser = another_node(fault)->host;
    fault->duration_ms += 300;
    cut(fault, accuser, fault->victim->host);
    network_reset_between(accuser, fault->victim->host, 100);
    return true;
}

static void release(struct fault *fault)
{
    hold_release(&fault->hold);
}

static bool hold_messages(struct fault *fault)
{
    struct sim *sim = sim_of(fault);
    int16_t key = (int16_t)SIM_PICK(sim, API_ALTER_PARTITION, API_ALTER_PARTITION,
                                    API_LEADER_AND_ISR, API_LEADER_AND_ISR, API_UPDATE_METADATA,
                                    API_STOP_REPLICA, API_FETCH, API_CONTROLLED_SHUTDOWN);
    bool inbound =
        key == API_LEADER_AND_ISR || key == API_UPDATE_METADATA || key == API_STOP_REPLICA;
    fault->hold = (struct hold){.api_key = key, .reply = sim_chance(sim, 40)};
    if (key != API_ALTER_PARTITION)
        *(inbound ? &fault->hold.to : &fault->hold.from) = fault->victim;
    fault->hold.once = sim_chance(sim, 50);
    if (fault->hold.once)
        fault->duration_ms += sim_between(sim, 0, 2000);
    wiretap_hold(&fault->nemesis->wiretap, &fault->hold);
    fault->end = release;
    return true;
}

/* ZooKeeper. */

static bool expire_session(struct fault *fault)
{
    struct zookeeper *zookeeper = fault->nemesis->cluster->zookeeper;
    if (zookeeper->process)
        zookeeper_expire(zookeeper, fault->victim->host);
    return zookeeper->process;
}

static void answer_again(struct fault *fault)
{
    fault->nemesis->lost_reply_percent = 0;
}

static bool lose_replies(struct fault *fault)
{
    fault->nemesis->lost_reply_percent = SIM_PICK(sim_of(fault), 10, 40);
    fault->end = answer_again;
    return true;
}

static void restart_zookeeper(struct fault *fault)
{
    sim_trace(sim_of(fault), "HEAL", "ZooKeeper is back");
    zookeeper_start(fault->nemesis->cluster->zookeeper);
}

static bool stop_zookeeper(struct fault *fault)
{
    struct zookeeper *zookeeper = fault->nemesis->cluster->zookeeper;
    if (!zookeeper->process)
        return false;
    ANNOUNCE(fault, "ZooKeeper is down");
    zookeeper_stop(zookeeper);
    fault->end = restart_zookeeper;
    return true;
}

/* Several blows that seldom meet by chance. */

static void fell(struct fault *fault)
{
    bool (*const ways[])(struct fault *) = {cut_power, cut_power, wipe, crash};
    nemesis_strike(fault->nemesis, fault->victim, sim_between(sim_of(fault), 0, 300),
                   ways[sim_between(sim_of(fault), 0, COUNT_OF(ways) - 1)]);
}

static bool fell_last_replica_standing(struct fault *fault)
{
    struct nemesis *nemesis = fault->nemesis;
    const struct ledger *ledger = random_ledger(nemesis->cluster);
    if (!ledger || ledger->state.leader < 0)
        return false;
    bool (*const ways[])(struct fault *) = {crash, stop, isolate, pause_process};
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
    fault->end = reconnect;
    zookeeper_remove(zookeeper, ZK_CONTROLLER);
    nemesis_strike(fault->nemesis, another_node(fault), fault->duration_ms, stop);
    return true;
}

static bool hold_for(struct fault *fault, struct hold hold)
{
    fault->hold = hold;
    wiretap_hold(&fault->nemesis->wiretap, &fault->hold);
    fault->end = release;
    return true;
}

static bool hold_proposals(struct fault *fault)
{
    return hold_for(fault, (struct hold){API_ALTER_PARTITION, .reply = false});
}

static bool hold_fetches(struct fault *fault)
{
    return hold_for(fault, (struct hold){API_FETCH, .from = fault->victim});
}

static void fell_and_starve(struct fault *fault)
{
    fell(fault);
    nemesis_strike(fault->nemesis, fault->victim, fault->nemesis->longest_fault_ms, hold_fetches);
}

/* It is proposed for the ISR in one life, and the proposal arrives in the next. */
static bool fell_joining_replica(struct fault *fault)
{
    if (!nemesis_strike(fault->nemesis, fault->victim, 0, crash))
        return false;
    nemesis_strike(fault->nemesis, fault->victim, 400 + fault->duration_ms, hold_proposals);
    fault->duration_ms = sim_between(sim_of(fault), 50, 400);
    fault->next = fell_and_starve;
    return true;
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
    return crash(fault);
}

const struct fault_kind fault_kinds[] = {
    {crash, 8},
    {crash_all, 1},
    {stop, 6},
    {pause_process, 5},
    {slow_workers, 3},
    {cut_power, 7},
    {cut_all_power, 3},
    {crash_all_and_damage_one, 1},
    {go_down_in_disk_operation, 4},
    {wipe, 3},
    {write_back, 3},
    {fail_disk, 3},
    {fill_disk, 2},
    {isolate, 6},
    {cut_some_routes, 5},
    {delay, 3},
    {reset_connections, 3},
    {arouse_suspicion, 3},
    {hold_messages, 7},
    {expire_session, 4},
    {lose_replies, 4},
    {stop_zookeeper, 2},
    {fell_last_replica_standing, 4},
    {depose_controller, 2},
    {fell_joining_replica, 2},
    {roll_kills, 2},
};
const size_t fault_kind_count = COUNT_OF(fault_kinds);
