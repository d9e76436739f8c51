#include "cluster/topic_writer.h"

#include "zk/configs.h"

/* The topic comes first, so that a refusal of op 0 says that the name is taken. */
enum {
    TOPIC_OP,
    PARTITIONS_OP,
    SETTINGS_OP,
    OP_COUNT
};

struct writing {
    struct zk_scope *scope;
    struct arena arena;
    struct slice name;
    struct zk_op ops[OP_COUNT];
    topic_written_cb *done;
    void *arg;
};

static void finish(struct writing *writing, enum zk_error error)
{
    writing->done(writing->arg, writing->name, error);
    arena_free(&writing->arena);
    free(writing);
}

static void read_back(void *arg, const struct zk_result *result)
{
    struct writing *writing = arg;
    if (zk_cut_short(result)) {
        finish(writing, result->error);
        return;
    }
    struct zk_topic_node ours, theirs;
    struct problem problem;
    bool same =
        !result->error && zk_topic_node_decode(&writing->arena, result->data, &theirs, &problem) &&
        zk_topic_node_decode(&writing->arena, writing->ops[TOPIC_OP].data, &ours, &problem) &&
        uuid_equal(ours.id, theirs.id);
    finish(writing, same ? ZK_OK : ZK_NODE_EXISTS);
}

static void written(void *arg, const struct zk_result *result)
{
    struct writing *writing = arg;
    bool taken = result->error == ZK_NODE_EXISTS;
    /* Settings can be left over from an earlier topic, or from a creator that died halfway. */
    bool old_settings = taken && result->failed_op == SETTINGS_OP;
    if (old_settings)
        writing->ops[SETTINGS_OP].kind = ZK_SET;

    if (old_settings || result->error == ZK_CONNECTION_LOST)
        zk_multi(writing->scope, writing->ops, OP_COUNT, written, writing);
    else if (taken)
        zk_read(writing->scope, ZK_GET, writing->ops[TOPIC_OP].path, false, read_back, writing);
    else
        finish(writing, result->error);
}

void topic_write(struct zk_scope *scope, struct slice name, const struct zk_topic_node *node,
                 const struct overrides *settings, topic_written_cb *done, void *arg)
{
    struct writing *writing = NEW(struct writing);
    *writing = (struct writing){.scope = scope, .done = done, .arg = arg};
    struct arena *arena = &writing->arena;
    writing->name = arena_copy(arena, name);
    writing->ops[TOPIC_OP] = (struct zk_op){ZK_CREATE, zk_topic_path(arena, name),
                                            .data = zk_topic_node_encode(arena, node)};
    writing->ops[PARTITIONS_OP] =
        (struct zk_op){ZK_CREATE, .path = zk_partitions_path(arena, name)};
    writing->ops[SETTINGS_OP] =
        (struct zk_op){ZK_CREATE, zk_topic_config_path(arena, name),
                       zk_config_encode(arena, settings), .version = ZK_ANY_VERSION};
    zk_multi(scope, writing->ops, OP_COUNT, written, writing);
}
