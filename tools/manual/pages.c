/* odradek manual: the man pages, from the tables of commands and of settings. */
#include "config/table.h"
#include "tools/cli/output.h"
#include "tools/cluster/keeper.h"
#include "tools/commands.h"
#include "tools/manual/programs.h"
#include "wire/base/release.h"

/* Prints a line that roff shows as it is. */
PRINTF_LIKE(1) static void text(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *plain = xvprintf(format, args);
    va_end(args);
    for (const char *at = plain; *at; at++) {
        if ((at == plain || at[-1] == '\n') && (*at == '.' || *at == '\''))
            fputs("\\&", stdout);
        if (*at == '\\')
            fputs("\\e", stdout);
        else if (*at == '-')
            fputs("\\-", stdout);
        else if (*at == '`')
            fputs("\\(aq", stdout);
        else
            putchar(*at);
    }
    putchar('\n');
    free(plain);
}

static void begin_page(const char *name, int section, const char *summary)
{
    printf(".TH %s %d \"\" \"Odradek " ODRADEK_VERSION "\"\n.nh\n.ad l\n.SH NAME\n", name, section);
    text("%s - %s", name, summary);
}

static void end_page(const char *others)
{
    puts(".SH SEE ALSO");
    text("%s, and the manual in share/doc/odradek.", others);
}

static void print_options(const struct option_specs *specs)
{
    for (size_t i = 0; i < specs->count; i++) {
        const struct option_spec *spec = specs->items[i];
        puts(".TP\n.B");
        char letter[] = {'-', spec->letter, ',', ' ', '\0'};
        text("%s--%s%s%s", spec->letter ? letter : "", spec->name, spec->value ? " " : "",
             spec->value ? spec->value : "");
        text("%s", spec->help);
    }
}

static void print_command(const char *program, const struct command *command,
                          const struct option_specs *specs)
{
    text("%s.", command->summary);
    if (command->details) {
        puts(".PP");
        text("%s", command->details);
    }
    print_options(specs);
    puts(".PP");
    text("Example: %s %s", program, command->example);
}

static void print_tool_page(const struct cli *cli)
{
    begin_page("odradek", 1, "show and administer a Kafka cluster");
    puts(".SH SYNOPSIS");
    text("odradek COMMAND [ARGUMENT]... [OPTION]...");
    puts(".br");
    text("odradek --version");
    puts(".SH DESCRIPTION");
    text("Works on a cluster of Odradek or Apache Kafka brokers in ZooKeeper mode. " CLUSTER_HINT);
    puts(".SH COMMANDS");
    for (size_t i = 0; i < cli->command_count; i++) {
        const struct command *command = cli->commands[i];
        struct option_specs specs = command_options(command);
        fputs(".SS ", stdout);
        text("%s%s%s", command->name, command->arguments ? " " : "",
             command->arguments ? command->arguments : "");
        print_command("odradek", command, &specs);
    }
    puts(".SH ENVIRONMENT");
    text("A variable in brackets above stands in for its option.");
    puts(".TP\n.B " ZOOKEEPER_LOGIN_VARIABLE);
    text("The brokers' USER:PASSWORD, for a ZooKeeper that zk secure has closed.");
    puts(".TP\n.B NO_COLOR");
    text("Turns colour off.");
    puts(".SH EXIT STATUS");
    text("%d if all is well, %d if it found a fault, and %d if it could not do its work.",
         EXIT_FINE, EXIT_UNWELL, EXIT_TROUBLE);
    end_page("odradek-broker(1), odradek-settings(5)");
}

static void print_broker_page(void)
{
    struct command broker = broker_program();
    struct option_specs specs = broker_program_options();
    begin_page(broker.name, 1, "a Kafka broker, coordinated by ZooKeeper");
    puts(".SH SYNOPSIS");
    text("%s %s [OPTION]...", broker.name, broker.arguments);
    puts(".SH DESCRIPTION");
    print_command(broker.name, &broker, &specs);
    puts(".SH ENVIRONMENT\n.TP\n.B NOTIFY_SOCKET");
    text("Where to tell systemd that the broker has joined its cluster.");
    puts(".SH EXIT STATUS");
    text("0 after a clean stop, 1 if it refused to start or had to stop, and 2 for wrong "
         "arguments.");
    end_page("odradek(1), odradek-settings(5)");
}

static void print_setting(const struct setting *setting)
{
    puts(".TP\n.B");
    text("%s", setting->name ? setting->name : setting->topic_name);
    text("%s", setting->doc);
    if (setting->topic_name)
        text("Of a topic: %s.", setting->topic_name);
    if (setting->support != SETTING_HONOURED)
        return;
    struct buf allowed = {0};
    setting_print_allowed(setting, &allowed);
    const char *fallback = setting->default_text;
    text("Takes %s.\nDefault: %s.%s", buf_text(&allowed), fallback && *fallback ? fallback : "none",
         setting->dynamic ? " Dynamic." : "");
    buf_free(&allowed);
}

static void print_settings_page(void)
{
    begin_page("odradek-settings", 5, "the server.properties of odradek-broker");
    puts(".SH DESCRIPTION");
    text("The file has Java's properties syntax, and Kafka 3.9's names and defaults. A dynamic\n"
         "setting may also be changed while the broker runs.");
    const struct setting_section *section;
    for (size_t i = 0; (section = setting_section_at(i)); i++) {
        fputs(".SS ", stdout);
        text("%s", section->title);
        for (size_t row = 0; row < section->count; row++)
            print_setting(&section->rows[row]);
    }
    end_page("odradek(1), odradek-broker(1)");
}

static int run(struct cli *cli)
{
    const char *page = cli_argument(cli, 0);
    if (strcmp(page, "odradek") == 0)
        print_tool_page(cli);
    else if (strcmp(page, "odradek-broker") == 0)
        print_broker_page();
    else if (strcmp(page, "odradek-settings") == 0)
        print_settings_page();
    else
        fail("there is no page '%s', only odradek, odradek-broker and odradek-settings.", page);
    return EXIT_FINE;
}

const struct command manual_command = {
    .name = "manual",
    .arguments = "PAGE",
    .summary = "Print the man page odradek, odradek-broker or odradek-settings",
    .example = "manual odradek | man -l -",
    .offline = true,
    .text_only = true,
    .run = run,
};
