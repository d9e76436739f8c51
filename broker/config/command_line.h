/* The arguments of odradek-broker, and the words in which its help and manual describe them. */
#pragma once
#include "wire/base/option_spec.h"
#include "wire/base/problem.h"
#include "wire/base/vec.h"

extern const char broker_summary[], broker_details[], broker_example[];
/* Ends in one without a name. */
extern const struct option_spec broker_options[];

/* Borrows from argv. */
struct command_line {
    const char *file_name;
    VEC(const char *) overrides;
    bool wants_help;
    bool wants_version;
};

bool command_line_parse(struct command_line *line, int argc, char **argv, struct problem *problem);
void command_line_help(struct buf *out);
