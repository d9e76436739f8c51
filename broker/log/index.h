/* Reads a segment's index files. They are only hints: a reader checks them against the batches.
 * On a worker, unless noted. */
#pragma once
#include "log/segment.h"

/* The position of a batch at or before the one that holds offset, by the stored entries. */
int64_t index_find_position(struct io *io, const char *folder, const struct segment *segment,
                            int64_t offset);
/* Likewise by the pending entries; -1 if they do not reach back that far. Any thread. */
int64_t index_find_pending_position(const struct segment *segment, int64_t offset);

struct time_entry {
    int64_t timestamp;
    int64_t offset;
};

/* The last stored entry before timestamp. False if there is none. */
bool index_find_time(struct io *io, const char *folder, const struct segment *segment,
                     int64_t timestamp, struct time_entry *entry);

/* Fills in a segment that was finished, from its written size and the ends of its indexes. False
 * if they are missing, or cannot belong to a segment that ends by end_offset. */
bool index_load_finished(struct io *io, const char *folder, struct segment *segment,
                         int64_t end_offset);

/* Makes segment what it was just before the last indexed batch below trusted_offset, or empty.
 * Returns that batch's last offset, or -1. */
int64_t index_rewind(struct io *io, const char *folder, struct segment *segment,
                     int64_t trusted_offset);
