/* Plans where replicas should go, moving few of them and never narrowing a partition's racks. */
#pragma once
#include "tools/cluster/picture.h"

struct move {
    const struct seen_topic *topic;
    int32_t index;
    struct ids from;
    struct ids to;
};

/* From arena, by topic and then partition. */
struct plan {
    struct move *moves;
    size_t count;
    size_t copies; /* Replicas that are new to their broker. */
};

/* Takes every replica off a broker. Fails if a partition has nowhere to go. */
bool plan_drain(const struct picture *picture, int32_t broker_id, struct arena *arena,
                struct plan *plan, struct problem *problem);

/* Evens out the live brokers' replicas, and then their preferred leaders. */
struct plan plan_rebalance(const struct picture *picture, struct arena *arena);
