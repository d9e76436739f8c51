#include "config/command_line.h"

const char broker_summary[] = "Run a Kafka broker";
const char broker_details[] =
    "FILE is a server.properties. Variables named KAFKA_* or KAFKA_CFG_* win over the file,\n"
    "and --override wins over both. The log goes to standard error. SIGTERM or Ctrl-C hands\n"
    "leadership over and stops; a second one skips the handover.";
const char broker_example[] = "server.properties --override broker.id=2";

enum option {
    OPTION_OVERRIDE,
    OPTION_VERSION,
    OPTION_HELP,
    OPTION_NONE,
};

const struct option_spec broker_options[] = {
    [OPTION_OVERRIDE] = {"override", "KEY=VALUE", "A setting; may be repeated", 0},
    [OPTION_VERSION] = {"version", NULL, "Show the release", 0},
    [OPTION_HELP] = {"help", NULL, "Show this help", 'h'},
    [OPTION_NONE] = {0},
};

/* *value is what follows a =, or NULL. */
static enum option find_option(const char *word, const char **value)
{
    struct slice rest = slice_from(word), name = rest;
    slice_split(&rest, '=', &name);
    *value = rest.data;
    enum option option = 0;
    for (; option < OPTION_NONE; option++) {
        const struct option_spec *spec = &broker_options[option];
        if (slice_starts_with(name, SLICE("--")) && slice_is(slice_skip(name, 2), spec->name) &&
            (spec->value || !*value))
            break;
        if (spec->letter && word[0] == '-' && word[1] == spec->letter && !word[2])
            break;
    }
    return option;
}

bool command_line_parse(struct command_line *line, int argc, char **argv, struct problem *problem)
{
    for (int i = 1; i < argc; i++) {
        const char *value;
        switch (find_option(argv[i], &value)) {
        case OPTION_OVERRIDE:
            if (!value && ++i == argc)
                return problem_set(problem, "--override needs a KEY=VALUE after it");
            VEC_PUSH(&line->overrides, value ? value : argv[i]);
            break;
        case OPTION_VERSION:
            line->wants_version = true;
            break;
        case OPTION_HELP:
            line->wants_help = true;
            break;
        case OPTION_NONE:
            if (argv[i][0] == '-' || line->file_name)
                return problem_set(problem, "unexpected argument \"%s\"", argv[i]);
            line->file_name = argv[i];
        }
    }
    return line->wants_help || line->wants_version || line->file_name ||
           problem_set(problem, "no settings file was named");
}

void command_line_help(struct buf *out)
{
    buf_printf(out, "%s.\n\nUsage: odradek-broker FILE [OPTION]...\n\n%s\n\n", broker_summary,
               broker_details);
    for (const struct option_spec *spec = broker_options; spec->name; spec++)
        option_spec_describe(spec, out);
    buf_printf(out, "\nExample: odradek-broker %s\n", broker_example);
}
