/* odradek user: list, set and delete SCRAM's users. */
#include <openssl/rand.h>

#include "tools/cli/output.h"
#include "tools/cli/password.h"
#include "tools/cluster/keeper.h"
#include "tools/cluster/users.h"
#include "tools/commands.h"
#include "wire/sasl/scram_credential.h"
#include "zk/paths.h"

static int compare_users(const void *a, const void *b)
{
    const struct scram_user *left = a, *right = b;
    int order = slice_compare(left->name, right->name);
    return order ? order : (int)left->mechanism - (int)right->mechanism;
}

/* Frees them. */
static void print_users(const struct cli *cli, scram_users users)
{
    if (users.count)
        qsort(users.items, users.count, sizeof *users.items, compare_users);
    json_t *rows = json_array();
    VEC_EACH (user, &users)
        json_array_append_new(rows, json_pack("{s:o, s:s, s:i}", "user", zk_json_text(user->name),
                                              "mechanism", sasl_mechanism_name(user->mechanism),
                                              "iterations", user->iterations));
    print_rows(cli, rows, "user mechanism iterations");
    VEC_FREE(&users);
}

static int run_list(struct cli *cli)
{
    scram_users users = users_list(cli);
    if (users.count || cli->json)
        print_users(cli, users);
    else
        say(TONE_PLAIN, "There are no SCRAM users.");
    return EXIT_FINE;
}

static struct slice name_given(const struct cli *cli)
{
    struct slice name = slice_from(cli_argument(cli, 0));
    if (!name.len)
        fail("the user's name is empty.");
    if (slice_starts_with(name, SLICE("User:")))
        fail("that is a principal. Leave out User:.");
    return name;
}

static bool is_chosen(const struct cli *cli, enum sasl_mechanism mechanism)
{
    const char *name = cli_option(cli, "mechanism");
    enum sasl_mechanism chosen = mechanism;
    if (name && (!sasl_mechanism_find(slice_from(name), &chosen) || !sasl_is_scram(chosen)))
        fail("--mechanism takes SCRAM-SHA-256 or SCRAM-SHA-512. PLAIN's users are in the brokers' "
             "JAAS.");
    return sasl_is_scram(mechanism) && mechanism == chosen;
}

static struct credential_change new_credential(struct cli *cli, struct scram_user user,
                                               struct slice password)
{
    unsigned char seed[32];
    if (RAND_bytes(seed, sizeof seed) != 1)
        fail("the system gives no random bytes for a salt.");
    struct slice salt = scram_word(&cli->arena, SLICE_OF(seed));
    struct scram_key salted = scram_salt_password(user.mechanism, password, salt, user.iterations);
    return (struct credential_change){
        user.mechanism, arena_copy(&cli->arena, scram_key_slice(&salted)), salt, user.iterations};
}

/* It may be the first user, or the chroot may be mistyped. */
static void remark_if_no_cluster(struct cli *cli)
{
    if (!cli->keeper || cli->json)
        return;
    struct znode id = {.path = ZK_CLUSTER_ID};
    keeper_read(cli, &id, 1);
    if (id.error == ZK_NO_NODE)
        say(TONE_WARNING, "No broker has used %s yet. It must be their zookeeper.connect.",
            cli->keeper->address);
}

static int run_set(struct cli *cli)
{
    struct slice name = name_given(cli);
    int32_t iterations = (int32_t)cli_option_number(cli, "iterations", SCRAM_LEAST_ITERATIONS,
                                                    SCRAM_LEAST_ITERATIONS, SCRAM_MOST_ITERATIONS);
    scram_users made = {0};
    for (enum sasl_mechanism mechanism = 0; mechanism < SASL_MECHANISMS; mechanism++) {
        if (is_chosen(cli, mechanism))
            VEC_PUSH(&made, (struct scram_user){name, mechanism, iterations});
    }
    struct slice password = read_new_password(cli);
    struct credential_change changes[SASL_MECHANISMS];
    for (size_t i = 0; i < made.count; i++)
        changes[i] = new_credential(cli, made.items[i], password);
    users_change(cli, name, changes, made.count);
    print_users(cli, made);
    remark_if_no_cluster(cli);
    return EXIT_FINE;
}

static int run_delete(struct cli *cli)
{
    struct slice name = name_given(cli);
    scram_users all = users_list(cli), doomed = {0};
    struct credential_change changes[SASL_MECHANISMS];
    VEC_EACH (user, &all) {
        if (is_chosen(cli, user->mechanism) && slice_equal(user->name, name) &&
            doomed.count < COUNT_OF(changes)) {
            changes[doomed.count] = (struct credential_change){.mechanism = user->mechanism};
            VEC_PUSH(&doomed, *user);
        }
    }
    VEC_FREE(&all);
    if (!doomed.count)
        fail("there is no such credential of '%s'. See odradek user list.", name.data);
    cli_confirm(cli, "This deletes the password of %s.", name.data);
    users_change(cli, name, changes, doomed.count);
    if (cli->json) {
        print_users(cli, doomed);
        return EXIT_FINE;
    }
    say(TONE_PLAIN, "Deleted. Its ACLs and open connections remain: see odradek acl remove.");
    VEC_FREE(&doomed);
    return EXIT_FINE;
}

#define MECHANISM_OPTION                                                             \
    {                                                                                \
        "mechanism", "NAME", "SCRAM-SHA-256 or SCRAM-SHA-512, in place of both", 'm' \
    }

const struct command user_list_command = {
    .name = "user list",
    .summary = "List the users who log in with SCRAM",
    .example = "user list",
    .run = run_list,
};

const struct command user_set_command = {
    .name = "user set",
    .arguments = "NAME",
    .summary = "Create a SCRAM user, or change the password",
    .details =
        "It asks for the password, or reads a line of standard input. With -b it goes through\n"
        "a broker. With -z it writes to ZooKeeper, so it can make the first user before any\n"
        "broker runs.",
    .example = "user set alice",
    OPTIONS(MECHANISM_OPTION, {"iterations", "N", "From 4096, the default, to 16384", 0}),
    .run = run_set,
};

const struct command user_delete_command = {
    .name = "user delete",
    .arguments = "NAME",
    .summary = "Delete a SCRAM user's password",
    .example = "user delete alice",
    OPTIONS(MECHANISM_OPTION, YES_OPTION),
    .run = run_delete,
};
