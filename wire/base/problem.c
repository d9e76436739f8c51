#include "wire/base/problem.h"

#include <stdarg.h>
#include <stdio.h>

bool problem_set(struct problem *problem, const char *format, ...)
{
    /* Through a copy, since the arguments may include the text so far. */
    struct problem formatted;
    va_list args;
    va_start(args, format);
    INVARIANT(vsnprintf(formatted.text, sizeof formatted.text, format, args) >= 0);
    va_end(args);
    *problem = formatted;
    return false;
}
