/* Sets of names, as maps from each name to its own copy. */
#pragma once
#include "wire/base/map.h"

/* Returns whether it is new. */
bool names_add(struct map *names, struct slice name);
/* Also for any other map whose values are allocations that hold their own keys. */
void names_free(struct map *names);
