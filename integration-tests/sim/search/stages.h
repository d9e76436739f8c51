/* The stages of one seed's run, and what they share. */
#pragma once
#include "integration-tests/sim/clients/admin.h"
#include "integration-tests/sim/clients/member.h"
#include "integration-tests/sim/clients/reader.h"
#include "integration-tests/sim/clients/transactor.h"
#include "integration-tests/sim/clients/writer.h"
#include "integration-tests/sim/search/nemesis.h"

enum {
    SITES = 2
};

struct run {
    struct cluster *cluster;
    struct sim *sim;
    struct nemesis nemesis;
    int16_t replication_factor;
    struct site *sites[SITES];
    struct admin *admin;
    VEC(struct writer *) writers;
    VEC(struct reader *) readers;
    struct group_record group;
    struct transfers transfers; /* Without a topic in most runs. */
};

/* How much damage may be done, and the settings of the brokers and of their world. */
void run_choose_settings(struct run *run);
void run_add_topics_and_clients(struct run *run);
/* Heals every fault, and fails unless the cluster then serves all that it should. */
void run_demand_recovery(struct run *run);
