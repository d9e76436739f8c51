/* The quotas that are stored in ZooKeeper. */
#pragma once
#include "config/findings.h"
#include "tools/cli/command.h"

/* Warns of each that our broker would not enforce. The run must have its keeper. */
void stored_quotas_review(struct cli *cli, struct findings *findings);
