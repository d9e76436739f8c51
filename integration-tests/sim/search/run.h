/* One seed's run: a cluster of random shape and settings under load and faults, which must then
 * heal. It returns only if every check held. */
#pragma once
#include <stdio.h>

#include "integration-tests/sim/cluster/tally.h"
#include "wire/base/util.h"

struct outcome {
    uint64_t fingerprint;
    int64_t simulated_ms;
    int64_t tallies[TALLY_KINDS];
};

/* timeline may be NULL. */
struct outcome run_seed(uint64_t seed, FILE *timeline);
