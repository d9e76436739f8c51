/* odradek zk secure and unsecure: the access lists of the znodes that exist already. */
#include "tools/cli/output.h"
#include "tools/cluster/keeper.h"
#include "tools/commands.h"
#include "zk/access.h"
#include "zk/paths.h"

static void open_cluster(struct cli *cli)
{
    struct problem problem;
    if (!keeper_find(cli, &problem) || !keeper_has_cluster(cli, &problem))
        fail("%s", problem.text);
}

/* ZooKeeper takes any password, so a mistyped one would lock the brokers out. Their registrations
 * show whether they have a login, and whether it is ours. */
static void check_brokers(struct cli *cli)
{
    struct znode ids = {.path = ZK_BROKER_IDS};
    keeper_read(cli, &ids, 1);
    for (size_t i = 0; i < ids.child_count; i++) {
        const char *id = ids.children[i];
        struct znode node = {.path = arena_printf(&cli->arena, ZK_BROKER_IDS "/%s", id).data};
        keeper_read_protection(cli, &node);
        if (!node.error && node.protection == ZK_OPEN)
            fail("broker %s could be locked out. Restart it with zookeeper.set.acl=true first.",
                 id);
        /* No znode has this version, so it changes nothing, and fails for the version only if we
         * may write. */
        struct zk_op probe = {ZK_SET, node.path, .version = INT32_MAX};
        if (keeper_write(cli, &probe, 1) == ZK_NO_AUTH)
            fail("broker %s has another login. Correct " ZOOKEEPER_LOGIN_VARIABLE ".", id);
    }
}

static struct znode *children_of(struct cli *cli, const struct znode *level, size_t *count)
{
    size_t most = 0;
    for (size_t i = 0; i < *count; i++)
        most += level[i].child_count;
    struct znode *children = ARENA_NEW(&cli->arena, struct znode, most), *next = children;
    for (const struct znode *parent = level; parent < level + *count; parent++) {
        bool is_root = !parent->path[1];
        for (size_t i = 0; i < parent->child_count; i++) {
            if (!is_root || zk_is_clusters_tree(parent->children[i]))
                next++->path = arena_printf(&cli->arena, "%s/%s", is_root ? "" : parent->path,
                                            parent->children[i])
                                   .data;
        }
    }
    *count = (size_t)(next - children);
    return children;
}

/* A level is listed only once it is closed, so that no stranger can add to it unseen. */
static size_t protect_tree(struct cli *cli, bool closes)
{
    size_t total = 0;
    struct znode *level = &(struct znode){.path = "/"};
    for (size_t count = 1; count > 0; level = children_of(cli, level, &count)) {
        struct zk_op *ops = ARENA_NEW(&cli->arena, struct zk_op, count);
        for (size_t i = 0; i < count; i++)
            ops[i] =
                (struct zk_op){ZK_PROTECT, level[i].path,
                               .protection = closes ? zk_protection_of(level[i].path) : ZK_OPEN};
        const enum zk_error *errors = keeper_write_each(cli, ops, count);
        keeper_read(cli, level, count);
        for (size_t i = 0; i < count; i++) {
            enum zk_error error = errors[i] ? errors[i] : level[i].error;
            if (error && error != ZK_NO_NODE)
                keeper_fail("change the access to", level[i].path, error);
            total += !error;
        }
    }
    return total;
}

static int report(const struct cli *cli, const char *verb, size_t count)
{
    if (cli->json)
        print_json(json_pack("{s:I}", "znodes", (json_int_t)count));
    else
        say(TONE_PLAIN, "%s %zu znodes.", verb, count);
    return EXIT_FINE;
}

static int run_secure(struct cli *cli)
{
    open_cluster(cli);
    if (!cli->zookeeper_logins)
        fail("put the brokers' login in " ZOOKEEPER_LOGIN_VARIABLE ", as USER:PASSWORD.");
    check_brokers(cli);
    cli_confirm(cli, "Only this login will be able to change the cluster at %s%s.",
                cli->keeper->address,
                strchr(cli->keeper->address, '/') ? "" : ", or to add to ZooKeeper's root");
    return report(cli, "Protected", protect_tree(cli, true));
}

static int run_unsecure(struct cli *cli)
{
    open_cluster(cli);
    cli_confirm(cli, "Whoever reaches %s will be able to read and change all of the cluster.",
                cli->keeper->address);
    return report(cli, "Opened", protect_tree(cli, false));
}

const struct command zk_secure_command = {
    .name = "zk secure",
    .summary = "Close the cluster's znodes to strangers",
    .details = "They will belong to the login in " ZOOKEEPER_LOGIN_VARIABLE ". Every running\n"
               "broker must have that login and zookeeper.set.acl=true. It may be run again.",
    .example = "zk secure -z zk1:2181/kafka",
    OPTIONS(YES_OPTION),
    .run = run_secure,
};

const struct command zk_unsecure_command = {
    .name = "zk unsecure",
    .summary = "Open the cluster's znodes to all, as Kafka's brokers need them",
    .details = "Restart the brokers with zookeeper.set.acl=false first, or they close new znodes.",
    .example = "zk unsecure -z zk1:2181/kafka",
    OPTIONS(YES_OPTION),
    .run = run_unsecure,
};
