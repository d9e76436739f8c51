/* Consumer groups as their coordinators describe them. */
#pragma once
#include <jansson.h>

#include "tools/cli/command.h"
#include "tools/cluster/picture.h"

/* An array of objects with group, state, protocol and coordinator, in the order of the names.
 * Brokers that give no whole list are added to *silent. */
json_t *consumers_list(struct cli *cli, struct ids *silent);

/* The group's state, members, total lag, and "partitions" with offsets, lag and owner; or NULL. */
json_t *consumers_describe(struct cli *cli, const struct picture *picture, const char *group,
                           int32_t coordinator, struct problem *problem);
