#include "zk/types.h"

/* Upper bounds for what surrounds paths and data on the wire. */
enum {
    REQUEST_OVERHEAD_BYTES = 32,
    OP_OVERHEAD_BYTES = 24,
    CREATE_OVERHEAD_BYTES = 64, /* With its access list. */
};

const char *zk_error_text(enum zk_error error)
{
    static const char *const texts[] = {
        [ZK_OK] = "no error",
        [ZK_NO_NODE] = "the znode does not exist",
        [ZK_NODE_EXISTS] = "the znode exists already",
        [ZK_BAD_VERSION] = "the znode was changed meanwhile",
        [ZK_NOT_EMPTY] = "the znode has children",
        [ZK_NO_AUTH] = "ZooKeeper denied access",
        [ZK_INVALID] = "the request is invalid or too large",
        [ZK_CONNECTION_LOST] = "the connection to ZooKeeper was lost",
        [ZK_SESSION_ENDED] = "the ZooKeeper session has ended",
        [ZK_ABANDONED] = "the call was abandoned",
    };
    INVARIANT(error < COUNT_OF(texts));
    return texts[error];
}

size_t zk_op_wire_bytes(const struct zk_op *op)
{
    return strlen(op->path) + op->data.len +
           (op->kind == ZK_CREATE ? CREATE_OVERHEAD_BYTES : OP_OVERHEAD_BYTES);
}

static bool name_valid(struct slice name)
{
    for (size_t i = 0; i < name.len; i++) {
        if ((unsigned char)name.data[i] < ' ' || name.data[i] == '\x7f')
            return false;
    }
    return name.len && !slice_is(name, ".") && !slice_is(name, "..");
}

static bool path_valid(const char *path, bool sequential)
{
    if (path[0] != '/')
        return false;
    if (!path[1])
        return true;
    for (const char *name = path + 1, *end;; name = end + 1) {
        end = strchrnul(name, '/');
        bool only_a_number = sequential && !*name;
        if (!only_a_number && !name_valid((struct slice){name, (size_t)(end - name)}))
            return false;
        if (!*end)
            return true;
    }
}

bool zk_read_valid(const char *path)
{
    return path_valid(path, false) && strlen(path) + REQUEST_OVERHEAD_BYTES <= ZK_REQUEST_MAX_BYTES;
}

bool zk_multi_valid(const struct zk_op *ops, size_t count)
{
    size_t bytes = REQUEST_OVERHEAD_BYTES;
    for (size_t i = 0; i < count; i++) {
        if (!path_valid(ops[i].path, ops[i].kind == ZK_CREATE && ops[i].sequential) ||
            (ops[i].kind == ZK_PROTECT && count > 1))
            return false;
        bytes += zk_op_wire_bytes(&ops[i]);
    }
    return bytes <= ZK_REQUEST_MAX_BYTES;
}

const char *zk_path_copy(struct arena *arena, const char *prefix, const char *path)
{
    if (*prefix && strcmp(path, "/") == 0)
        path = "";
    /* A relative path stays relative, and so invalid. */
    else if (path[0] != '/')
        prefix = "";
    size_t prefix_len = strlen(prefix), path_size = strlen(path) + 1;
    char *copy = ARENA_NEW(arena, char, prefix_len + path_size);
    memcpy(mempcpy(copy, prefix, prefix_len), path, path_size);
    return copy;
}

struct zk_op *zk_ops_copy(struct arena *arena, const char *prefix, const struct zk_op *ops,
                          size_t count)
{
    struct zk_op *copies = ARENA_NEW(arena, struct zk_op, count);
    for (size_t i = 0; i < count; i++) {
        copies[i] = ops[i];
        copies[i].path = zk_path_copy(arena, prefix, ops[i].path);
        copies[i].data = arena_copy(arena, ops[i].data);
    }
    return copies;
}
