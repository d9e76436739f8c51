#include "tools/cluster/keeper.h"

#include <errno.h>

#include "config/ensemble.h"
#include "config/zookeeper_login.h"
#include "os/socket.h"
#include "tools/cli/output.h"
#include "tools/cluster/addresses.h"
#include "tools/cluster/brokers.h"
#include "tools/cluster/credentials.h"
#include "zk/cluster_nodes.h"
#include "zk/owner.h"
#include "zk/paths.h"

enum {
    PATIENCE_MS = 4000,
    SESSION_TIMEOUT_MS = 30000,
    MOST_CHROOTS_TRIED = 200,
};

struct knock {
    struct knocking *knocking;
    struct socket *socket;
};

struct knocking {
    size_t pending;
    int err;
    bool over;
};

static void knock_answered(void *arg, unsigned ready)
{
    struct knock *knock = arg;
    struct knocking *knocking = knock->knocking;
    int err = ready & SOCKET_BROKEN ? socket_error(knock->socket) : 0;
    socket_close(knock->socket);
    knock->socket = NULL;
    if (knocking->err)
        knocking->err = err;
    knocking->over = !knocking->err || --knocking->pending == 0;
}

/* The client would retry for ever, and not say why. Returns 0 if any server accepts. */
static int knock_at(struct cli *cli, struct servers_list servers)
{
    struct knocking knocking = {.pending = servers.count, .err = -ETIMEDOUT};
    struct knock *knocks = ARENA_NEW(&cli->arena, struct knock, servers.count);
    for (size_t i = 0; i < servers.count; i++) {
        const struct server *server = &servers.items[i];
        knocks[i] = (struct knock){&knocking, socket_connect(cli->os, server->host, server->port)};
        socket_on_ready(knocks[i].socket, knock_answered, &knocks[i]);
        socket_want(knocks[i].socket, SOCKET_WRITABLE);
    }
    cli_await(cli, &knocking.over, PATIENCE_MS);
    for (size_t i = 0; i < servers.count; i++) {
        if (knocks[i].socket)
            socket_close(knocks[i].socket);
    }
    return knocking.err;
}

static void on_event(void *arg, enum zk_event event)
{
    struct keeper *keeper = arg;
    keeper->connected = event == ZK_NEW_SESSION || event == ZK_RECONNECTED;
}

static void find_logins(struct cli *cli)
{
    const char *in_file = credentials_setting(cli, ZOOKEEPER_LOGIN_KEY);
    struct slice text = slice_from(in_file ? in_file : getenv(ZOOKEEPER_LOGIN_VARIABLE));
    if (!cli->command->names_own_cluster &&
        !zookeeper_logins_parse(text, &cli->arena, &cli->zookeeper_logins))
        fail("%s must be " ZOOKEEPER_LOGIN_FORM ".",
             in_file ? ZOOKEEPER_LOGIN_KEY : ZOOKEEPER_LOGIN_VARIABLE);
}

bool keeper_try(struct cli *cli, const char *address, struct problem *problem)
{
    if (cli->keeper)
        return true;
    find_logins(cli);
    struct zk_client_options options = {
        .timeout_ms = SESSION_TIMEOUT_MS,
        .access = {cli->zookeeper_logins, .protects = cli->zookeeper_logins != NULL}};
    if (!ensemble_parse(address, &cli->arena, &options.servers, &options.chroot))
        fail("'%s' is not a ZooKeeper address, such as zk1:2181,zk2:2181/kafka.", address);
    int err = knock_at(cli, servers_parse(cli, options.servers, ZOOKEEPER_PORT));
    if (err)
        return problem_set(problem,
                           "cannot reach ZooKeeper at %s: %s. Start it, or name another with -z "
                           "HOST:PORT.",
                           options.servers, connect_error_text(err));

    struct keeper *keeper = cli->keeper = NEW(struct keeper);
    keeper->address = address;
    keeper->client = zk_client_new(cli->os, &options);
    keeper->scope =
        zk_scope_open(keeper->client, (struct zk_observer){.on_event = on_event, .arg = keeper});
    if (cli_await(cli, &keeper->connected, PATIENCE_MS))
        return true;
    keeper_close(cli);
    return problem_set(problem,
                       "%s gives no ZooKeeper session. Check that it is ZooKeeper's client port (a "
                       "broker goes with -b), and that most of the ensemble is up.",
                       options.servers);
}

