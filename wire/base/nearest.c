#include "wire/base/nearest.h"

enum {
    LONGEST_NAME = 255
};

static int folded(char c)
{
    if (c == '_' || c == '-')
        return '.';
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* Levenshtein's. */
static size_t edit_distance(struct slice a, struct slice b)
{
    size_t costs[LONGEST_NAME + 1];
    for (size_t j = 0; j <= b.len; j++)
        costs[j] = j;
    for (size_t i = 1; i <= a.len; i++) {
        size_t diagonal = costs[0];
        costs[0] = i;
        for (size_t j = 1; j <= b.len; j++) {
            size_t replace = diagonal + (folded(a.data[i - 1]) != folded(b.data[j - 1]));
            diagonal = costs[j];
            costs[j] = min_size(replace, min_size(costs[j], costs[j - 1]) + 1);
        }
    }
    return costs[b.len];
}

struct nearest nearest_to(struct slice written)
{
    /* Two swapped letters count twice, and should pass in all but the shortest words. */
    size_t tolerated = max_size(written.len / 3, min_size(written.len / 2, 2));
    return (struct nearest){.written = written, .distance = tolerated + 1};
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
    if (nearest->written.len > LONGEST_NAME)
        return;
    size_t distance = edit_distance(slice_from(candidate), nearest->written);
    if (distance < nearest->distance) {
        nearest->distance = distance;
        nearest->best = candidate;
    }
}
