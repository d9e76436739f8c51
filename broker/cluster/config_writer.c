#include "cluster/config_writer.h"

#include "net/tls/keyring.h"
#include "zk/configs.h"
#include "zk/topic_nodes.h"

enum {
    MOST_ATTEMPTS = 100,
    LARGEST_NODE_BYTES = ZK_MULTI_MAX_BYTES,
};

enum write_op {
    OP_STORE,
    OP_NOTIFY,
    OP_CHECK_TOPIC,
};

static void fail_in_doubt(struct config_write *write)
{
    write->done(write->arg, KAFKA_REQUEST_TIMED_OUT,
                "The broker cannot finish with ZooKeeper now. The change may or may not have been "
                "made; try again.");
}

static void fail_on(struct config_write *write, enum zk_error error)
{
    if (error == ZK_ABANDONED) {
        fail_in_doubt(write);
        return;
    }
    struct problem problem;
    problem_set(&problem, "ZooKeeper refused the change of %s: %s.", write->path,
                zk_error_text(error));
    write->done(write->arg, KAFKA_UNKNOWN_SERVER_ERROR, problem.text);
}

static void succeed(void *arg)
{
    struct config_write *write = arg;
    write->done(write->arg, KAFKA_NONE, NULL);
}

/* Edits come to the same when applied twice, so a write in doubt is simply made again. */
static void stored(void *arg, const struct zk_result *result)
{
    struct config_write *write = arg;
    enum zk_error error = result->error;
    if (!error && live_config_scope(write->live))
        live_config_reread(write->live, &write->path, 1, succeed, write);
    else if (!error)
        succeed(write);
    else if (error == ZK_NO_NODE && result->failed_op == OP_CHECK_TOPIC)
        write->done(write->arg, KAFKA_UNKNOWN_TOPIC_OR_PARTITION, "The topic has been deleted.");
    else if (error == ZK_NO_AUTH || error == ZK_INVALID || error == ZK_ABANDONED)
        fail_on(write, error);
    else
        config_write_start(write);
}

static void ensure_parent(struct zk_scope *scope, const char *path)
{
    char *parent = slice_dup((struct slice){path, (size_t)(strrchr(path, '/') - path)});
    zk_ensure_path(scope, parent, NULL, NULL);
    free(parent);
}

static void store(struct config_write *write, struct zk_scope *scope,
                  const struct zk_result *current, const struct overrides *settings)
{
    struct arena arena = {0};
    struct zk_op ops[] = {
        [OP_STORE] = {current->error ? ZK_CREATE : ZK_SET, write->path,
                      zk_config_encode(&arena, settings), .version = current->stat.version},
        [OP_NOTIFY] = {ZK_CREATE, ZK_CONFIG_CHANGES "/" ZK_CONFIG_CHANGE_PREFIX,
                       zk_config_change_encode(&arena, write->path), .sequential = true},
        [OP_CHECK_TOPIC] = {ZK_CHECK, zk_topic_path(&arena, write->topic),
                            .version = ZK_ANY_VERSION},
    };
    /* As in Kafka, a user or client id loses its znode with its last setting. */
    if (current->error)
        ensure_parent(scope, write->path);
    else if (write->edit && settings->entries.count == 0 && current->stat.child_count == 0)
        ops[OP_STORE] = (struct zk_op){ZK_DELETE, write->path, .version = current->stat.version};
    if (ops[OP_STORE].data.len > LARGEST_NODE_BYTES)
        write->done(write->arg, KAFKA_INVALID_REQUEST, "The settings are too large for ZooKeeper.");
    else
        zk_multi(scope, ops, write->topic.data ? COUNT_OF(ops) : OP_CHECK_TOPIC, stored, write);
    arena_free(&arena);
}

static enum kafka_error edit_client(const struct config_write *write,
                                    const struct zk_result *current, struct overrides *settings,
                                    struct problem *problem)
{
    if (current->error || zk_config_decode(current->data, settings, problem))
        return write->edit(write->arg, settings, problem);
    /* The reader's own words may quote a credential. */
    problem_set(problem, "%s does not hold settings in Kafka's format. Correct it, or delete it.",
                write->path);
    return KAFKA_INVALID_CONFIG;
}

static enum kafka_error edit(const struct config_write *write, const struct zk_result *current,
                             struct overrides *settings, struct problem *problem)
{
    if (write->edit)
        return edit_client(write, current, settings, problem);
    struct problem why;
    if (!current->error && !write->edits.replace_all &&
        !zk_config_decode(current->data, settings, &why)) {
        problem_set(problem, "%s cannot be read: %s. Correct it, or replace it with AlterConfigs.",
                    write->path, why.text);
        return KAFKA_INVALID_CONFIG;
    }
    if (write->topic.data)
        return config_edit_topic(write->config, write->edits, settings, problem);
    return config_edit_layer(write->config, write->layer, write->edits, settings, problem);
}

static bool may_change_tls(const struct config_write *write)
{
    bool names_it = write->edits.replace_all;
    for (size_t i = 0; i < write->edits.count; i++) {
        struct slice name = write->edits.items[i].name;
        names_it = names_it || memmem(name.data, name.len, "ssl.", strlen("ssl."));
    }
    return names_it && !write->edit && !write->topic.data && write->layer == LAYER_BROKER;
}

static void tls_tried(void *arg, const struct problem *refusal)
{
    struct config_write *write = arg;
    write->tls_was_tried = true;
    if (refusal)
        write->done(write->arg, KAFKA_INVALID_REQUEST, refusal->text);
    else
        config_write_start(write);
}

static void try_tls(void *arg, const struct broker_config *preview)
{
    struct config_write *write = arg;
    keyring_try(write->keyring, preview, tls_tried, write);
}

static void current_read(void *arg, const struct zk_result *current)
{
    struct config_write *write = arg;
    struct zk_scope *scope = live_config_scope(write->live);
    if (!scope || current->error == ZK_SESSION_ENDED) {
        fail_in_doubt(write);
        return;
    }
    if (current->error && current->error != ZK_NO_NODE) {
        fail_on(write, current->error);
        return;
    }
    struct overrides settings = {0};
    struct problem problem;
    enum kafka_error error = edit(write, current, &settings, &problem);
    if (error)
        write->done(write->arg, error, problem.text);
    else if (!write->tls_was_tried && may_change_tls(write))
        config_dynamic_preview(write->config, write->layer, &settings, try_tls, write);
    else if (write->validate_only || (write->edit && current->error && !settings.entries.count))
        succeed(write);
    else
        store(write, scope, current, &settings);
    overrides_free(&settings);
}

void config_write_start(struct config_write *write)
{
    struct zk_scope *scope = live_config_scope(write->live);
    if (scope && write->attempts++ < MOST_ATTEMPTS)
        zk_read(scope, ZK_GET, write->path, false, current_read, write);
    else
        fail_in_doubt(write);
}
