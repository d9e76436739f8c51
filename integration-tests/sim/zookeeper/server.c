#include "integration-tests/sim/zookeeper/server.h"

#include "integration-tests/sim/world/network.h"
#include "integration-tests/sim/zookeeper/tunnel.h"
#include "os/socket.h"

struct session {
    struct zookeeper *zookeeper;
    struct zk_credentials credentials;
    int32_t timeout_ms;
    const struct host *host;
    struct connection *connection; /* NULL while it has none. */
    struct timer expiry;
    struct list link;
};

struct connection {
    struct zookeeper *zookeeper;
    struct zookeeper_view *view;
    const struct host *host;
    struct tunnel tunnel;
    struct session *session; /* NULL until the client has said hello. */
    struct map watches;
    struct list link;
};

static void hang_up(void *arg)
{
    struct connection *connection = arg;
    if (connection->session)
        connection->session->connection = NULL;
    tunnel_close(&connection->tunnel);
    map_free(&connection->watches);
    list_remove(&connection->link);
}

static void send_change(struct connection *connection, enum zk_change change, const char *path)
{
    struct message *message = message_new(connection->host->sim, MESSAGE_CHANGE);
    message->change = change;
    message->path = path;
    tunnel_send(&connection->tunnel, message);
}

static void node_changed(void *arg, enum zk_change change, const struct znode *node)
{
    struct zookeeper_view *view = arg;
    struct zookeeper *zookeeper = view->zookeeper;
    if (view == &zookeeper->leader && zookeeper->on_commit)
        zookeeper->on_commit(zookeeper->on_commit_arg, change, node);
    LIST_EACH (connection, &zookeeper->connections, struct connection, link)
        if (connection->view == view && watches_fire(&connection->watches, change, node->path))
            send_change(connection, change, node->path);
}

static void replicate(void *arg)
{
    struct zookeeper *zookeeper = arg;
    timer_stop(&zookeeper->replication);
    VEC_EACH (transaction, &zookeeper->unreplicated)
        znodes_apply(&zookeeper->follower.tree, transaction);
    zookeeper->unreplicated.count = 0;
}

static struct zk_result commit(struct zookeeper *zookeeper, const struct host *writer,
                               struct transaction transaction)
{
    struct sim *sim = zookeeper->host->sim;
    transaction.wall_ms = sim_wall_ms(sim);
    VEC_PUSH(&zookeeper->unreplicated, transaction);
    if (!timer_running(&zookeeper->replication))
        timer_start(&zookeeper->replication, sim_between(sim, 0, zookeeper->slowest_follower_ms));
    zookeeper->writer = writer;
    return znodes_apply(&zookeeper->leader.tree, &transaction);
}

static void end_session(struct session *session)
{
    struct zookeeper *zookeeper = session->zookeeper;
    timer_stop(&session->expiry);
    list_remove(&session->link);
    if (session->connection)
        hang_up(session->connection);
    commit(zookeeper, NULL,
           znodes_end_of_session(&zookeeper->leader.tree, session->credentials.session_id));
}

static void expire(void *arg)
{
    struct session *session = arg;
    sim_trace(session->host->sim, "zookeeper", "a session of %s expires", session->host->name);
    end_session(session);
}

static struct session *session_new(struct zookeeper *zookeeper)
{
    struct sim *sim = zookeeper->host->sim;
    struct session *session = ARENA_NEW(&sim->arena, struct session, 1);
    session->zookeeper = zookeeper;
    session->credentials.session_id = 0x1000 + ++zookeeper->sessions_ever;
    struct uuid password = os_random_uuid(&zookeeper->process->os);
    memcpy(session->credentials.password, password.bytes, sizeof password.bytes);
    timer_init(&session->expiry, &zookeeper->process->os, expire, session);
    list_append(&zookeeper->sessions, &session->link);
    return session;
}

static struct session *find_session(struct zookeeper *zookeeper, const struct zk_credentials *given)
{
    LIST_EACH (session, &zookeeper->sessions, struct session, link)
        if (session->credentials.session_id == given->session_id &&
            memcmp(session->credentials.password, given->password, sizeof given->password) == 0)
            return session;
    return NULL;
}

/* Fires for what has changed since the client last heard, as far as the tree still shows it. */
static void restore_watch(struct connection *connection, struct path_watch watch, int64_t seen_zxid)
{
    const struct znode *node = znodes_find(&connection->view->tree, watch.path);
    enum zk_change missed[2];
    size_t count = 0;
    if (!node && watch.kinds & (WATCH_DATA | WATCH_CHILDREN))
        missed[count++] = ZK_DELETED;
    if (node && watch.kinds & WATCH_CREATION)
        missed[count++] = ZK_CREATED;
    else if (node && node->stat.mzxid > seen_zxid)
        missed[count++] = ZK_DATA_CHANGED;
    if (node && node->children_zxid > seen_zxid)
        missed[count++] = ZK_CHILDREN_CHANGED;

    watches_add(&connection->watches, connection->host->sim, watch);
    for (size_t i = 0; i < count; i++)
        if (watches_fire(&connection->watches, missed[i], watch.path))
            send_change(connection, missed[i], watch.path);
}

