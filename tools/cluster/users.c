#include "tools/cluster/users.h"

#include "tools/cli/output.h"
#include "tools/cluster/addresses.h"
#include "tools/cluster/brokers.h"
#include "tools/cluster/keeper.h"
#include "wire/sasl/scram_credential.h"
#include "zk/client_nodes.h"
#include "zk/configs.h"

enum {
    CHANGE_TIMEOUT_MS = 30000,
    MOST_ATTEMPTS = 20,
};

static bool goes_through_broker(struct cli *cli)
{
    struct problem problem;
    if (named_bootstrap(cli)) {
        brokers_find(cli);
        return true;
    }
    if (!keeper_find(cli, &problem))
        fail("%s", problem.text);
    return false;
}

static void list_from_broker(struct cli *cli, scram_users *users)
{
    struct describe_user_scram_credentials_request request = {.users_count = -1};
    const struct describe_user_scram_credentials_response *response =
        brokers_call(cli, (struct call){brokers_any(cli), API_DESCRIBE_USER_SCRAM_CREDENTIALS, 0,
                                        .body = &request});
    brokers_check(response->error_code, response->error_message, "list the users");
    WIRE_EACH (user, response, results) {
        WIRE_EACH (info, user, credential_infos) {
            if (sasl_is_scram(info->mechanism))
                VEC_PUSH(users,
                         (struct scram_user){user->user, (enum sasl_mechanism)info->mechanism,
                                             info->iterations});
        }
    }
}

/* Empty for a znode that is absent. The reader's own words may quote a credential. */
static struct overrides settings_in(const struct znode *node)
{
    struct overrides settings = {0};
    struct problem problem;
    if (node->error && node->error != ZK_NO_NODE)
        keeper_fail("read", node->path, node->error);
    if (!node->error && !zk_config_decode(node->data, &settings, &problem))
        fail("%s does not hold settings in Kafka's format. Correct it, or delete it.", node->path);
    return settings;
}

static void list_in_node(struct cli *cli, const struct znode *node, scram_users *users)
{
    struct client_entity entity;
    if (!zk_client_config_entity(&cli->arena, node->path, &entity))
        return;
    struct overrides settings = settings_in(node);
    VEC_EACH (entry, &settings.entries) {
        enum sasl_mechanism mechanism;
        struct scram_credential credential;
        if (sasl_mechanism_find(slice_from(entry->name), &mechanism) && sasl_is_scram(mechanism) &&
            scram_credential_parse(&cli->arena, mechanism, slice_from(entry->value), &credential))
            VEC_PUSH(users, (struct scram_user){entity.user, mechanism, credential.iterations});
    }
    overrides_free(&settings);
}

static void list_from_zookeeper(struct cli *cli, scram_users *users)
{
    struct znode parent = {.path = ZK_USER_CONFIGS};
    keeper_read(cli, &parent, 1);
    struct problem problem;
    if (parent.error == ZK_NO_NODE && !keeper_has_cluster(cli, &problem))
        fail("%s", problem.text);
    if (parent.error && parent.error != ZK_NO_NODE)
        keeper_fail("read", parent.path, parent.error);
    struct znode *nodes = keeper_read_children(cli, &parent);
    for (size_t i = 0; i < parent.child_count; i++)
        list_in_node(cli, &nodes[i], users);
}

scram_users users_list(struct cli *cli)
{
    scram_users users = {0};
    if (goes_through_broker(cli))
        list_from_broker(cli, &users);
    else
        list_from_zookeeper(cli, &users);
    return users;
}

