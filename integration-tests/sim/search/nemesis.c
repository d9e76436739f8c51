#include "integration-tests/sim/search/nemesis.h"

#include "integration-tests/sim/clients/admin.h"
#include "integration-tests/sim/cluster/health.h"
#include "integration-tests/sim/search/faults.h"
#include "integration-tests/sim/world/network.h"

enum {
    ATTEMPTS = 20,
    AMBUSH_PATIENCE_MS = 500,
    OPERATOR_DELAY_MS = 2000,
};

/* Short ones race with the cluster's reaction, and long ones outlast its timeouts. */
static int64_t random_duration_ms(struct nemesis *nemesis)
{
    int64_t longest_ms = nemesis->longest_fault_ms;
    return sim_between(nemesis->sim, 1, longest_ms / SIM_PICK(nemesis->sim, 1, 1, 1, 5, 50));
}

static void finish(struct fault *fault)
{
    timer_stop(&fault->timer);
    list_remove(&fault->link);
    if (fault->end)
        fault->end(fault);
}

static void expire(void *arg)
{
    struct fault *fault = arg;
    struct nemesis *nemesis = fault->nemesis;
    finish(fault);
    health_review_damage(nemesis->cluster);
    if (fault->next)
        fault->next(fault);
    nemesis->on_commotion(nemesis->arg);
}

bool nemesis_strike(struct nemesis *nemesis, struct node *victim, int64_t duration_ms,
                    bool (*begin)(struct fault *fault))
{
    struct fault *fault = ARENA_NEW(&nemesis->sim->arena, struct fault, 1);
    *fault = (struct fault){nemesis, victim, .duration_ms = duration_ms};
    if (!begin(fault))
        return false;
    timer_init(&fault->timer, &nemesis->sim->os, expire, fault);
    timer_start(&fault->timer, fault->duration_ms);
    list_append(&nemesis->faults, &fault->link);
    return true;
}

static struct node *random_victim(struct nemesis *nemesis)
{
    struct cluster *cluster = nemesis->cluster;
    const struct ledger *ledger = random_ledger(cluster);
    if (ledger && ledger->state.leader > 0 && sim_chance(nemesis->sim, 40))
        return &cluster->nodes[ledger->state.leader];
    if (cluster_controller(cluster) && sim_chance(nemesis->sim, 30))
        return cluster_controller(cluster);
    return &cluster->nodes[sim_between(nemesis->sim, 1, cluster->size)];
}

static const struct fault_kind *random_kind(struct nemesis *nemesis)
{
    if (nemesis->cluster->has_spare_dirs && sim_chance(nemesis->sim, 30))
        return &directory_fault_kind;
    const struct fault_kind *chosen = NULL;
    int total = 0;
    for (size_t i = 0; i < fault_kind_count; i++) {
        if (!(nemesis->kinds >> i & 1))
            continue;
        total += fault_kinds[i].weight;
        if (sim_between(nemesis->sim, 1, total) <= fault_kinds[i].weight)
            chosen = &fault_kinds[i];
    }
    return chosen;
}

static void strike_at_random(void *arg)
{
    struct nemesis *nemesis = arg;
    health_review_damage(nemesis->cluster);
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        struct node *victim = random_victim(nemesis);
        int64_t duration_ms = random_duration_ms(nemesis);
        if (nemesis_strike(nemesis, victim, duration_ms, random_kind(nemesis)->begin)) {
            nemesis->cluster->tallies[TALLY_FAULT]++;
            break;
        }
    }
    nemesis->on_commotion(nemesis->arg);
    /* A cluster is at its most fragile while a change is on its way to the brokers. */
    nemesis->waits_for_state_change = sim_chance(nemesis->sim, 30);
    timer_start(&nemesis->next, nemesis->waits_for_state_change
                                    ? AMBUSH_PATIENCE_MS
                                    : sim_between(nemesis->sim, 0, nemesis->longest_pause_ms));
}

static void state_changed(void *arg)
{
    struct nemesis *nemesis = arg;
    if (!nemesis->active)
        return;
    nemesis->on_commotion(nemesis->arg);
    if (nemesis->waits_for_state_change && sim_chance(nemesis->sim, 40)) {
        nemesis->waits_for_state_change = false;
        timer_start(&nemesis->next, sim_between(nemesis->sim, 0, 12));
    }
}

