/* Brings faults on a cluster at random, within a budget, and ends each after a while. It also
 * restarts brokers that go down, as a supervisor would. */
#pragma once
#include "integration-tests/sim/cluster/wiretap.h"

/* What a cluster's settings let it survive, beyond crashes, pauses and network faults. */
enum budget {
    BUDGET_NO_DAMAGE,
    BUDGET_ONE_DAMAGED, /* One broker may lose a tail or its disk until the ISRs are full again. */
    BUDGET_POWER_CUTS,  /* Every write is synced, so any broker may lose power, but not its disk. */
    BUDGET_UNLIMITED,
};

struct nemesis {
    struct cluster *cluster;
    struct sim *sim;
    enum budget budget;
    int64_t longest_fault_ms;
    int64_t longest_pause_ms; /* Between two faults. */
    os_cb *on_commotion;      /* A fault has begun or ended, or a partition's state has changed. */
    void *arg;

    bool active;
    uint64_t kinds; /* A bit for each kind of fault that this run uses. */
    struct timer next;
    bool waits_for_state_change;
    struct wiretap wiretap;
    struct list faults;
    struct timer restarts[MAX_NODES + 1];
    int lost_reply_percent;
    int interrupted_start_percent;
};

/* One fault while it lasts. */
struct fault {
    struct nemesis *nemesis;
    struct node *victim;
    int64_t duration_ms;
    void (*end)(struct fault *fault);  /* Optional. */
    void (*next)(struct fault *fault); /* Optional: a second blow, unless all is being healed. */
    struct hold hold;
    struct timer timer;
    struct list link;
};

/* Set the public fields first, and start no broker before this. */
void nemesis_start(struct nemesis *nemesis, int64_t first_fault_ms);
/* Ends every fault and starts every broker that is down. */
void nemesis_heal(struct nemesis *nemesis);
/* After that: restarts no broker any more, not even one whose restart is planned. */
void nemesis_leave(struct nemesis *nemesis);

/* For the faults. */

/* Makes a fault begin at once, and returns false if it does not suit the moment. */
bool nemesis_strike(struct nemesis *nemesis, struct node *victim, int64_t duration_ms,
                    bool (*begin)(struct fault *fault));
/* Overrides the supervisor's choice. A broker that runs is killed first. */
void nemesis_restart_in(struct nemesis *nemesis, struct node *node, int64_t delay_ms);
