/* Where a segment's newest batches lie, so that a reader who keeps up needs no disk and no index.
 * It starts small, and grows only if readers fall off its end. */
#pragma once
#include "log/log.h"

/* Offsets count from the segment's base. */
struct tail_mark {
    int32_t base_offset;
    int32_t last_offset;
    uint32_t end_position;
};

/* All zeroes is an empty one. */
struct tail {
    struct tail_mark *marks; /* A ring. */
    uint32_t capacity;       /* A power of two. */
    uint32_t first;
    uint32_t count;
    uint32_t start_position; /* Of the first mark's batch. */
    int32_t start_offset;    /* No earlier batch holds this offset or a later one. */
};

/* The batch follows the last one added. */
void tail_add(struct tail *tail, struct tail_mark mark, uint32_t position);

/* Fills in all of chunk but its file. False if the tail cannot tell. */
bool tail_find(struct tail *tail, int64_t segment_base, struct log_query query,
               struct log_chunk *chunk);

void tail_free(struct tail *tail);
