#include "tools/cli/command.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

#include "os/linux/loop.h"
#include "tools/cli/output.h"
#include "wire/base/nearest.h"

static const struct option_spec cluster_options[] = {
    {"zookeeper", "HOST:PORT", "ZooKeeper, as in zookeeper.connect [$ODRADEK_ZOOKEEPER]", 'z'},
    {"bootstrap", "HOST:PORT", "Any broker, or a list of them [$ODRADEK_BOOTSTRAP]", 'b'},
};
static const struct option_spec credentials_option = {
    "command-config", "FILE", "Client properties, for TLS and logins [$ODRADEK_COMMAND_CONFIG]",
    'c'};
static const struct option_spec json_option = {"json", NULL, "Print JSON", 0};
static const struct option_spec help_option = {"help", NULL, "Show this help", 'h'};

struct slice command_first_word(const struct command *command)
{
    return (struct slice){command->name, strcspn(command->name, " ")};
}

bool command_calls_brokers(const struct command *command)
{
    return !command->offline && (!command->names_own_cluster || command->names_broker);
}

struct option_specs command_options(const struct command *command)
{
    struct option_specs specs = {0};
    for (const struct option_spec *own = command->options; own && own->name; own++)
        specs.items[specs.count++] = own;
    bool seeks_cluster = !command->offline && !command->names_own_cluster;
    for (size_t i = 0; seeks_cluster && i < COUNT_OF(cluster_options); i++)
        specs.items[specs.count++] = &cluster_options[i];
    if (command_calls_brokers(command))
        specs.items[specs.count++] = &credentials_option;
    if (!command->text_only)
        specs.items[specs.count++] = &json_option;
    specs.items[specs.count++] = &help_option;
    return specs;
}

static const char *arguments_of(const struct command *command)
{
    return command->arguments ? command->arguments : "";
}

static _Noreturn void print_help(const struct command *command, const struct option_specs *specs)
{
    printf("%s.\n\nUsage: odradek %s %s%s[OPTION]...\n\n", command->summary, command->name,
           arguments_of(command), command->arguments ? " " : "");
    if (command->details)
        printf("%s\n\n", command->details);
    struct buf options = {0};
    for (size_t i = 0; i < specs->count; i++)
        option_spec_describe(specs->items[i], &options);
    printf("%s\nExample: odradek %s\n", buf_text(&options), command->example);
    buf_free(&options);
    leave(EXIT_FINE);
}

/* Reads --name, --name=value, -n or -nvalue. */
static const struct option_spec *find_spec(const struct cli *cli, const struct option_specs *specs,
                                           const char *word, const char **attached)
{
    bool is_long = word[1] == '-';
    struct slice rest = slice_from(word + 2);
    struct slice name = {word + 1, strlen(word + 1)};
    if (is_long)
        slice_split(&rest, '=', &name);
    *attached = is_long || rest.len > 0 ? rest.data : NULL;

    struct nearest nearest = nearest_to(name);
    for (size_t i = 0; i < specs->count; i++) {
        const struct option_spec *spec = specs->items[i];
        if (is_long ? slice_is(name, spec->name) : word[1] == spec->letter)
            return spec;
        nearest_offer(&nearest, spec->name);
    }
    if (nearest.best)
        fail("%s has no option %s. Did you mean --%s?", cli->command->name, word, nearest.best);
    fail("%s has no option %s. See odradek %s --help.", cli->command->name, word,
         cli->command->name);
}

static void check_argument_count(const struct cli *cli)
{
    size_t fewest = 0, most = 0;
    struct slice rest = slice_from(cli->command->arguments);
    for (struct slice word; slice_split(&rest, ' ', &word); most++)
        fewest += word.data[0] != '[';
    const char *name = cli->command->name;
    if (cli->arguments.count < fewest)
        fail("%s needs %s, as in: odradek %s", name, cli->command->arguments,
             cli->command->example);
    if (cli->arguments.count > most)
        fail("%s does not expect '%s'. See odradek %s --help.", name, cli->arguments.items[most],
             name);
}

void cli_parse(struct cli *cli, int argc, char **argv)
{
    struct option_specs specs = command_options(cli->command);
    bool options_ended = false;
    for (int i = 0; i < argc; i++) {
        if (options_ended || argv[i][0] != '-' || !argv[i][1]) {
            VEC_PUSH(&cli->arguments, argv[i]);
            continue;
        }
        options_ended = strcmp(argv[i], "--") == 0;
        if (options_ended)
            continue;
        const char *value;
        const struct option_spec *spec = find_spec(cli, &specs, argv[i], &value);
        if (spec == &help_option)
            print_help(cli->command, &specs);
        if (!spec->value && value)
            fail("--%s takes no value.", spec->name);
        if (spec->value && !value && !(value = argv[++i]))
            fail("--%s needs a value: --%s %s", spec->name, spec->name, spec->value);
        VEC_PUSH(&cli->options, (struct given_option){spec->name, value ? value : ""});
    }
    check_argument_count(cli);
    cli->json = cli_option(cli, "json") != NULL;
}

const char *cli_option(const struct cli *cli, const char *name)
{
    const char *value = NULL;
    VEC_EACH (option, &cli->options) {
        if (strcmp(option->name, name) == 0)
            value = option->value;
    }
    return value;
}

const char *cli_argument(const struct cli *cli, size_t index)
{
    return index < cli->arguments.count ? cli->arguments.items[index] : NULL;
}

int64_t cli_number(const char *what, const char *text, int64_t lowest, int64_t highest)
{
    int64_t number;
    if (!slice_to_i64(slice_from(text), &number) || number < lowest || number > highest)
        fail("%s must be a whole number from %" PRId64 " to %" PRId64 ", not '%s'.", what, lowest,
             highest, text);
    return number;
}

int64_t cli_option_number(const struct cli *cli, const char *name, int64_t absent, int64_t lowest,
                          int64_t highest)
{
    const char *text = cli_option(cli, name);
    char what[64];
    snprintf(what, sizeof what, "--%s", name);
    return text ? cli_number(what, text, lowest, highest) : absent;
}

void cli_confirm(struct cli *cli, const char *format, ...)
{
    if (cli_option(cli, "yes"))
        return;
    va_list args;
    va_start(args, format);
    char *text = xvprintf(format, args);
    va_end(args);
    if (!isatty(STDIN_FILENO))
        fail("%s Add --yes to go ahead.", text);

    fflush(stdout);
    write_plainly(stderr, text);
    fputs(" Go ahead? [y/N] ", stderr);
    free(text);
    char answer[8] = "";
    if (!fgets(answer, sizeof answer, stdin) ||
        (strcasecmp(answer, "y\n") != 0 && strcasecmp(answer, "yes\n") != 0))
        fail("nothing was changed.");
    cli_pause(cli, 0); /* The loop's clock has stood still meanwhile. */
}

static void raise_flag(void *arg)
{
    *(bool *)arg = true;
}

bool cli_await(struct cli *cli, const bool *done, int64_t timeout_ms)
{
    bool late = false;
    struct timer timer;
    timer_init(&timer, cli->os, raise_flag, &late);
    timer_start(&timer, timeout_ms);
    while (!*done && !late)
        loop_turn(cli->os);
    timer_stop(&timer);
    return *done;
}

void cli_pause(struct cli *cli, int64_t ms)
{
    bool never = false;
    cli_await(cli, &never, ms);
}
