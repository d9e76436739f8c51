/* Says in the notes why a ZooKeeper session has been out of contact for long. A server that has
 * lost data turns its old clients away without a reason, so this asks it in fresh sessions.
 * State thread only. */
#pragma once
#include "zk/owner.h"

struct outage;

/* Borrows the strings. */
struct outage *outage_begin(struct os *os, const struct zk_client_options *options,
                            const char *cluster_id);
/* Accepts NULL. */
void outage_end(struct outage *outage);

/* Notes that a running broker's ZooKeeper holds found_id, or with NULL none, for cluster_id. */
void outage_note_lost_cluster(struct os *os, const char *cluster_id, const char *found_id);