bool keeper_find(struct cli *cli, struct problem *problem)
{
    const char *address = named_zookeeper(cli);
    if (!address && named_bootstrap(cli)) {
        if (!brokers_try(cli, problem))
            return false;
        address = brokers_setting(cli, "zookeeper.connect");
        if (!address)
            return problem_set(problem, "the broker does not say which ZooKeeper it uses. Name it "
                                        "with -z HOST:PORT.");
    }
    return keeper_try(cli, address ? address : DEFAULT_ZOOKEEPER, problem);
}

struct progress {
    struct arena *arena;
    size_t pending;
    bool progressed;
};

struct node_read {
    struct progress *progress;
    struct znode *node;
};

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

const char **children_in_order(const struct zk_result *result, struct arena *arena)
{
    const char **names = ARENA_NEW(arena, const char *, result->child_count);
    for (size_t i = 0; i < result->child_count; i++)
        names[i] = arena_copy(arena, slice_from(result->children[i])).data;
    qsort(names, result->child_count, sizeof *names, compare_names);
    return names;
}

static void node_read(void *arg, const struct zk_result *result)
{
    struct node_read *read = arg;
    read->progress->pending--;
    read->progress->progressed = true;
    if (result->error)
        read->node->error = result->error;
    read->node->child_count = result->child_count;
    read->node->children = children_in_order(result, read->progress->arena);
}

static void data_read(void *arg, const struct zk_result *result)
{
    struct node_read *read = arg;
    read->node->stat = result->stat;
    read->node->data = arena_copy(read->progress->arena, result->data);
    node_read(arg, result);
}

static void await_all(struct cli *cli, struct progress *progress)
{
    for (; progress->pending > 0; progress->progressed = false) {
        if (!cli_await(cli, &progress->progressed, PATIENCE_MS))
            fail("ZooKeeper at %s has stopped answering. Try again.", cli->keeper->address);
    }
}

void keeper_read(struct cli *cli, struct znode *nodes, size_t count)
{
    struct progress progress = {.arena = &cli->arena, .pending = 2 * count};
    struct node_read *reads = ARENA_NEW(&cli->arena, struct node_read, count);
    for (size_t i = 0; i < count; i++) {
        reads[i] = (struct node_read){&progress, &nodes[i]};
        zk_read(cli->keeper->scope, ZK_GET, nodes[i].path, false, data_read, &reads[i]);
        zk_read(cli->keeper->scope, ZK_CHILDREN, nodes[i].path, false, node_read, &reads[i]);
    }
    await_all(cli, &progress);
}

struct znode *keeper_read_children(struct cli *cli, const struct znode *parent)
{
    struct znode *nodes = ARENA_NEW(&cli->arena, struct znode, parent->child_count);
    for (size_t i = 0; i < parent->child_count; i++)
        nodes[i].path = arena_printf(&cli->arena, "%s/%s", parent->path, parent->children[i]).data;
    keeper_read(cli, nodes, parent->child_count);
    return nodes;
}

struct writing {
    struct progress *all;
    enum zk_error *error;
};

static void written(void *arg, const struct zk_result *result)
{
    struct writing *writing = arg;
    *writing->error = result->error;
    writing->all->pending--;
    writing->all->progressed = true;
}

