#include "wire/base/nearest.h"

static uint8_t folded(char c)
{
    if (c == '_' || c == '-')
        return '.';
    return (uint8_t)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

/* Levenshtein's, by Myers's method (1999). Neighbours in its table differ by at most one, so a
 * whole column fits in two words: where it rises from the cell above, and where it falls. */
static size_t edit_distance(const struct nearest *nearest, const char *candidate)
{
    uint64_t last_row = UINT64_C(1) << (nearest->written_len - 1);
    uint64_t rises = UINT64_MAX, falls = 0;
    size_t distance = nearest->written_len;
    for (const char *letter = candidate; *letter; letter++) {
        uint64_t matches = nearest->places[folded(*letter)];
        uint64_t as_diagonal = (((matches & rises) + rises) ^ rises) | matches | falls;
        uint64_t above_left = falls | ~(as_diagonal | rises);
        uint64_t below_left = rises & as_diagonal;
        distance += (above_left & last_row) != 0;
        distance -= (below_left & last_row) != 0;
        above_left = above_left << 1 | 1;
        rises = below_left << 1 | ~(as_diagonal | above_left);
        falls = above_left & as_diagonal;
    }
    return distance;
}

struct nearest nearest_to(struct slice written)
{
    if (written.len > NEAREST_LONGEST_NAME)
        return (struct nearest){0};
    /* Two swapped letters count twice, and should pass in all but the shortest words. */
    size_t tolerated = max_size(written.len / 3, min_size(written.len / 2, 2));
    struct nearest nearest = {.distance = tolerated + 1, .written_len = written.len};
    for (size_t i = 0; i < written.len; i++)
        nearest.places[folded(written.data[i])] |= UINT64_C(1) << i;
    return nearest;
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
    if (!nearest->written_len)
        return;
    size_t distance = edit_distance(nearest, candidate);
    if (distance < nearest->distance) {
        nearest->distance = distance;
        nearest->best = candidate;
    }
}
