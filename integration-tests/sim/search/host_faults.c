#include <errno.h>

#include "broker.h"
#include "integration-tests/sim/search/faults.h"
#include "integration-tests/sim/world/network.h"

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

bool fault_crash(struct fault *fault)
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

bool fault_crash_all(struct fault *fault)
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

bool fault_stop(struct fault *fault)
{
    struct node *victim = fault->victim;
    if (!victim->process || victim->stopping || victim->process->paused)
        return false;
    node_stop(victim);
    fault->next = stop_harder;
    return true;
}

static bool stop_out_of_reach(struct fault *fault)
{
    if (!fault_stop(fault))
        return false;
    ANNOUNCE(fault, "%s is cut off from ZooKeeper", fault->victim->host->name);
    network_cut(fault->victim->host, fault->nemesis->cluster->zookeeper->host, true);
    fault->next = NULL;
    fault->end = fault_reconnect;
    return true;
}

static void interrupt(struct fault *fault)
{
    bool (*const ways[])(struct fault *) = {stop_out_of_reach, fault_stop, fault_crash,
                                            fault_cut_power};
    nemesis_strike(fault->nemesis, fault->victim, sim_between(sim_of(fault), 20, 100),
                   ways[SIM_PICK(sim_of(fault), 0, 0, 1, 1, 2, 3)]);
}

static void await_progress(struct fault *fault)
{
    struct node *victim = fault->victim;
    if (!victim->process || node_is_registered(victim))
        return;
    if (victim->broker->replicas || sim_chance(sim_of(fault), 2))
        interrupt(fault);
    else
        nemesis_strike(fault->nemesis, victim, 0, fault_interrupt_start);
}

/* At any step, but mostly between loading its logs and registering. */
bool fault_interrupt_start(struct fault *fault)
{
    fault->duration_ms = 1;
    fault->next = await_progress;
    return true;
}

static void resume(struct fault *fault)
{
    if (fault->victim->process)
        process_resume(fault->victim->process);
}

bool fault_pause_process(struct fault *fault)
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

bool fault_slow_workers(struct fault *fault)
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

bool fault_cut_power(struct fault *fault)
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

bool fault_cut_all_power(struct fault *fault)
{
    if (fault->nemesis->budget < BUDGET_POWER_CUTS)
        return false;
    NODES_EACH (node, fault->nemesis->cluster)
        nemesis_strike(fault->nemesis, node, 0, fault_cut_power);
    return true;
}

bool fault_crash_all_and_damage_one(struct fault *fault)
{
    return fault_cut_power(fault) && fault_crash_all(fault);
}

static void go_down_midway(void *arg)
{
    struct fault *fault = arg;
    if (sim_chance(sim_of(fault), 50) && fault_cut_power(fault))
        return;
    node_kill(fault->victim);
    disk_restart(fault->victim->host->disk, LOSE_NOTHING);
}

static void disarm_cut(struct fault *fault)
{
    disk_cut_power_at(fault->victim->host->disk, 0);
}

bool fault_go_down_in_disk_operation(struct fault *fault)
{
    struct disk *disk = fault->victim->host->disk;
    disk->on_cut = go_down_midway;
    disk->on_cut_arg = fault;
    disk_cut_power_at(disk, sim_between(sim_of(fault), 1, SIM_PICK(sim_of(fault), 4, 20, 60)));
    fault->end = disarm_cut;
    return true;
}

bool fault_wipe(struct fault *fault)
{
    if (!may_damage(fault))
        return false;
    node_kill(fault->victim);
    node_wipe(fault->victim);
    return true;
}

bool fault_write_back(struct fault *fault)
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

bool fault_fail_disk(struct fault *fault)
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

/* One of two, either for good or as something is being made or removed in it. */
bool fault_fail_directory(struct fault *fault)
{
    struct sim *sim = sim_of(fault);
    if (!fault->nemesis->cluster->has_spare_dirs || !fault_fail_disk(fault))
        return false;
    struct disk_fault *failure = &fault->victim->host->disk->fault;
    failure->path_part = sim_chance(sim, 50) ? NODE_DATA_DIR : NODE_SPARE_DIR;
    fault->duration_ms += sim_between(sim, 0, 1500);
    if (sim_chance(sim, 50)) {
        failure->operations = (unsigned)SIM_PICK(sim, DISK_NAME, DISK_NAME | DISK_SYNC);
        failure->skip = sim_between(sim, 0, 30);
        return true;
    }
    failure->count = INT64_MAX;
    if (sim_chance(sim, 50))
        nemesis_restart_in(fault->nemesis, fault->victim, sim_between(sim, 0, 100));
    return true;
}

bool fault_fill_disk(struct fault *fault)
{
    struct disk *disk = fault->victim->host->disk;
    ANNOUNCE(fault, "the disk of %s is full", fault->victim->host->name);
    disk->capacity_bytes = disk->used_bytes + sim_between(sim_of(fault), 0, 500);
    fault->victim->may_fail = true;
    fault->end = mend_disk;
    return true;
}
