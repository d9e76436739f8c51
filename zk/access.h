/* Who may do what to a cluster's znodes. Any thread. */
#pragma once
#include "zk/types.h"

/* All zeroes is a stranger, whose znodes are open to all. */
struct zk_access {
    /* Each is USER:PASSWORD, for ZooKeeper's digest scheme. There are two while one replaces the
     * other. NULL, or ending in NULL. */
    const char *const *logins;
    bool protects; /* Whether the znodes that it creates belong to those logins. */
};

/* What a znode gets in a protected cluster, by Kafka's rule. path is below the chroot. */
enum zk_protection zk_protection_of(const char *path);

/* Whether a child of the root is a cluster's. Without a chroot, others may share the root. */
bool zk_is_clusters_tree(const char *name);
