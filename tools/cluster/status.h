/* The verdict on a picture of the cluster, and its figures. */
#pragma once
#include "tools/cluster/picture.h"

struct status {
    const struct picture *picture;
    struct ids missing; /* Brokers that hold replicas and are down. */
    size_t counts[HEALTH_KINDS];
    size_t partitions;
    size_t wanted_brokers;
    bool minimums_known; /* Wherever they matter. */
};

struct status status_of(const struct picture *picture, size_t wanted_brokers, struct arena *arena);

/* NULL if the cluster is healthy. */
const char *status_problem(const struct status *status);

/* As in Kafka, this includes the partitions below their minimum. */
size_t status_under_replicated(const struct status *status);

json_t *status_brokers(const struct status *status);
/* The partitions that are not healthy, the worst first. */
json_t *status_ailing(const struct picture *picture, size_t most, struct arena *arena);
json_t *status_json(const struct status *status, size_t most_ailing, struct arena *arena);
