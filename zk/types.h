/* What a ZooKeeper call takes and gives. */
#pragma once
#include "wire/base/arena.h"

enum zk_error {
    ZK_OK,
    ZK_NO_NODE,
    ZK_NODE_EXISTS,
    ZK_BAD_VERSION,
    ZK_NOT_EMPTY,
    ZK_NO_AUTH,
    ZK_INVALID,         /* A bad path, too large a request, a child of an ephemeral. Not applied. */
    ZK_CONNECTION_LOST, /* Perhaps applied: read back before trying again. */
    ZK_SESSION_ENDED,   /* Perhaps applied, and the session is gone. */
    ZK_ABANDONED,       /* Perhaps applied. The caller closed its scope: free arg, do no more. */
};

enum {
    ZK_ANY_VERSION = -1,
    ZK_REQUEST_MAX_BYTES = 1024 * 1024 - 1, /* A server drops the connection for one byte more. */
    ZK_MULTI_MAX_BYTES = 512 * 1024
};

struct zk_stat {
    int64_t czxid;
    int64_t mzxid;
    int64_t ctime_ms;
    int64_t mtime_ms;
    int64_t ephemeral_owner;
    int32_t version;
    int32_t child_count;
};

/* A znode's access list. The owners are the logins of the session that set it. */
enum zk_protection {
    ZK_OPEN,     /* Strangers may change something. */
    ZK_READABLE, /* They may only read. */
    ZK_PRIVATE,
};

enum zk_op_kind {
    ZK_CREATE,
    ZK_SET,
    ZK_DELETE,
    ZK_CHECK,
    ZK_PROTECT, /* ZooKeeper has this in no multi, so it must be the only op. */
};

struct zk_op {
    enum zk_op_kind kind;
    const char *path;
    struct slice data; /* The null slice stores null data. */
    int32_t version;   /* For all but ZK_CREATE and ZK_PROTECT. */
    bool ephemeral;
    bool sequential;
    enum zk_protection protection; /* For those two. zk_multi() chooses that of a new znode. */
};

struct zk_op_result {
    struct zk_stat stat; /* ZK_SET only. */
    const char *path;    /* ZK_CREATE only: with its sequence number. */
};

/* Valid during the callback only. */
struct zk_result {
    enum zk_error error;
    const char *path;    /* Of a read. */
    struct zk_stat stat; /* Of get and exists. */
    struct slice data;
    const char *const *children; /* In no set order. */
    size_t child_count;
    enum zk_protection protection;
    const struct zk_op_result *ops; /* Of a multi that succeeded, one for each op. */
    size_t failed_op;               /* Of a multi that the server refused. */
};

/* Runs exactly once, never inside the call. A session's calls complete in the order made. */
typedef void zk_cb(void *arg, const struct zk_result *result);

enum zk_read_kind {
    ZK_GET,
    ZK_EXISTS, /* The only read that leaves a watch on an absent node. */
    ZK_CHILDREN,
    ZK_PROTECTION, /* It leaves no watch. */
    ZK_SYNC,       /* Later reads see all that the ensemble had committed. */
};

enum zk_change {
    ZK_CREATED,
    ZK_DELETED,
    ZK_DATA_CHANGED,
    ZK_CHILDREN_CHANGED,
};

/* What lets another process resume a session. */
struct zk_credentials {
    int64_t session_id;
    char password[16];
};

const char *zk_error_text(enum zk_error error);

/* What op adds to a request. */
size_t zk_op_wire_bytes(const struct zk_op *op);

/* Whether a server could take the call: its paths are well formed and it is within the limit. */
bool zk_read_valid(const char *path);
bool zk_multi_valid(const struct zk_op *ops, size_t count);

/* Copies that last as long as the arena, with prefix before each path. */
const char *zk_path_copy(struct arena *arena, const char *prefix, const char *path);
struct zk_op *zk_ops_copy(struct arena *arena, const char *prefix, const struct zk_op *ops,
                          size_t count);

/* Whether the call's session or scope is gone, so that its callback has nothing to go on with. */
static inline bool zk_cut_short(const struct zk_result *result)
{
    return result->error == ZK_SESSION_ENDED || result->error == ZK_ABANDONED;
}
