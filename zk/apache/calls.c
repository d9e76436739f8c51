#include "zk/apache/calls.h"

#include "wire/base/alloc.h"

enum {
    SEQUENCE_DIGITS = 11 /* With a sign, once the counter has wrapped. */
};

struct call {
    struct calls *calls;
    struct list link;
    struct arena arena;
    enum zk_error refusal; /* ZK_OK unless it is never to be sent. */
    zk_cb *done;
    void *arg;

    const char *path; /* NULL for a multi. */
    enum zk_read_kind kind;
    bool watch;

    struct zk_op *ops;
    size_t op_count;
    zoo_op_result_t *op_results;
};

static enum zk_error error_from(int code)
{
    switch (code) {
    case ZOK:
        return ZK_OK;
    case ZNONODE:
        return ZK_NO_NODE;
    case ZNODEEXISTS:
        return ZK_NODE_EXISTS;
    case ZBADVERSION:
        return ZK_BAD_VERSION;
    case ZNOTEMPTY:
        return ZK_NOT_EMPTY;
    case ZNOAUTH:
    case ZINVALIDACL:
    case ZAUTHFAILED:
    case ZSESSIONCLOSEDREQUIRESASLAUTH:
        return ZK_NO_AUTH;
    case ZSESSIONEXPIRED:
    case ZINVALIDSTATE:
    case ZCLOSING:
        return ZK_SESSION_ENDED;
    /* A broken connection shows as any of these. */
    case ZCONNECTIONLOSS:
    case ZOPERATIONTIMEOUT:
    case ZRUNTIMEINCONSISTENCY:
    case ZSYSTEMERROR:
    case ZSESSIONMOVED:
    case ZTHROTTLEDOP:
        return ZK_CONNECTION_LOST;
    default:
        return ZK_INVALID;
    }
}

static struct zk_stat stat_from(const struct Stat *stat)
{
    if (!stat)
        return (struct zk_stat){0};
    return (struct zk_stat){.czxid = stat->czxid,
                            .mzxid = stat->mzxid,
                            .ctime_ms = stat->ctime,
                            .mtime_ms = stat->mtime,
                            .ephemeral_owner = stat->ephemeralOwner,
                            .version = stat->version,
                            .child_count = stat->numChildren};
}

static void deliver(struct call *call, struct zk_result *result)
{
    result->path = call->path;
    call->done(call->arg, result);
    arena_free(&call->arena);
    free(call);
}

static void deliver_refusals(struct calls *calls)
{
    while (!calls->closing && !list_empty(&calls->sent) &&
           CONTAINER_OF(calls->sent.next, struct call, link)->refusal) {
        struct call *call = LIST_POP(&calls->sent, struct call, link);
        deliver(call, &(struct zk_result){.error = call->refusal});
    }
}

static void complete(const void *context, int code, struct zk_result result)
{
    struct call *call = (struct call *)context;
    struct calls *calls = call->calls;
    if (calls->closing)
        return;
    result.error = error_from(code);
    list_remove(&call->link);
    deliver(call, &result);
    deliver_refusals(calls);
}

static void got_data(int code, const char *data, int len, const struct Stat *stat,
                     const void *context)
{
    struct zk_result result = {.stat = stat_from(stat)};
    if (code == ZOK && len >= 0)
        result.data = (struct slice){len ? data : "", (size_t)len};
    complete(context, code, result);
}

static void got_stat(int code, const struct Stat *stat, const void *context)
{
    complete(context, code, (struct zk_result){.stat = stat_from(stat)});
}

static void got_children(int code, const struct String_vector *names, const void *context)
{
    struct zk_result result = {0};
    if (code == ZOK) {
        result.children = (const char *const *)names->data;
        result.child_count = (size_t)names->count;
    }
    complete(context, code, result);
}

static void got_sync(int code, UNUSED const char *path, const void *context)
{
    complete(context, code, (struct zk_result){0});
}

static void got_access_list(int code, struct ACL_vector *list, UNUSED struct Stat *stat,
                            const void *context)
{
    int granted = 0;
    for (int32_t i = 0; code == ZOK && i < list->count; i++) {
        if (strcmp(list->data[i].id.scheme, "world") == 0)
            granted |= list->data[i].perms;
    }
    complete(context, code,
             (struct zk_result){.protection = granted & ~ZOO_PERM_READ ? ZK_OPEN
                                              : granted                ? ZK_READABLE
                                                                       : ZK_PRIVATE});
}

static struct ACL_vector *access_list_for(struct arena *arena, enum zk_protection protection)
{
    struct ACL_vector *list = ARENA_NEW(arena, struct ACL_vector, 1);
    list->data = ARENA_NEW(arena, struct ACL, 2);
    list->data[list->count++] =
        (struct ACL){ZOO_PERM_ALL, protection == ZK_OPEN ? ZOO_ANYONE_ID_UNSAFE : ZOO_AUTH_IDS};
    if (protection == ZK_READABLE)
        list->data[list->count++] = (struct ACL){ZOO_PERM_READ, ZOO_ANYONE_ID_UNSAFE};
    return list;
}

static void got_protected(int code, const void *context)
{
    static const struct zk_op_result nothing = {0};
    complete(context, code, (struct zk_result){.ops = code == ZOK ? &nothing : NULL});
}

