/* A command's connection to ZooKeeper, with calls that wait for their answer. */
#pragma once
#include "tools/cli/command.h"
#include "zk/client.h"

#define ZOOKEEPER_LOGIN_VARIABLE "ODRADEK_ZOOKEEPER_LOGIN"

struct keeper {
    struct zk_client *client;
    struct zk_scope *scope;
    const char *address; /* With its chroot, for messages. */
    bool connected;
};

/* Sets cli->keeper, unless it is set. Fails within seconds if no server answers. */
bool keeper_try(struct cli *cli, const char *address, struct problem *problem);

/* Connects to the ZooKeeper that the user named, or to the one that their broker uses. */
bool keeper_find(struct cli *cli, struct problem *problem);

/* Whether a cluster lives at the chroot, whose id it then notes. If not, the problem suggests
 * where one does. */
bool keeper_has_cluster(struct cli *cli, struct problem *problem);

struct znode {
    const char *path;
    enum zk_error error;
    struct zk_stat stat;
    struct slice data;
    const char **children;
    size_t child_count;
    enum zk_protection protection; /* Only from keeper_read_protection(). */
};

/* Numbers are ordered by their value. */
const char **children_in_order(const struct zk_result *result, struct arena *arena);

/* Fills in each node by its path, from cli->arena. Exits if ZooKeeper stops answering. */
void keeper_read(struct cli *cli, struct znode *nodes, size_t count);

/* Likewise, a node for each child of one that was read. It must not be the root. */
struct znode *keeper_read_children(struct cli *cli, const struct znode *parent);
void keeper_read_protection(struct cli *cli, struct znode *node);

/* All or nothing. With a login, the znodes that it creates are protected. */
enum zk_error keeper_write(struct cli *cli, const struct zk_op *ops, size_t count);
/* Each op by itself. Returns their outcomes. */
enum zk_error *keeper_write_each(struct cli *cli, const struct zk_op *ops, size_t count);

_Noreturn void keeper_fail(const char *verb, const char *path, enum zk_error error);

/* Accepts a run without a connection. */
void keeper_close(struct cli *cli);
