/* Starting, cancelling and listing the moves of replicas. decide() ends them. */
#pragma once
#include "controller/calls.h"

call_server serve_alter_reassignments;
call_server serve_list_reassignments;

/* Sets the partition on its way to target, unless that is refused. */
enum kafka_error reassignment_start(struct term *term, struct slice topic, int32_t index,
                                    struct ids target, struct problem *problem);
/* The partition's assignment, or the one that is being stored for it. */
struct assignment reassignment_latest(const struct partition_view *partition);
