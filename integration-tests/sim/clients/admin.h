/* A restless operator. It creates the topics and partitions that are missing, and now and then
 * does one of its chores. It ignores the answers: what matters is what the cluster makes of the
 * requests. */
#pragma once
#include "integration-tests/sim/clients/orders.h"

enum chore {
    CHORE_REASSIGN,
    CHORE_ELECT,
    CHORE_DELETE_TOPIC, /* Of a transient one. */
    CHORE_DELETE_RECORDS,
    CHORE_CHANGE_SETTING,
    CHORE_MOVE_LOG,
    CHORE_KINDS
};

struct admin {
    struct site *site;
    VEC(struct topic_plan) topics;
    unsigned chores; /* A bit for each enum chore that it may do. */
    struct line line;
    struct timer timer;
};

struct admin *admin_new(struct site *site);
bool admin_has_all_topics(const struct admin *admin);

/* Any partition; NULL if there is none. */
struct ledger *random_ledger(struct cluster *cluster);
