/* Settings as texts, the way that ZooKeeper keeps them for one topic or broker. */
#pragma once
#include "wire/base/slice.h"
#include "wire/base/vec.h"

struct override {
    char *name;
    char *value;
};

/* All zeroes is an empty set. */
struct overrides {
    VEC(struct override) entries; /* Distinct names, in the order first set. */
};

/* NULL if absent. */
const char *overrides_get(const struct overrides *overrides, const char *name);

/* Copies both, and replaces an earlier value. */
void overrides_set(struct overrides *overrides, struct slice name, struct slice value);
void overrides_remove(struct overrides *overrides, struct slice name);

bool overrides_equal(const struct overrides *a, const struct overrides *b);

/* Leaves it empty and usable. */
void overrides_free(struct overrides *overrides);
