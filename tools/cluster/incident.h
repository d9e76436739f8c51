/* What has happened since the cluster was last quiet, and how long partitions had no leader. */
#pragma once
#include "tools/cluster/mirror.h"

struct incident {
    bool open;
    struct ids gone;
    struct ids joined;
    bool elected;
    int64_t controller_gone_ms; /* 0 if it is there. */
    int64_t no_controller_ms;
    size_t leader_changes;
    size_t isr_changes;
    size_t outages; /* Of partitions that have a leader again. */
    int64_t longest_outage_ms;
    struct arena arena;

    struct map leaderless; /* Outlasts an incident, as an outage may. */
};

void incident_take(struct incident *incident, const struct picture *picture,
                   const struct change *change);

/* Returns its figures and their "text", and is ready for the next. */
json_t *incident_close(struct incident *incident, const struct picture *picture);

void incident_free(struct incident *incident);
