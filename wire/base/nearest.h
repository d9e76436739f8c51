/* Finds the name that someone who wrote an unknown one probably meant. */
#pragma once
#include "wire/base/slice.h"

struct nearest {
    struct slice written;
    const char *best; /* NULL while no candidate has been close enough. */
    size_t distance;
};

struct nearest nearest_to(struct slice written);

/* Borrows candidate. Case and the kind of separator do not count. */
void nearest_offer(struct nearest *nearest, const char *candidate);