enum zk_error keeper_write(struct cli *cli, const struct zk_op *ops, size_t count)
{
    enum zk_error error;
    struct progress all = {.pending = 1};
    zk_multi(cli->keeper->scope, ops, count, written, &(struct writing){&all, &error});
    await_all(cli, &all);
    return error;
}

enum zk_error *keeper_write_each(struct cli *cli, const struct zk_op *ops, size_t count)
{
    enum zk_error *errors = ARENA_NEW(&cli->arena, enum zk_error, count);
    struct writing *writings = ARENA_NEW(&cli->arena, struct writing, count);
    struct progress all = {.pending = count};
    for (size_t i = 0; i < count; i++) {
        writings[i] = (struct writing){&all, &errors[i]};
        zk_multi(cli->keeper->scope, &ops[i], 1, written, &writings[i]);
    }
    await_all(cli, &all);
    return errors;
}

static void protection_read(void *arg, const struct zk_result *result)
{
    struct node_read *read = arg;
    read->node->protection = result->protection;
    node_read(arg, result);
}

void keeper_read_protection(struct cli *cli, struct znode *node)
{
    struct progress progress = {.arena = &cli->arena, .pending = 1};
    zk_read(cli->keeper->scope, ZK_PROTECTION, node->path, false, protection_read,
            &(struct node_read){&progress, node});
    await_all(cli, &progress);
}

void keeper_fail(const char *verb, const char *path, enum zk_error error)
{
    fail("cannot %s %s: %s.%s", verb, path, zk_error_text(error),
         error == ZK_NO_AUTH ? " Put the brokers' login in " ZOOKEEPER_LOGIN_VARIABLE "." : "");
}

/* The first child of the root that holds a cluster, or NULL. */
static const char *find_chroot(struct cli *cli)
{
    struct znode root = {.path = "/"};
    keeper_read(cli, &root, 1);
    size_t count = min_size(root.child_count, MOST_CHROOTS_TRIED);
    struct znode *nodes = ARENA_NEW(&cli->arena, struct znode, count);
    for (size_t i = 0; i < count; i++)
        nodes[i].path = arena_printf(&cli->arena, "/%s" ZK_BROKER_IDS, root.children[i]).data;
    keeper_read(cli, nodes, count);
    for (size_t i = 0; i < count; i++) {
        if (!nodes[i].error)
            return root.children[i];
    }
    return NULL;
}

static bool holds_cluster(struct cli *cli)
{
    struct znode ids = {.path = ZK_BROKER_IDS};
    keeper_read(cli, &ids, 1);
    return ids.error != ZK_NO_NODE;
}

bool keeper_has_cluster(struct cli *cli, struct problem *problem)
{
    if (holds_cluster(cli)) {
        struct znode id = {.path = ZK_CLUSTER_ID};
        keeper_read(cli, &id, 1);
        cli->cluster_id = zk_cluster_id_decode(&cli->arena, id.data, problem);
        return true;
    }
    const char *address = cli->keeper->address;
    const char *servers =
        arena_copy(&cli->arena, (struct slice){address, strcspn(address, "/")}).data;
    keeper_close(cli);
    if (!keeper_try(cli, servers, problem))
        return false;
    const char *chroot = holds_cluster(cli) ? "" : find_chroot(cli);
    keeper_close(cli);
    if (chroot)
        return problem_set(problem, "there is no cluster at %s. Did you mean -z %s%s%s?", address,
                           servers, *chroot ? "/" : "", chroot);
    return problem_set(problem,
                       "there is no cluster at %s. Start a broker, or give the chroot of its "
                       "zookeeper.connect.",
                       address);
}

static void closed(void *arg)
{
    *(bool *)arg = true;
}

void keeper_close(struct cli *cli)
{
    if (!cli->keeper)
        return;
    bool done = false;
    zk_scope_close(cli->keeper->scope);
    zk_client_close(cli->keeper->client, closed, &done);
    cli_await(cli, &done, INT64_MAX);
    free(cli->keeper);
    cli->keeper = NULL;
}
