#pragma once
#include <stdint.h>

/* For "%zu partition%s". */
static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