static const struct zk_op_result *op_results_of(struct call *call)
{
    struct zk_op_result *results = ARENA_NEW(&call->arena, struct zk_op_result, call->op_count);
    for (size_t i = 0; i < call->op_count; i++) {
        if (call->ops[i].kind == ZK_SET)
            results[i].stat = stat_from(call->op_results[i].stat);
        else if (call->ops[i].kind == ZK_CREATE)
            results[i].path = call->op_results[i].value;
    }
    return results;
}

/* The ops before it show success, although they were rolled back. */
static size_t failed_op_of(const struct call *call, int code)
{
    for (size_t i = 0; i < call->op_count; i++) {
        if (call->op_results[i].err == code)
            return i;
    }
    return 0;
}

static void got_multi(int code, const void *context)
{
    struct call *call = (struct call *)context;
    struct zk_result result = {0};
    if (code == ZOK)
        result.ops = op_results_of(call);
    else
        result.failed_op = failed_op_of(call, code);
    complete(call, code, result);
}

static int send_read(struct call *call, zhandle_t *handle)
{
    switch (call->kind) {
    case ZK_GET:
        return zoo_aget(handle, call->path, call->watch, got_data, call);
    case ZK_EXISTS:
        return zoo_aexists(handle, call->path, call->watch, got_stat, call);
    case ZK_CHILDREN:
        return zoo_aget_children(handle, call->path, call->watch, got_children, call);
    case ZK_PROTECTION:
        return zoo_aget_acl(handle, call->path, got_access_list, call);
    default:
        return zoo_async(handle, call->path, got_sync, call);
    }
}

/* What the client writes its answer to comes from arena, and so lasts until the completion. */
static void translate_op(struct arena *arena, const struct zk_op *op, zoo_op_t *into)
{
    int len = op->data.data ? (int)op->data.len : -1;
    switch (op->kind) {
    case ZK_CREATE: {
        size_t room = strlen(op->path) + SEQUENCE_DIGITS + 1;
        int mode = (op->ephemeral ? ZOO_EPHEMERAL : 0) | (op->sequential ? ZOO_SEQUENCE : 0);
        zoo_create_op_init(into, op->path, op->data.data, len,
                           access_list_for(arena, op->protection), mode,
                           ARENA_NEW(arena, char, room), (int)room);
        break;
    }
    case ZK_SET:
        zoo_set_op_init(into, op->path, op->data.data, len, op->version,
                        ARENA_NEW(arena, struct Stat, 1));
        break;
    case ZK_DELETE:
        zoo_delete_op_init(into, op->path, op->version);
        break;
    case ZK_CHECK:
        zoo_check_op_init(into, op->path, op->version);
        break;
    case ZK_PROTECT:
        INVARIANT(!"in a multi");
    }
}

static int send_multi(struct call *call, zhandle_t *handle)
{
    if (call->op_count == 1 && call->ops->kind == ZK_PROTECT)
        return zoo_aset_acl(handle, call->ops->path, ZK_ANY_VERSION,
                            access_list_for(&call->arena, call->ops->protection), got_protected,
                            call);
    zoo_op_t *ops = ARENA_NEW(&call->arena, zoo_op_t, call->op_count);
    for (size_t i = 0; i < call->op_count; i++)
        translate_op(&call->arena, &call->ops[i], &ops[i]);
    call->op_results = ARENA_NEW(&call->arena, zoo_op_result_t, call->op_count);
    return zoo_amulti(handle, (int)call->op_count, ops, call->op_results, got_multi, call);
}

void calls_init(struct calls *calls)
{
    *calls = (struct calls){0};
    list_init(&calls->unsent);
    list_init(&calls->sent);
}

/* An invalid call never reaches the client: a bad path in a multi corrupts its memory, and a
 * server answers an oversized request by dropping the connection. */
static struct call *add_call(struct calls *calls, bool valid, zk_cb *done, void *arg)
{
    struct call *call = NEW(struct call);
    *call = (struct call){
        .calls = calls, .refusal = valid ? ZK_OK : ZK_INVALID, .done = done, .arg = arg};
    list_append(&calls->unsent, &call->link);
    return call;
}

void calls_add_read(struct calls *calls, enum zk_read_kind kind, const char *path, bool watch,
                    zk_cb *done, void *arg)
{
    struct call *call = add_call(calls, zk_read_valid(path), done, arg);
    call->path = zk_path_copy(&call->arena, "", path);
    call->kind = kind;
    call->watch = watch;
}

void calls_add_multi(struct calls *calls, const struct zk_op *ops, size_t count, zk_cb *done,
                     void *arg)
{
    struct call *call = add_call(calls, zk_multi_valid(ops, count), done, arg);
    call->ops = zk_ops_copy(&call->arena, "", ops, count);
    call->op_count = count;
}

void calls_refuse_unsent(struct calls *calls, enum zk_error error)
{
    LIST_EACH (call, &calls->unsent, struct call, link) {
        if (!call->refusal)
            call->refusal = error;
    }
}

bool calls_send_next(struct calls *calls, zhandle_t *handle)
{
    struct call *call = calls->closing ? NULL : LIST_POP(&calls->unsent, struct call, link);
    if (!call)
        return false;
    list_append(&calls->sent, &call->link);
    if (!call->refusal)
        call->refusal = error_from(call->path ? send_read(call, handle) : send_multi(call, handle));
    deliver_refusals(calls);
    return true;
}

void calls_end(struct calls *calls)
{
    list_splice(&calls->sent, &calls->unsent);
    for (struct call *call; (call = LIST_POP(&calls->sent, struct call, link));)
        deliver(call, &(struct zk_result){.error = ZK_SESSION_ENDED});
}
