#include "auth/acl_writer.h"

#include "zk/acl_nodes.h"

enum {
    MOST_ATTEMPTS = 100,
    /* With the notification and the paths, it must fit in one request. */
    LARGEST_NODE_BYTES = ZK_REQUEST_MAX_BYTES - 128 * 1024,
};

struct acl_writer {
    struct zk_client *zk;
    struct zk_scope *scope;
    struct acl_store *store;
    struct list waiting;
    bool is_closing;

    /* Of the edit under way. */
    struct acl_edit *edit;
    struct arena arena;
    const char *path;
    int attempts;
    bool in_doubt; /* Whether an earlier attempt may have been applied. */
    struct acl_entries kept;
    struct acl_entries removed;
};

static const char unreachable[] = "The broker cannot finish with ZooKeeper now. The change may or "
                                  "may not have been made; try again.";

static void node_read(void *arg, const struct zk_result *current);

static void attempt(struct acl_writer *writer)
{
    writer->attempts++;
    zk_read(writer->scope, ZK_GET, writer->path, false, node_read, writer);
}

static void start_next(struct acl_writer *writer)
{
    struct acl_edit *edit;
    while (!writer->edit && (edit = LIST_POP(&writer->waiting, struct acl_edit, link))) {
        if (writer->is_closing || !zk_is_connected(writer->zk)) {
            edit->done(edit, (struct acl_entries){0}, KAFKA_REQUEST_TIMED_OUT, unreachable);
            continue;
        }
        writer->edit = edit;
        writer->path = zk_acl_path(&writer->arena, &edit->pattern);
        writer->attempts = 0;
        writer->in_doubt = false;
        writer->removed = (struct acl_entries){0};
        /* Or it could decide, on a lagging server's word, that there is nothing to do. */
        zk_read(writer->scope, ZK_SYNC, "/", false, NULL, NULL);
        attempt(writer);
    }
}

static void finish(struct acl_writer *writer, enum kafka_error error, const char *message)
{
    if (!error)
        acl_store_learn(writer->store, &writer->edit->pattern, writer->kept);
    writer->edit->done(writer->edit, writer->removed, error, message);
    writer->edit = NULL;
    arena_free(&writer->arena);
    start_next(writer);
}

static void fail_on(struct acl_writer *writer, const struct zk_result *result)
{
    struct problem problem;
    problem_set(&problem, "ZooKeeper refused the change of %s: %s.", writer->path,
                zk_error_text(result->error));
    if (result->error == ZK_INVALID)
        finish(writer, KAFKA_INVALID_REQUEST, problem.text);
    else if (result->error == ZK_NO_AUTH || result->error == ZK_NOT_EMPTY)
        finish(writer, KAFKA_UNKNOWN_SERVER_ERROR, problem.text);
    else
        finish(writer, KAFKA_REQUEST_TIMED_OUT, unreachable);
}

/* An edit comes to the same when applied twice, so one in doubt is simply made again. */
static void stored(void *arg, const struct zk_result *result)
{
    struct acl_writer *writer = arg;
    enum zk_error error = result->error;
    writer->in_doubt |= error == ZK_CONNECTION_LOST;
    if (!error)
        finish(writer, KAFKA_NONE, NULL);
    else if (writer->attempts < MOST_ATTEMPTS &&
             (error == ZK_CONNECTION_LOST || error == ZK_BAD_VERSION || error == ZK_NO_NODE ||
              error == ZK_NODE_EXISTS))
        attempt(writer);
    else
        fail_on(writer, result);
}

/* Returns whether that changes anything. */
static bool apply_edit(struct acl_writer *writer, struct acl_entries current)
{
    struct acl_edit *edit = writer->edit;
    struct acl_entries kept = {
        ARENA_NEW(&writer->arena, struct acl_entry, current.count + edit->to_add.count), 0};
    struct acl_entries removed = {ARENA_NEW(&writer->arena, struct acl_entry, current.count), 0};
    for (size_t i = 0; i < current.count; i++) {
        bool goes = edit->removes && edit->removes(edit, &current.items[i]);
        struct acl_entries *into = goes ? &removed : &kept;
        into->items[into->count++] = current.items[i];
    }
    for (size_t i = 0; i < edit->to_add.count; i++)
        kept.items[kept.count++] = edit->to_add.items[i];
    acl_entries_sort(&kept);
    writer->kept = kept;
    if (removed.count || !writer->in_doubt)
        writer->removed = removed;
    return removed.count || kept.count != current.count;
}

static void store(struct acl_writer *writer, const struct zk_result *current)
{
    const struct acl_pattern *pattern = &writer->edit->pattern;
    struct arena arena = {0};
    const char *changes = zk_acl_changes_parent(pattern->type);
    struct zk_op ops[] = {
        {ZK_DELETE, writer->path, .version = current->stat.version},
        {ZK_CREATE, arena_printf(&arena, "%s/" ZK_ACL_CHANGE_PREFIX, changes).data,
         zk_acl_change_encode(&arena, pattern), .sequential = true},
    };
    if (writer->kept.count) {
        ops[0].kind = current->error ? ZK_CREATE : ZK_SET;
        ops[0].data = zk_acls_encode(&arena, writer->kept);
    }
    if (current->error && writer->attempts > 1)
        zk_ensure_path(writer->scope, zk_acl_parent(&arena, pattern->type, pattern->resource), NULL,
                       NULL);
    if (ops[0].data.len > LARGEST_NODE_BYTES && !writer->removed.count)
        finish(writer, KAFKA_INVALID_REQUEST,
               "The resource has more ACLs than fit in a znode. Put some on a prefix of its name.");
    else
        zk_multi(writer->scope, ops, COUNT_OF(ops), stored, writer);
    arena_free(&arena);
}

static void node_read(void *arg, const struct zk_result *current)
{
    struct acl_writer *writer = arg;
    struct acl_entries entries = {0};
    struct problem why, problem;
    if (current->error && current->error != ZK_NO_NODE) {
        fail_on(writer, current);
    } else if (!current->error && !zk_acls_decode(&writer->arena, current->data, &entries, &why)) {
        problem_set(&problem, "%s cannot be read: %s. Correct or delete that znode.", writer->path,
                    why.text);
        finish(writer, KAFKA_UNKNOWN_SERVER_ERROR, problem.text);
    } else if (apply_edit(writer, entries)) {
        store(writer, current);
    } else {
        finish(writer, KAFKA_NONE, NULL);
    }
}

struct acl_writer *acl_writer_new(struct zk_client *zk, struct acl_store *store)
{
    struct acl_writer *writer = NEW(struct acl_writer);
    writer->zk = zk;
    writer->scope = zk_scope_open(zk, (struct zk_observer){0});
    writer->store = store;
    list_init(&writer->waiting);
    return writer;
}

void acl_write(struct acl_writer *writer, struct acl_edit *edit)
{
    list_append(&writer->waiting, &edit->link);
    start_next(writer);
}

void acl_writer_free(struct acl_writer *writer)
{
    if (!writer)
        return;
    writer->is_closing = true;
    zk_scope_close(writer->scope);
    free(writer);
}
