/* AlterPartition. A leader's proposal queues at its partition, and is judged once every other fact
 * has had its effect. After its write it is judged again, and then found to be in force. */
#pragma once
#include "controller/calls.h"

call_server serve_alter_partition;

/* Answers proposals up to the first that needs a write, and returns whether there is one. */
bool proposals_next(struct partition_view *partition, const struct facts *facts,
                    struct leadership *next, struct arena *arena);
void proposals_refuse(struct partition_view *partition, enum kafka_error error);
