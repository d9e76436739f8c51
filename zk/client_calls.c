/* The calls of all scopes: sent when the session can take them, and completed in order. */
#include "zk/client_internal.h"

struct call {
    struct zk_client *client;
    struct zk_scope *scope; /* NULL once its maker has had the answer, or has gone. */
    struct list link;
    struct list scope_link;
    bool in_session;       /* The session has yet to answer, so the call must stay allocated. */
    bool detached;         /* Its session has ended. */
    enum zk_error failure; /* Known, but held back behind a read that is being repeated. */
    int64_t sent_us;
    zk_cb *done;
    void *arg;
    struct arena arena;

    const char *path;       /* NULL for a multi. */
    const char *whole_path; /* With the chroot. */
    enum zk_read_kind kind;
    bool watch;

    struct zk_op *ops;
    size_t op_count;
    bool repeatable;

    bool may_exist; /* For zk_ensure_path(). */
};

static void free_if_finished(struct call *call)
{
    if (call->scope || call->in_session)
        return;
    list_remove(&call->link);
    arena_free(&call->arena);
    free(call);
}

/* The callback may close any scope, or the client. */
static void answer(struct call *call, struct zk_result result)
{
    if (call->scope) {
        call->scope = NULL;
        list_remove(&call->scope_link);
        if (!call->in_session)
            list_remove(&call->link);
        result.path = call->path;
        if (call->done)
            call->done(call->arg, &result);
    }
    free_if_finished(call);
}

static const struct zk_op_result *strip_chroot(struct call *call, const struct zk_op_result *ops)
{
    size_t chroot_len = strlen(call->client->options.chroot);
    if (!ops || !chroot_len)
        return ops;
    struct zk_op_result *stripped = ARENA_NEW(&call->arena, struct zk_op_result, call->op_count);
    for (size_t i = 0; i < call->op_count; i++) {
        stripped[i] = ops[i];
        if (ops[i].path && strlen(ops[i].path) >= chroot_len)
            stripped[i].path += chroot_len;
    }
    return stripped;
}

static void remember_watch(struct call *call, enum zk_error error)
{
    watch_set_add(&call->client->watches, call->kind, call->whole_path, error);
    if (call->scope)
        watch_set_add(&call->scope->watches, call->kind, call->whole_path, error);
}

static void session_answered(void *arg, const struct zk_result *reply)
{
    struct call *call = arg;
    struct zk_client *client = call->client;
    call->in_session = false;
    if (call->detached) {
        free_if_finished(call);
        return;
    }
    list_remove(&call->link);
    if (reply->error != ZK_CONNECTION_LOST)
        histogram_add(&client->latency, os_now_us(client->os) - call->sent_us);
    if (call->watch)
        remember_watch(call, reply->error);
    if (!list_empty(&client->waiting) || !list_empty(&client->stalled))
        task_defer(&client->send_task);

    struct zk_result result = *reply;
    if (call->may_exist && result.error == ZK_NODE_EXISTS)
        result.error = ZK_OK;
    bool repeat = call->repeatable && result.error == ZK_CONNECTION_LOST;
    if (call->scope && (repeat || (result.error && !list_empty(&client->stalled)))) {
        call->failure = call->repeatable ? ZK_OK : result.error;
        list_append(&client->stalled, &call->link);
        task_defer(&client->send_task);
        return;
    }
    result.ops = strip_chroot(call, result.ops);
    answer(call, result);
}

static void send_call(struct zk_client *client, struct call *call)
{
    list_remove(&call->link);
    list_append(&client->sent, &call->link);
    call->in_session = true;
    call->sent_us = os_now_us(client->os);
    if (call->path)
        zk_session_read(client->session, call->kind, call->whole_path, call->watch,
                        session_answered, call);
    else
        zk_session_multi(client->session, call->ops, call->op_count, session_answered, call);
}

static void send_waiting(void *arg)
{
    struct zk_client *client = arg;
    if (!list_empty(&client->stalled)) {
        if (!list_empty(&client->sent))
            return;
        list_splice(&client->stalled, &client->waiting);
        list_splice(&client->waiting, &client->stalled);
    }
    for (struct call *call; (call = LIST_FIRST_ITEM(&client->waiting, struct call, link));) {
        if (call->failure && list_empty(&client->sent))
            answer(LIST_POP(&client->waiting, struct call, link),
                   (struct zk_result){.error = call->failure});
        else if (!call->failure && client->connected)
            send_call(client, call);
        else
            return;
    }
}

