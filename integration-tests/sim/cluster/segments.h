/* Reads a replica's batches straight from its simulated disk, with none of the log's own code and
 * without the broker noticing. */
#pragma once
#include "integration-tests/sim/cluster/cluster.h"

/* All zeroes starts afresh, as is needed after a truncation. */
struct segment_cursor {
    const struct inode *segment;
    int64_t position;
};

/* The replica's folder, or NULL. */
struct inode *segments_folder(const struct node *node, const struct ledger *ledger);

/* Reads the first whole batch that ends at or after offset. Successive offsets must not fall. */
bool segments_read(const struct inode *folder, struct segment_cursor *cursor, int64_t offset,
                   struct buf *batch, struct batch_header *header);
