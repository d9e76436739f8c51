#include "integration-tests/sim/zookeeper/znodes.h"

#include <inttypes.h>

#include "wire/base/alloc.h"

/* What one op touched, and how to take it back. */
struct step {
    struct znode *node;
    struct znode node_before;
    struct znode parent_before;
};

static void attach(struct znodes *tree, struct znode *node)
{
    map_add(&tree->by_path, slice_from(node->path), node);
    if (node->parent)
        list_append(&node->parent->children, &node->sibling);
}

static void detach(struct znodes *tree, struct znode *node)
{
    map_remove(&tree->by_path, slice_from(node->path));
    list_remove(&node->sibling);
}

static struct znode *znode_new(struct znodes *tree, struct znode *parent, const char *path)
{
    struct znode *node = ARENA_NEW(tree->arena, struct znode, 1);
    node->path = path;
    node->name = strrchr(path, '/') + 1;
    node->parent = parent;
    list_init(&node->children);
    attach(tree, node);
    return node;
}

void znodes_init(struct znodes *tree, struct arena *arena, znode_change_cb *on_change, void *arg)
{
    *tree = (struct znodes){.arena = arena, .on_change = on_change, .arg = arg};
    znode_new(tree, NULL, "/");
}

void znodes_destroy(struct znodes *tree)
{
    map_free(&tree->by_path);
}

struct znode *znodes_find(const struct znodes *tree, const char *path)
{
    return map_get(&tree->by_path, slice_from(path));
}

static enum zk_error create(struct znodes *tree, const struct transaction *transaction,
                            const struct zk_op *op, struct step *step)
{
    size_t parent_len = max_size((size_t)(strrchr(op->path, '/') - op->path), 1);
    struct znode *parent = map_get(&tree->by_path, (struct slice){op->path, parent_len});
    if (!parent)
        return ZK_NO_NODE;
    const char *path = op->path;
    if (op->sequential)
        path = arena_printf(tree->arena, "%s%010" PRId32, path, parent->children_ever).data;
    if (znodes_find(tree, path))
        return ZK_NODE_EXISTS;
    if (parent->stat.ephemeral_owner)
        return ZK_INVALID;

    struct znode *node = znode_new(tree, parent, path);
    node->data = op->data;
    node->stat.czxid = node->stat.mzxid = node->children_zxid = tree->zxid;
    node->stat.ctime_ms = node->stat.mtime_ms = transaction->wall_ms;
    node->stat.ephemeral_owner = op->ephemeral ? transaction->session_id : 0;
    *step = (struct step){node, *node, *parent};
    parent->children_ever++;
    parent->stat.child_count++;
    parent->children_zxid = tree->zxid;
    return ZK_OK;
}

static enum zk_error apply_op(struct znodes *tree, const struct transaction *transaction,
                              const struct zk_op *op, struct step *step)
{
    if (op->kind == ZK_CREATE)
        return create(tree, transaction, op, step);
    if (op->kind == ZK_PROTECT) /* Every znode is open here. */
        return ZK_INVALID;
    struct znode *node = znodes_find(tree, op->path);
    if (!node)
        return ZK_NO_NODE;
    if (op->version != ZK_ANY_VERSION && op->version != node->stat.version)
        return ZK_BAD_VERSION;

    *step = (struct step){.node = node, .node_before = *node};
    if (op->kind == ZK_SET) {
        node->data = op->data;
        node->stat.version++;
        node->stat.mzxid = tree->zxid;
        node->stat.mtime_ms = transaction->wall_ms;
    } else if (op->kind == ZK_DELETE) {
        if (!node->parent)
            return ZK_INVALID;
        if (node->stat.child_count)
            return ZK_NOT_EMPTY;
        step->parent_before = *node->parent;
        node->parent->stat.child_count--;
        node->parent->children_zxid = tree->zxid;
        detach(tree, node);
    }
    return ZK_OK;
}

static void restore(struct znode *node, const struct znode *before)
{
    node->data = before->data;
    node->stat = before->stat;
    node->children_zxid = before->children_zxid;
    node->children_ever = before->children_ever;
}

static void undo(struct znodes *tree, enum zk_op_kind kind, const struct step *step)
{
    restore(step->node, &step->node_before);
    if (kind == ZK_CREATE)
        detach(tree, step->node);
    if (kind == ZK_DELETE)
        attach(tree, step->node);
    if (kind == ZK_CREATE || kind == ZK_DELETE)
        restore(step->node->parent, &step->parent_before);
}

static void announce(struct znodes *tree, enum zk_op_kind kind, const struct znode *node)
{
    if (kind == ZK_SET) {
        tree->on_change(tree->arg, ZK_DATA_CHANGED, node);
    } else if (kind != ZK_CHECK) {
        tree->on_change(tree->arg, kind == ZK_CREATE ? ZK_CREATED : ZK_DELETED, node);
        tree->on_change(tree->arg, ZK_CHILDREN_CHANGED, node->parent);
    }
}

struct zk_result znodes_apply(struct znodes *tree, const struct transaction *transaction)
{
    const struct zk_op *ops = transaction->ops;
    struct zk_op_result *results =
        ARENA_NEW(tree->arena, struct zk_op_result, transaction->op_count);
    struct step *steps = xcalloc(transaction->op_count, sizeof *steps);
    struct zk_result result = {.ops = results};
    tree->zxid++;

    size_t done = 0;
    for (; done < transaction->op_count; done++) {
        result.error = apply_op(tree, transaction, &ops[done], &steps[done]);
        if (result.error)
            break;
        if (ops[done].kind == ZK_SET)
            results[done].stat = steps[done].node->stat;
        if (ops[done].kind == ZK_CREATE)
            results[done].path = steps[done].node->path;
    }
    if (result.error) {
        result = (struct zk_result){.error = result.error, .failed_op = done};
        while (done-- > 0)
            undo(tree, ops[done].kind, &steps[done]);
    } else {
        for (size_t i = 0; i < done; i++)
            announce(tree, ops[i].kind, steps[i].node);
    }
    free(steps);
    return result;
}

struct transaction znodes_end_of_session(const struct znodes *tree, int64_t session_id)
{
    size_t count = 0;
    MAP_EACH (node, &tree->by_path, struct znode)
        count += node->stat.ephemeral_owner == session_id;

    struct zk_op *ops = ARENA_NEW(tree->arena, struct zk_op, count);
    struct transaction ending = {.session_id = session_id, .ops = ops};
    MAP_EACH (node, &tree->by_path, struct znode)
        if (node->stat.ephemeral_owner == session_id)
            ops[ending.op_count++] =
                (struct zk_op){.kind = ZK_DELETE, .path = node->path, .version = ZK_ANY_VERSION};
    return ending;
}
