/* Writes a new topic's znodes, all or none. The controller learns of it from them.
 * State thread only. */
#pragma once
#include "config/overrides.h"
#include "zk/client.h"
#include "zk/topic_nodes.h"

/* Runs once, never inside topic_write(). ZK_NODE_EXISTS means that another took the name first.
 * After ZK_ABANDONED, free arg and do no more. */
typedef void topic_written_cb(void *arg, struct slice name, enum zk_error error);

/* Copies its inputs. Rides out a lost connection, and tells its own write by the topic's id. */
void topic_write(struct zk_scope *scope, struct slice name, const struct zk_topic_node *node,
                 const struct overrides *settings, topic_written_cb *done, void *arg);