/* Kafka's brokers leave this to their controller. */
static void change_at_broker(struct cli *cli, struct slice name,
                             const struct credential_change *changes, size_t count)
{
    struct alter_user_scram_credentials_request request = {
        .deletions =
            ARENA_NEW(&cli->arena, struct alter_user_scram_credentials_request_deletion, count),
        .upsertions =
            ARENA_NEW(&cli->arena, struct alter_user_scram_credentials_request_upsertion, count),
    };
    for (const struct credential_change *change = changes; change < changes + count; change++) {
        if (change->salted_password.data)
            request.upsertions[request.upsertions_count++] =
                (struct alter_user_scram_credentials_request_upsertion){
                    .name = name,
                    .mechanism = (int8_t)change->mechanism,
                    .iterations = change->iterations,
                    .salt = change->salt,
                    .salted_password = change->salted_password};
        else
            request.deletions[request.deletions_count++] =
                (struct alter_user_scram_credentials_request_deletion){
                    .name = name, .mechanism = (int8_t)change->mechanism};
    }
    const struct alter_user_scram_credentials_response *response =
        brokers_call(cli, (struct call){brokers_controller(cli), API_ALTER_USER_SCRAM_CREDENTIALS,
                                        0, &request, .timeout_ms = CHANGE_TIMEOUT_MS});
    WIRE_EACH (result, response, results)
        brokers_check(result->error_code, result->error_message, "change the user %.*s",
                      SLICE_ARGS(name));
}

static void apply(struct arena *arena, const struct credential_change *change,
                  struct overrides *settings)
{
    struct slice key = slice_from(sasl_mechanism_name(change->mechanism));
    if (!change->salted_password.data) {
        overrides_remove(settings, key);
        return;
    }
    struct scram_credential credential = scram_credential_derive(
        change->mechanism, change->salted_password, change->salt, change->iterations);
    overrides_set(settings, key, scram_credential_format(arena, &credential));
}

/* The znode also holds the user's quotas, and may have those of its client ids below it. */
static enum zk_error try_change(struct cli *cli, const char *path,
                                const struct credential_change *changes, size_t count)
{
    struct znode node = {.path = path};
    keeper_read(cli, &node, 1);
    struct overrides settings = settings_in(&node);
    for (size_t i = 0; i < count; i++)
        apply(&cli->arena, &changes[i], &settings);
    struct zk_op ops[] = {
        {node.error ? ZK_CREATE : ZK_SET, path, zk_config_encode(&cli->arena, &settings),
         .version = node.stat.version},
        {ZK_CREATE, ZK_CONFIG_CHANGES "/" ZK_CONFIG_CHANGE_PREFIX,
         zk_config_change_encode(&cli->arena, path), .sequential = true},
    };
    bool is_empty = !settings.entries.count && !node.child_count;
    overrides_free(&settings);
    if (is_empty && node.error)
        return ZK_OK;
    if (is_empty)
        ops[0] = (struct zk_op){ZK_DELETE, path, .version = node.stat.version};
    if (node.error) {
        zk_ensure_path(cli->keeper->scope, ZK_USER_CONFIGS, NULL, NULL);
        zk_ensure_path(cli->keeper->scope, ZK_CONFIG_CHANGES, NULL, NULL);
    }
    return keeper_write(cli, ops, COUNT_OF(ops));
}

static void change_in_zookeeper(struct cli *cli, struct slice name,
                                const struct credential_change *changes, size_t count)
{
    const char *path = zk_client_config_path(&cli->arena, (struct client_entity){.user = name});
    if (!zk_read_valid(path))
        fail("no znode can be named '%.*s'. Choose another name.", SLICE_ARGS(name));
    enum zk_error error;
    int attempts = 0;
    do
        error = try_change(cli, path, changes, count);
    while (++attempts < MOST_ATTEMPTS &&
           (error == ZK_BAD_VERSION || error == ZK_NODE_EXISTS || error == ZK_CONNECTION_LOST));
    if (error)
        keeper_fail("write", path, error);
}

void users_change(struct cli *cli, struct slice name, const struct credential_change *changes,
                  size_t count)
{
    if (goes_through_broker(cli))
        change_at_broker(cli, name, changes, count);
    else
        change_in_zookeeper(cli, name, changes, count);
}
