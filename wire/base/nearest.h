/* Finds the name that someone who wrote an unknown one probably meant. One request can hold
 * thousands of unknown names, so a candidate costs only a few steps for each of its letters. */
#pragma once
#include "wire/base/slice.h"

enum {
    NEAREST_LONGEST_NAME = 64 /* Nothing is found for a longer one. */
};

struct nearest {
    const char *best; /* NULL while no candidate has been close enough. */
    size_t distance;
    size_t written_len;
    uint64_t places[UINT8_MAX + 1]; /* For each byte, a bit wherever it was written. */
};

struct nearest nearest_to(struct slice written);

/* Borrows candidate. Case and the kind of separator do not count. */
void nearest_offer(struct nearest *nearest, const char *candidate);
