/* odradek: runs the command that its first arguments name. */
#include "os/linux/loop.h"
#include "tools/cli/output.h"
#include "tools/cluster/brokers.h"
#include "tools/cluster/credentials.h"
#include "tools/cluster/keeper.h"
#include "tools/commands.h"
#include "wire/base/nearest.h"
#include "wire/base/release.h"

static const struct command *const commands[] = {
    &local_command,
    &status_command,
    &watch_command,
    &ui_command,
    &explain_command,
    &verify_command,
    &zk_tree_command,
    &zk_ls_command,
    &zk_get_command,
    &zk_secure_command,
    &zk_unsecure_command,
    &topic_create_command,
    &topic_list_command,
    &topic_describe_command,
    &topic_alter_command,
    &topic_delete_command,
    &group_list_command,
    &group_describe_command,
    &group_reset_command,
    &txn_list_command,
    &txn_describe_command,
    &txn_abort_command,
    &user_list_command,
    &user_set_command,
    &user_delete_command,
    &acl_list_command,
    &acl_allow_command,
    &acl_deny_command,
    &acl_remove_command,
    &elect_command,
    &reassign_drain_command,
    &reassign_rebalance_command,
    &reassign_progress_command,
    &reassign_cancel_command,
    &dump_command,
    &check_command,
    &settings_command,
    &ready_command,
    &manual_command,
    &completion_command,
};

/* family is the first word of the commands to list, or NULL for all. */
static _Noreturn void print_help(const char *family)
{
    puts("Usage: odradek COMMAND [ARGUMENT]... [OPTION]...\n       odradek --version\n");
    const char *example = NULL;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (family && !slice_is(command_first_word(commands[i]), family))
            continue;
        printf("  %-20s%s\n", commands[i]->name, commands[i]->summary);
        example = example ? example : commands[i]->example;
    }
    printf("\n" CLUSTER_HINT "\n"
           "`odradek COMMAND --help` says more. Example: odradek %s\n",
           example);
    leave(EXIT_FINE);
}

static bool asks_for_help(const char *word)
{
    return !word || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 ||
           strcmp(word, "help") == 0;
}

/* Exits unless the words, which end in NULL, begin with a command's name. */
static const struct command *find_command(char **words, struct arena *arena)
{
    if (asks_for_help(words[0]))
        print_help(NULL);
    if (strcmp(words[0], "--version") == 0) {
        puts("odradek " ODRADEK_VERSION);
        leave(EXIT_FINE);
    }
    const char *both = arena_printf(arena, "%s %s", words[0], words[1] ? words[1] : "").data;
    struct nearest first = nearest_to(slice_from(words[0]));
    struct nearest second = nearest_to(slice_from(words[1]));
    bool is_family = false;
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        const char *name = commands[i]->name;
        if (strcmp(name, words[0]) == 0 || strcmp(name, both) == 0)
            return commands[i];
        nearest_offer(&first, arena_copy(arena, command_first_word(commands[i])).data);
        if (slice_is(command_first_word(commands[i]), words[0])) {
            is_family = true;
            nearest_offer(&second, strchr(name, ' ') + 1);
        }
    }
    if (is_family && asks_for_help(words[1]))
        print_help(words[0]);
    if (is_family && second.best)
        fail("there is no command '%s'. Did you mean %s %s?", both, words[0], second.best);
    if (is_family)
        fail("there is no command '%s'. See odradek %s --help.", both, words[0]);
    if (words[0][0] == '-')
        fail("options follow the command, as in: odradek status -z localhost:2181");
    if (first.best)
        fail("there is no command '%s'. Did you mean %s?", words[0], first.best);
    fail("there is no command '%s'. See odradek --help.", words[0]);
}

static int run_on_loop(struct cli *cli)
{
    struct problem problem;
    cli->os = loop_new(&problem);
    if (!cli->os)
        fail("%s", problem.text);
    cli->os->note_level = NOTE_ERROR;
    cli->net = ARENA_NEW(&cli->arena, struct net, 1);
    net_init(cli->net, cli->os);
    if (command_calls_brokers(cli->command))
        credentials_load(cli);
    int status = cli->command->run(cli);
    brokers_close(cli);
    keeper_close(cli);
    credentials_free(cli);
    net_destroy(cli->net);
    loop_free(cli->os);
    return status;
}

int main(int argc, char **argv)
{
    struct cli cli = {.commands = commands, .command_count = COUNT_OF(commands)};
    cli.command = find_command(argv + 1, &cli.arena);
    int used = strchr(cli.command->name, ' ') ? 3 : 2;
    cli_parse(&cli, argc - used, argv + used);
    int status = cli.command->offline ? cli.command->run(&cli) : run_on_loop(&cli);
    VEC_FREE(&cli.options);
    VEC_FREE(&cli.arguments);
    arena_free(&cli.arena);
    if (fflush(stdout) != 0)
        leave(EXIT_TROUBLE);
    return status;
}
