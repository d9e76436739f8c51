/* Each fault returns false, and does nothing, if it does not suit its victim or the budget. */
#pragma once
#include <inttypes.h>

#include "integration-tests/sim/search/nemesis.h"

struct fault_kind {
    bool (*begin)(struct fault *fault);
    int weight;
};
extern const struct fault_kind fault_kinds[];
extern const size_t fault_kind_count;
/* Stands apart, as it suits only the few runs whose brokers have two directories. */
extern const struct fault_kind directory_fault_kind;

/* Of processes and disks. */

bool fault_crash(struct fault *fault);
bool fault_crash_all(struct fault *fault);
bool fault_stop(struct fault *fault);
bool fault_pause_process(struct fault *fault);
bool fault_slow_workers(struct fault *fault);
bool fault_cut_power(struct fault *fault);
bool fault_cut_all_power(struct fault *fault);
bool fault_crash_all_and_damage_one(struct fault *fault);
bool fault_go_down_in_disk_operation(struct fault *fault);
bool fault_wipe(struct fault *fault);
bool fault_write_back(struct fault *fault);
bool fault_fail_disk(struct fault *fault);
bool fault_fail_directory(struct fault *fault);
bool fault_fill_disk(struct fault *fault);
/* Of a broker that has just been started. */
bool fault_interrupt_start(struct fault *fault);

/* Of the network and ZooKeeper. */

bool fault_isolate(struct fault *fault);
bool fault_cut_some_routes(struct fault *fault);
bool fault_delay(struct fault *fault);
bool fault_reset_connections(struct fault *fault);
bool fault_arouse_suspicion(struct fault *fault);
bool fault_hold_messages(struct fault *fault);
bool fault_expire_session(struct fault *fault);
bool fault_lose_replies(struct fault *fault);
bool fault_stop_zookeeper(struct fault *fault);

/* What they share. */

#define ANNOUNCE(fault, format, ...)                                                               \
    sim_trace((fault)->nemesis->sim, "FAULT", "for %" PRId64 " ms, " format, (fault)->duration_ms, \
              ##__VA_ARGS__)

static inline struct sim *sim_of(const struct fault *fault)
{
    return fault->nemesis->sim;
}

/* Any broker but the victim. */
struct node *another_node(const struct fault *fault);
bool fault_hold_for(struct fault *fault, struct hold hold);
/* Mends the victim's routes. */
void fault_reconnect(struct fault *fault);
