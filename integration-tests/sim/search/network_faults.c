#include "integration-tests/sim/search/faults.h"
#include "integration-tests/sim/world/network.h"
#include "wire/messages.h"

static struct host *any_other_host(const struct fault *fault)
{
    struct sim *sim = sim_of(fault);
    int64_t step = sim_between(sim, 1, sim->host_count - 1);
    return &sim->hosts[(fault->victim->host->index + step) % sim->host_count];
}

void fault_reconnect(struct fault *fault)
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
    fault->end = fault_reconnect;
}

bool fault_isolate(struct fault *fault)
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
    fault->end = fault_reconnect;
    return true;
}

bool fault_cut_some_routes(struct fault *fault)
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

bool fault_delay(struct fault *fault)
{
    struct host *host = fault->victim->host, *other = any_other_host(fault);
    struct route *route =
        sim_chance(sim_of(fault), 50) ? network_route(host, other) : network_route(other, host);
    route->extra_delay_ms = SIM_PICK(sim_of(fault), 20, 100, 500);
    ANNOUNCE(fault, "packets between %s and %s take %" PRId64 " ms longer one way", host->name,
             other->name, route->extra_delay_ms);
    fault->end = fault_reconnect;
    return true;
}

bool fault_reset_connections(struct fault *fault)
{
    sim_trace(sim_of(fault), "FAULT", "connections of %s are reset", fault->victim->host->name);
    network_reset_between(fault->victim->host, NULL, SIM_PICK(sim_of(fault), 30, 100));
    return true;
}

/* To one peer it looks just as if the victim's container had died. */
bool fault_arouse_suspicion(struct fault *fault)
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

bool fault_hold_for(struct fault *fault, struct hold hold)
{
    fault->hold = hold;
    wiretap_hold(&fault->nemesis->wiretap, &fault->hold);
    fault->end = release;
    return true;
}

bool fault_hold_messages(struct fault *fault)
{
    struct sim *sim = sim_of(fault);
    int16_t key = (int16_t)SIM_PICK(sim, API_ALTER_PARTITION, API_ALTER_PARTITION,
                                    API_LEADER_AND_ISR, API_LEADER_AND_ISR, API_UPDATE_METADATA,
                                    API_STOP_REPLICA, API_FETCH, API_CONTROLLED_SHUTDOWN);
    bool inbound =
        key == API_LEADER_AND_ISR || key == API_UPDATE_METADATA || key == API_STOP_REPLICA;
    struct hold hold = {.api_key = key, .reply = sim_chance(sim, 40)};
    if (key != API_ALTER_PARTITION)
        *(inbound ? &hold.to : &hold.from) = fault->victim;
    hold.once = sim_chance(sim, 50);
    if (hold.once)
        fault->duration_ms += sim_between(sim, 0, 2000);
    return fault_hold_for(fault, hold);
}

/* ZooKeeper. */

bool fault_expire_session(struct fault *fault)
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

bool fault_lose_replies(struct fault *fault)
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

bool fault_stop_zookeeper(struct fault *fault)
{
    struct zookeeper *zookeeper = fault->nemesis->cluster->zookeeper;
    if (!zookeeper->process)
        return false;
    ANNOUNCE(fault, "ZooKeeper is down");
    zookeeper_stop(zookeeper);
    fault->end = restart_zookeeper;
    return true;
}
