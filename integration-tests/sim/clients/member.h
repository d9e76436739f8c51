/* A member of a consumer group that shares one topic. It reads the partitions that it is given
 * from their committed offsets, and commits as it goes. A committed offset must never go back, nor
 * run ahead of what was read. */
#pragma once
#include "integration-tests/sim/clients/site.h"

enum {
    GROUP_MAX_PARTITIONS = 4
};

/* What the members of one group have done between them. */
struct group_record {
    const char *topic;
    int32_t partitions;
    bool dismissed; /* They send no more requests. */
    int64_t acknowledged[GROUP_MAX_PARTITIONS];
    int64_t attempted[GROUP_MAX_PARTITIONS];
};

void member_new(struct site *site, struct group_record *group);