static void restart(void *arg)
{
    struct node *node = arg;
    if (node->process) {
        node_kill(node); /* Which plans the start. */
        return;
    }
    struct disk *disk = node->host->disk;
    node->may_fail = disk->fault.count > 0 || disk->capacity_bytes < DISK_CAPACITY_BYTES;
    node_start(node);
    struct nemesis *nemesis = node->cluster->arg;
    if (nemesis->active && sim_chance(nemesis->sim, nemesis->interrupted_start_percent))
        nemesis_strike(nemesis, node, 0, fault_interrupt_start);
}

void nemesis_restart_in(struct nemesis *nemesis, struct node *node, int64_t delay_ms)
{
    timer_start(&nemesis->restarts[node->id], delay_ms);
}

static void node_went_down(void *arg, struct node *node)
{
    struct nemesis *nemesis = arg;
    int64_t delay_ms = nemesis->active ? random_duration_ms(nemesis) : 0;
    /* One that cannot run on its disk would otherwise restart in a tight loop. */
    nemesis_restart_in(nemesis, node, node->exit_status > 0 ? delay_ms + 100 : delay_ms);
}

/* A broker that has another directory runs on, and needs a restart to use this one again. */
static void dir_went_offline(void *arg, struct node *node)
{
    if (!node->may_fail)
        sim_fail(node->cluster->sim, "%s gives up a healthy directory", node->host->name);
    nemesis_restart_in(arg, node, OPERATOR_DELAY_MS);
}

static enum write_fate decide_fate(void *arg, UNUSED const struct host *writer,
                                   UNUSED const struct transaction *write)
{
    struct nemesis *nemesis = arg;
    if (!nemesis->lost_reply_percent || !sim_chance(nemesis->sim, nemesis->lost_reply_percent))
        return WRITE_ANSWERED;
    if (sim_chance(nemesis->sim, 25))
        return WRITE_LOST;
    nemesis->cluster->tallies[TALLY_LOST_ZOOKEEPER_REPLY]++;
    return WRITE_UNANSWERED;
}

void nemesis_start(struct nemesis *nemesis, int64_t first_fault_ms)
{
    struct cluster *cluster = nemesis->cluster;
    struct sim *sim = nemesis->sim = cluster->sim;
    nemesis->active = true;
    /* Runs that leave some kinds out go deeper into the others. The first always suits. */
    nemesis->kinds = sim_random(sim) | 1;
    if (sim_chance(sim, 50))
        nemesis->kinds |= sim_random(sim);
    nemesis->interrupted_start_percent = SIM_PICK(sim, 0, 0, 10, 50);
    list_init(&nemesis->faults);
    wiretap_install(&nemesis->wiretap, cluster);
    NODES_EACH (node, cluster)
        timer_init(&nemesis->restarts[node->id], &sim->os, restart, node);
    cluster->on_down = node_went_down;
    cluster->on_dir_offline = dir_went_offline;
    cluster->on_state_change = state_changed;
    cluster->arg = nemesis;
    cluster->zookeeper->fate = decide_fate;
    cluster->zookeeper->fate_arg = nemesis;
    timer_init(&nemesis->next, &sim->os, strike_at_random, nemesis);
    timer_start(&nemesis->next, first_fault_ms);
}

void nemesis_heal(struct nemesis *nemesis)
{
    sim_trace(nemesis->sim, "HEAL", "all faults end");
    nemesis->active = false;
    nemesis->lost_reply_percent = 0;
    timer_stop(&nemesis->next);
    LIST_EACH (fault, &nemesis->faults, struct fault, link)
        finish(fault);
    network_heal(nemesis->sim->network);
    NODES_EACH (node, nemesis->cluster)
        if (!node->process)
            nemesis_restart_in(nemesis, node, sim_between(nemesis->sim, 0, 100));
}

void nemesis_leave(struct nemesis *nemesis)
{
    nemesis->cluster->on_down = NULL;
    NODES_EACH (node, nemesis->cluster)
        timer_stop(&nemesis->restarts[node->id]);
}
