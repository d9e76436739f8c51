/* Keeps the ledgers in step with ZooKeeper, and checks each write to it. */
#pragma once
#include "integration-tests/sim/zookeeper/znodes.h"

/* A znode_change_cb that takes the cluster. */
void znode_audit(void *arg, enum zk_change change, const struct znode *znode);
