/* Whether a cluster has recovered. Each question is answered with NULL, or with what is amiss in
 * words that last until the next question. */
#pragma once
#include "integration-tests/sim/cluster/cluster.h"

/* Every broker is registered and knows the state in ZooKeeper; every partition is led, has all
 * its replicas in the ISR and is neither moving nor being deleted. */
const char *health_of_cluster(struct cluster *cluster);
/* Every replica's log is as long as its leader's, and committed to its end. */
const char *health_of_logs(struct cluster *cluster);

/* Runs the world until there is no complaint, and fails if that takes a simulated minute. */
void health_await(struct cluster *cluster, const char *(*complaint)(struct cluster *cluster));

/* Once the logs are healthy: holds each against its ledger and its leader's, byte for byte. */
void health_compare_logs(struct cluster *cluster);

/* Gives the fault budget back if the damaged broker has rejoined full ISRs. */
void health_review_damage(struct cluster *cluster);
