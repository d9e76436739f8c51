/* Why something was refused, in words for a person: the cause, and the way out. */
#pragma once
#include "wire/base/util.h"

struct problem {
    char text[1024];
};

/* Cuts what does not fit. Always returns false, so that a check can end in one statement. */
PRINTF_LIKE(2) bool problem_set(struct problem *problem, const char *format, ...);
