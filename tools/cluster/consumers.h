/* Consumer groups as their coordinators describe them. */
#pragma once
#include "tools/cluster/listing.h"
#include "tools/cluster/picture.h"

/* Rows have group, state and protocol. */
extern const struct listing group_listing;

/* The group's state, members, total lag, and "partitions" with offsets, lag and owner; or NULL. */
json_t *consumers_describe(struct cli *cli, const struct picture *picture, const char *group,
                           int32_t coordinator, struct problem *problem);
