/* odradek completion: the shells' scripts for both programs, from the table of commands. */
#include "tools/cli/output.h"
#include "tools/commands.h"
#include "tools/manual/programs.h"

/* By what the help calls it. */
static bool is_path(const char *value)
{
    return value && (strstr(value, "FILE") || strstr(value, "FOLDER"));
}

static bool is_of_family(const struct command *command, struct slice family)
{
    return slice_starts_with(slice_from(command->name), family) && command->name[family.len] == ' ';
}

/* Whether it is the first with its first word. The table keeps a family together. */
static bool leads(const struct cli *cli, size_t index)
{
    return index == 0 ||
           !is_of_family(cli->commands[index - 1], command_first_word(cli->commands[index]));
}

struct shell {
    const char *name;
    const char *head;
    /* The branches of a case on the words so far, each with a space behind it. */
    const char *begin_words;
    void (*word)(struct slice word, const char *summary);
    const char *end_words;
    void (*options)(const struct command *command, const struct option_specs *specs, int depth);
    const char *tail;
};

static void bash_word(struct slice word, UNUSED const char *summary)
{
    printf(" %.*s", SLICE_ARGS(word));
}

static void bash_options(const struct command *command, const struct option_specs *specs,
                         UNUSED int depth)
{
    fputs("options='", stdout);
    for (size_t i = 0; i < specs->count; i++)
        printf(" --%s", specs->items[i]->name);
    fputs("' values='", stdout);
    for (size_t i = 0; i < specs->count; i++) {
        const struct option_spec *spec = specs->items[i];
        const char *kind = is_path(spec->value) ? "path" : "text";
        if (spec->value)
            printf(" --%s=%s", spec->name, kind);
        if (spec->value && spec->letter)
            printf(" -%c=%s", spec->letter, kind);
    }
    printf("'%s", is_path(command->arguments) ? " paths=1" : "");
}

/* For use between single quotes. */
static void zsh_text(const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr("[]:\\", *text) ? "\\" : "", *text);
    }
}

static void zsh_word(struct slice word, const char *summary)
{
    printf("\n    '%.*s:", SLICE_ARGS(word));
    zsh_text(summary);
    putchar('\'');
}

static void zsh_option(const char *dashes, struct slice name, const char *joint,
                       const struct option_spec *spec)
{
    printf(" \\\n    '*%s%.*s%s[", dashes, SLICE_ARGS(name), spec->value ? joint : "");
    zsh_text(spec->help);
    putchar(']');
    if (spec->value) {
        putchar(':');
        zsh_text(spec->value);
        fputs(is_path(spec->value) ? ":_files" : ": ", stdout);
    }
    putchar('\'');
}

static void zsh_options(const struct command *command, const struct option_specs *specs, int depth)
{
    printf("shift %d words; (( CURRENT -= %d )); _arguments", depth, depth);
    for (size_t i = 0; i < specs->count; i++) {
        const struct option_spec *spec = specs->items[i];
        zsh_option("--", slice_from(spec->name), "=", spec);
        if (spec->letter)
            zsh_option("-", (struct slice){&spec->letter, 1}, "+", spec);
    }
    if (command->arguments)
        printf(" \\\n    '*:%s:%s'", command->arguments,
               is_path(command->arguments) ? "_files" : "()");
}

static const struct shell shells[] = {
    {
        .name = "bash",
        .head = "_odradek() {\n"
                "local current=$2 previous=$3 words= options= values= paths=\n"
                "local before=(\"${1##*/}\" \"${COMP_WORDS[@]:1:COMP_CWORD-1}\")\n"
                "case \"${before[*]} \" in\n",
        .begin_words = "options='--help --version' words='",
        .word = bash_word,
        .end_words = "'",
        .options = bash_options,
        .tail = "esac\n"
                "case $values in\n"
                "*\" $previous=text\"*) words= paths= ;;\n"
                "*\" $previous=path\"*) words= paths=1 ;;\n"
                "*) if [[ $current == -* ]]; then words=$options paths=; fi ;;\n"
                "esac\n"
                "if [[ $paths ]]; then\n"
                "    compopt -o filenames 2>/dev/null\n"
                "    mapfile -t COMPREPLY < <(compgen -f -- \"$current\")\n"
                "else\n"
                "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
                "fi\n"
                "}\n"
                "complete -F _odradek odradek odradek-broker\n",
    },
    {
        .name = "zsh",
        .head = "#compdef odradek odradek-broker\n"
                "local -a choices before=(\"${words[1]:t}\" \"${(@)words[2,CURRENT-1]}\")\n"
                "case \"${before[*]} \" in\n",
        .begin_words = "choices=(",
        .word = zsh_word,
        .end_words = "); _describe command choices",
        .options = zsh_options,
        .tail = "esac\n",
    },
};

static void print_first_words(const struct cli *cli, const struct shell *shell)
{
    printf("'odradek ') %s", shell->begin_words);
    for (size_t i = 0; i < cli->command_count; i++) {
        const struct command *command = cli->commands[i];
        if (leads(cli, i))
            shell->word(command_first_word(command),
                        strchr(command->name, ' ') ? "..." : command->summary);
    }
    printf("%s ;;\n", shell->end_words);
}

static void print_second_words(const struct cli *cli, const struct shell *shell,
                               struct slice family)
{
    printf("'odradek %.*s ') %s", SLICE_ARGS(family), shell->begin_words);
    for (size_t i = 0; i < cli->command_count; i++) {
        const struct command *command = cli->commands[i];
        if (is_of_family(command, family))
            shell->word(slice_from(command->name + family.len + 1), command->summary);
    }
    printf("%s ;;\n", shell->end_words);
}

static void print_script(const struct cli *cli, const struct shell *shell)
{
    fputs(shell->head, stdout);
    print_first_words(cli, shell);
    for (size_t i = 0; i < cli->command_count; i++) {
        const struct command *command = cli->commands[i];
        bool has_family = strchr(command->name, ' ') != NULL;
        if (has_family && leads(cli, i))
            print_second_words(cli, shell, command_first_word(command));
        struct option_specs specs = command_options(command);
        printf("'odradek %s '*) ", command->name);
        shell->options(command, &specs, has_family ? 2 : 1);
        puts(" ;;");
    }
    struct command broker = broker_program();
    struct option_specs specs = broker_program_options();
    printf("'%s '*) ", broker.name);
    shell->options(&broker, &specs, 0);
    printf(" ;;\n%s", shell->tail);
}

static int run(struct cli *cli)
{
    const char *name = cli_argument(cli, 0);
    for (size_t i = 0; i < COUNT_OF(shells); i++) {
        if (strcmp(name, shells[i].name) == 0) {
            print_script(cli, &shells[i]);
            return EXIT_FINE;
        }
    }
    fail("there is completion for bash and zsh, not for '%s'.", name);
}

const struct command completion_command = {
    .name = "completion",
    .arguments = "SHELL",
    .summary = "Print the completion script for bash or zsh",
    .example = "completion zsh > ~/.zfunc/_odradek",
    .offline = true,
    .text_only = true,
    .run = run,
};