static void greet(struct connection *connection, struct message *hello)
{
    struct zookeeper *zookeeper = connection->zookeeper;
    bool is_new = !hello->connect.credentials.session_id;
    /* Making a session is a write, which its server applies before it answers. */
    if (is_new || hello->zxid > connection->view->tree.zxid)
        replicate(zookeeper);
    if (hello->zxid > connection->view->tree.zxid) {
        hang_up(connection);
        return;
    }
    struct session *session =
        is_new ? session_new(zookeeper) : find_session(zookeeper, &hello->connect.credentials);
    if (!session) {
        hello->result.error = ZK_SESSION_ENDED;
        tunnel_send(&connection->tunnel, hello);
        hang_up(connection);
        return;
    }
    if (session->connection)
        hang_up(session->connection);
    session->connection = connection;
    session->host = connection->host;
    session->timeout_ms = hello->connect.timeout_ms;
    timer_start(&session->expiry, session->timeout_ms);
    connection->session = session;

    hello->connect.credentials = session->credentials;
    tunnel_send(&connection->tunnel, hello);
    for (size_t i = 0; i < hello->connect.watch_count; i++)
        restore_watch(connection, hello->connect.watches[i], hello->zxid);
}

static void list_children(struct sim *sim, const struct znode *node, struct zk_result *result)
{
    size_t count = (size_t)node->stat.child_count;
    const char **names = ARENA_NEW(&sim->arena, const char *, count);
    size_t at = (uint32_t)sim_random(sim);
    LIST_EACH (child, &node->children, struct znode, sibling)
        names[at++ % count] = child->name;
    result->children = names;
    result->child_count = count;
}

static void serve_read(struct connection *connection, struct message *read)
{
    struct zk_result *result = &read->result;
    if (read->read.kind == ZK_SYNC) {
        replicate(connection->zookeeper);
        return;
    }
    const struct znode *node = znodes_find(&connection->view->tree, read->path);
    if (!node)
        result->error = ZK_NO_NODE;
    else if (read->read.kind == ZK_CHILDREN)
        list_children(connection->host->sim, node, result);
    else
        result->stat = node->stat;
    if (node && read->read.kind == ZK_GET)
        result->data = node->data;
    watches_add_for(&connection->watches, connection->host->sim, read);
}

static struct zk_result commit_if_allowed(struct connection *connection, struct transaction write)
{
    const char *forbidden = connection->zookeeper->forbidden;
    for (size_t i = 0; forbidden && i < write.op_count; i++) {
        if (write.ops[i].kind != ZK_CHECK &&
            slice_starts_with(slice_from(write.ops[i].path), slice_from(forbidden)))
            return (struct zk_result){.error = ZK_NO_AUTH, .failed_op = i};
    }
    return commit(connection->zookeeper, connection->host, write);
}

/* Returns whether to answer. */
static bool serve_multi(struct connection *connection, struct message *multi)
{
    struct zookeeper *zookeeper = connection->zookeeper;
    struct transaction write = {.session_id = connection->session->credentials.session_id,
                                .ops = multi->multi.ops,
                                .op_count = multi->multi.count};
    enum write_fate fate = WRITE_ANSWERED;
    if (zookeeper->fate)
        fate = zookeeper->fate(zookeeper->fate_arg, connection->host, &write);
    if (fate != WRITE_LOST)
        multi->result = commit_if_allowed(connection, write);
    if (fate != WRITE_ANSWERED) {
        sim_trace(zookeeper->host->sim, "FAULT", "a write by %s to ZooKeeper %s",
                  connection->host->name, fate == WRITE_LOST ? "is lost" : "goes unanswered");
        return false;
    }
    if (connection->view == &zookeeper->follower)
        replicate(zookeeper);
    return true;
}

static void serve(void *arg, struct message *message)
{
    struct connection *connection = arg;
    if (message->kind == MESSAGE_CONNECT) {
        greet(connection, message);
        return;
    }
    if (message->kind == MESSAGE_CLOSE) {
        end_session(connection->session);
        return;
    }
    timer_start(&connection->session->expiry, connection->session->timeout_ms);
    if (message->kind == MESSAGE_READ)
        serve_read(connection, message);
    if (message->kind == MESSAGE_MULTI && !serve_multi(connection, message)) {
        hang_up(connection);
        return;
    }
    message->zxid = connection->view->tree.zxid;
    tunnel_send(&connection->tunnel, message);
}

