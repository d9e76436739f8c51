/* What the manual and the completion are written from, beyond the commands' own table. */
#pragma once
#include "config/command_line.h"
#include "tools/cli/command.h"

/* odradek-broker, in the form of a command. */
static inline struct command broker_program(void)
{
    return (struct command){.name = "odradek-broker",
                            .arguments = "FILE",
                            .summary = broker_summary,
                            .details = broker_details,
                            .example = broker_example};
}

static inline struct option_specs broker_program_options(void)
{
    struct option_specs specs = {0};
    for (const struct option_spec *spec = broker_options; spec->name; spec++)
        specs.items[specs.count++] = spec;
    return specs;
}
