/* An option of a program as data, from which its help, manual and completion are written. */
#pragma once
#include "wire/base/buf.h"

struct option_spec {
    const char *name;
    const char *value; /* What the help calls its value; NULL for a flag. */
    const char *help;
    char letter;
};

/* Appends its line of --help. */
void option_spec_describe(const struct option_spec *spec, struct buf *out);
