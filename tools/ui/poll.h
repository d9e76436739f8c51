/* What only the brokers know: the groups' lag, and the topics' minimum ISR. */
#pragma once
#include "tools/cli/command.h"
#include "tools/cluster/picture.h"

/* Takes turns of the loop, during which *live may change. Gives its topics their minimum, and
 * returns the groups, or JSON's null if no broker answers. */
json_t *poll_brokers(const struct cli *cli, struct picture *live);