static struct call *call_new(struct zk_scope *scope, zk_cb *done, void *arg)
{
    struct zk_client *client = scope->client;
    struct call *call = NEW(struct call);
    *call = (struct call){.client = client, .scope = scope, .done = done, .arg = arg};
    list_append(&scope->calls, &call->scope_link);
    list_append(scope->gatekeeper || client->admitted ? &client->waiting : &client->unadmitted,
                &call->link);
    task_defer(&client->send_task);
    return call;
}

void zk_read(struct zk_scope *scope, enum zk_read_kind kind, const char *path, bool watch,
             zk_cb *done, void *arg)
{
    struct call *call = call_new(scope, done, arg);
    call->path = zk_path_copy(&call->arena, "", path);
    call->whole_path = zk_path_copy(&call->arena, scope->client->options.chroot, path);
    call->kind = kind;
    call->watch = watch;
    call->repeatable = true;
}

/* What lies above the chroot may be shared with other clusters, and stays open. */
static enum zk_protection protection_for_new(const struct zk_client *client, const char *whole_path)
{
    size_t chroot_len = strlen(client->options.chroot);
    if (!client->options.access.protects || strlen(whole_path) < chroot_len)
        return ZK_OPEN;
    return zk_protection_of(whole_path + chroot_len);
}

void zk_multi(struct zk_scope *scope, const struct zk_op *ops, size_t count, zk_cb *done, void *arg)
{
    struct call *call = call_new(scope, done, arg);
    call->ops = zk_ops_copy(&call->arena, scope->client->options.chroot, ops, count);
    call->op_count = count;
    for (struct zk_op *op = call->ops; op < call->ops + count; op++) {
        if (op->kind == ZK_CREATE)
            op->protection = protection_for_new(scope->client, op->path);
    }
}

size_t zk_op_bytes(const struct zk_scope *scope, const struct zk_op *op)
{
    return strlen(scope->client->options.chroot) + zk_op_wire_bytes(op);
}

static void ensure_level(struct zk_scope *scope, struct slice whole_path, zk_cb *done, void *arg)
{
    struct call *call = call_new(scope, done, arg);
    call->ops = ARENA_NEW(&call->arena, struct zk_op, 1);
    *call->ops = (struct zk_op){ZK_CREATE, .path = arena_copy(&call->arena, whole_path).data};
    call->ops->protection = protection_for_new(scope->client, call->ops->path);
    call->op_count = 1;
    call->repeatable = call->may_exist = true;
}

/* Every level is created at once, in order. If one cannot be, neither can the last. */
void zk_ensure_path(struct zk_scope *scope, const char *path, zk_cb *done, void *arg)
{
    struct arena arena = {0};
    struct slice whole = slice_from(zk_path_copy(&arena, scope->client->options.chroot, path));
    for (size_t len = 1; len < whole.len; len++) {
        if (whole.data[len] == '/')
            ensure_level(scope, (struct slice){whole.data, len}, NULL, NULL);
    }
    ensure_level(scope, whole, done, arg);
    arena_free(&arena);
}

void zk_calls_init(struct zk_client *client)
{
    list_init(&client->stalled);
    list_init(&client->sent);
    list_init(&client->waiting);
    list_init(&client->unadmitted);
    task_init(&client->send_task, client->os, send_waiting, client);
}

void zk_calls_detach(struct zk_client *client, struct list *ended)
{
    list_init(ended);
    list_splice(ended, &client->stalled);
    list_splice(ended, &client->sent);
    list_splice(ended, &client->waiting);
    LIST_EACH (call, ended, struct call, link)
        call->detached = true;
}

void zk_calls_fail(struct list *ended)
{
    for (struct call *call; (call = LIST_POP(ended, struct call, link));)
        answer(call, (struct zk_result){.error = ZK_SESSION_ENDED});
}

void zk_calls_abandon(struct zk_scope *scope)
{
    for (struct call *call; (call = LIST_POP(&scope->calls, struct call, scope_link));)
        answer(call, (struct zk_result){.error = ZK_ABANDONED});
    /* What was held back behind them may be free to go. */
    task_defer(&scope->client->send_task);
}