static void accept_connections(void *arg, UNUSED unsigned ready)
{
    struct zookeeper *zookeeper = arg;
    struct sim *sim = zookeeper->host->sim;
    for (struct socket *socket; socket_accept(zookeeper->listener, &socket) == 0;) {
        struct connection *connection = ARENA_NEW(&sim->arena, struct connection, 1);
        connection->zookeeper = zookeeper;
        connection->view = sim_chance(sim, 50) ? &zookeeper->leader : &zookeeper->follower;
        connection->host = socket_host(socket_other_end(socket));
        connection->tunnel =
            (struct tunnel){.on_message = serve, .on_lost = hang_up, .arg = connection};
        tunnel_open(&connection->tunnel, socket);
        list_append(&zookeeper->connections, &connection->link);
    }
}

void zookeeper_start(struct zookeeper *zookeeper)
{
    INVARIANT(!zookeeper->process);
    zookeeper->process = process_start(zookeeper->host);
    struct os *os = &zookeeper->process->os;
    INVARIANT(socket_listen(os, "", ZOOKEEPER_PORT, NULL, &zookeeper->listener) == 0);
    socket_on_ready(zookeeper->listener, accept_connections, zookeeper);
    socket_want(zookeeper->listener, SOCKET_READABLE);
    LIST_EACH (session, &zookeeper->sessions, struct session, link) {
        timer_init(&session->expiry, os, expire, session);
        timer_start(&session->expiry, session->timeout_ms);
    }
}

void zookeeper_stop(struct zookeeper *zookeeper)
{
    LIST_EACH (connection, &zookeeper->connections, struct connection, link)
        hang_up(connection);
    replicate(zookeeper);
    process_kill(zookeeper->process);
    zookeeper->process = NULL;
}

static void reset_view(struct zookeeper *zookeeper, struct zookeeper_view *view)
{
    view->zookeeper = zookeeper;
    znodes_destroy(&view->tree);
    znodes_init(&view->tree, &zookeeper->host->sim->arena, node_changed, view);
}

void zookeeper_wipe(struct zookeeper *zookeeper)
{
    INVARIANT(!zookeeper->process);
    reset_view(zookeeper, &zookeeper->leader);
    reset_view(zookeeper, &zookeeper->follower);
    list_init(&zookeeper->sessions);
}

struct zookeeper *zookeeper_new(struct sim *sim)
{
    struct zookeeper *zookeeper = ARENA_NEW(&sim->arena, struct zookeeper, 1);
    zookeeper->host = sim_add_host(sim, "zookeeper");
    zookeeper->slowest_follower_ms = 2;
    timer_init(&zookeeper->replication, &sim->os, replicate, zookeeper);
    list_init(&zookeeper->connections);
    zookeeper_wipe(zookeeper);
    zookeeper_start(zookeeper);
    return zookeeper;
}

void zookeeper_free(struct zookeeper *zookeeper)
{
    if (zookeeper->process)
        zookeeper_stop(zookeeper);
    znodes_destroy(&zookeeper->leader.tree);
    znodes_destroy(&zookeeper->follower.tree);
    VEC_FREE(&zookeeper->unreplicated);
}

void zookeeper_expire(struct zookeeper *zookeeper, const struct host *host)
{
    LIST_EACH (session, &zookeeper->sessions, struct session, link)
        if (session->host == host)
            expire(session);
}

const struct znode *zookeeper_find(const struct zookeeper *zookeeper, const char *path)
{
    return znodes_find(&zookeeper->leader.tree, path);
}

static void commit_by_hand(struct zookeeper *zookeeper, struct zk_op op)
{
    struct sim *sim = zookeeper->host->sim;
    op.version = ZK_ANY_VERSION;
    struct transaction write = {.ops = zk_ops_copy(&sim->arena, "", &op, 1), .op_count = 1};
    enum zk_error error = commit(zookeeper, NULL, write).error;
    if (error)
        sim_fail(sim, "cannot change %s: %s", op.path, zk_error_text(error));
}

void zookeeper_put(struct zookeeper *zookeeper, const char *path, const char *data)
{
    enum zk_op_kind kind = zookeeper_find(zookeeper, path) ? ZK_SET : ZK_CREATE;
    commit_by_hand(zookeeper, (struct zk_op){kind, path, .data = slice_from(data)});
}

void zookeeper_remove(struct zookeeper *zookeeper, const char *path)
{
    commit_by_hand(zookeeper, (struct zk_op){ZK_DELETE, .path = path});
}
