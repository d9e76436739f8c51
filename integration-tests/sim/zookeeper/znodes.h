/* One ZooKeeper server's tree. The same transactions in the same order give the same tree. */
#pragma once
#include "wire/base/list.h"
#include "wire/base/map.h"
#include "zk/types.h"

struct znode {
    const char *path;
    const char *name;
    struct slice data;
    struct zk_stat stat;
    int64_t children_zxid; /* Of the last change among its children. */
    int32_t children_ever;
    struct znode *parent;
    struct list children;
    struct list sibling;
};

/* The tree keeps pointers to its paths and data. */
struct transaction {
    int64_t session_id;
    int64_t wall_ms;
    const struct zk_op *ops;
    size_t op_count;
};

/* Runs once the whole transaction has been applied. A deleted node is as it last was. */
typedef void znode_change_cb(void *arg, enum zk_change change, const struct znode *node);

struct znodes {
    struct arena *arena;
    struct map by_path;
    int64_t zxid;
    znode_change_cb *on_change;
    void *arg;
};

void znodes_init(struct znodes *tree, struct arena *arena, znode_change_cb *on_change, void *arg);
void znodes_destroy(struct znodes *tree);

/* NULL if absent. */
struct znode *znodes_find(const struct znodes *tree, const char *path);

/* All or nothing. What the result points to is in the tree's arena. */
struct zk_result znodes_apply(struct znodes *tree, const struct transaction *transaction);

/* The transaction that deletes the session's ephemerals. */
struct transaction znodes_end_of_session(const struct znodes *tree, int64_t session_id);
