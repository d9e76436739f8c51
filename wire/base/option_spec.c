#include "wire/base/option_spec.h"

enum {
    HELP_COLUMN = 33
};

void option_spec_describe(const struct option_spec *spec, struct buf *out)
{
    size_t start = out->len;
    if (spec->letter)
        buf_printf(out, "  -%c, ", spec->letter);
    else
        buf_printf(out, "      ");
    buf_printf(out, "--%s %s", spec->name, spec->value ? spec->value : "");
    int width = (int)(out->len - start);
    buf_printf(out, "%*s %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", spec->help);
}
