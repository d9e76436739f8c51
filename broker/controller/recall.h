/* A new controller's short cut to the partitions' states. Its broker has heard most of them from
 * the last controller, and a version of a znode has only one content. So it asks ZooKeeper to
 * confirm the versions, hundreds in one multi, which costs a tenth of reading each. */
#pragma once
#include "controller/term.h"

/* Returns whether it has taken the partition, and will see to its state one way or the other. */
bool recall_partition(struct partition_view *partition);
/* Asks about those taken so far. */
void recall_flush(struct term *term);
/* Accepts NULL. */
void recall_free(struct recall *recall);
