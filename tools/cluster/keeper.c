#include "tools/cluster/keeper.h"

#include <errno.h>

#include "os/socket.h"
#include "tools/cli/output.h"
#include "tools/cluster/addresses.h"
#include "tools/cluster/brokers.h"
#include "zk/cluster_nodes.h"
#include "zk/owner.h"
#include "zk/paths.h"

enum {
    ZOOKEEPER_PORT = 2181,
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

bool keeper_try(struct cli *cli, const char *address, struct problem *problem)
{
    if (cli->keeper)
        return true;
    struct zk_client_options options = {.timeout_ms = SESSION_TIMEOUT_MS};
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

struct reading {
    struct arena *arena;
    size_t pending;
    bool progressed;
};

struct node_read {
    struct reading *reading;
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
    read->reading->pending--;
    read->reading->progressed = true;
    if (result->error)
        read->node->error = result->error;
    read->node->child_count = result->child_count;
    read->node->children = children_in_order(result, read->reading->arena);
}

static void data_read(void *arg, const struct zk_result *result)
{
    struct node_read *read = arg;
    read->node->stat = result->stat;
    read->node->data = arena_copy(read->reading->arena, result->data);
    node_read(arg, result);
}

void keeper_read(struct cli *cli, struct znode *nodes, size_t count)
{
    struct reading reading = {.arena = &cli->arena, .pending = 2 * count};
    struct node_read *reads = ARENA_NEW(&cli->arena, struct node_read, count);
    for (size_t i = 0; i < count; i++) {
        reads[i] = (struct node_read){&reading, &nodes[i]};
        zk_read(cli->keeper->scope, ZK_GET, nodes[i].path, false, data_read, &reads[i]);
        zk_read(cli->keeper->scope, ZK_CHILDREN, nodes[i].path, false, node_read, &reads[i]);
    }
    for (; reading.pending > 0; reading.progressed = false) {
        if (!cli_await(cli, &reading.progressed, PATIENCE_MS))
            fail("ZooKeeper at %s has stopped answering. Try again.", cli->keeper->address);
    }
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
