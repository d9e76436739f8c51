/* Java's properties format, as people save it: any line ending, a byte-order mark, UTF-8, UTF-16
 * or Latin-1, escapes, continued lines, and '=', ':' or spaces after the key. */
#pragma once
#include "wire/base/arena.h"
#include "wire/base/buf.h"
#include "wire/base/problem.h"
#include "wire/base/vec.h"

/* UTF-8. The value has no white space at either end. */
struct property {
    const char *key;
    const char *value;
    int line;
};

/* All zeroes is an empty set. */
struct properties {
    VEC(struct property) entries; /* In the text's order, repeated keys included. */
    struct arena arena;
};

/* The problem starts with "NAME:LINE: ". Call properties_free() either way. */
bool properties_parse(struct properties *properties, const char *name, struct slice text,
                      struct problem *problem);

/* The last value of key, or NULL. */
const char *properties_get(const struct properties *properties, const char *key);

void properties_free(struct properties *properties);

/* What Kafka makes of a text, as it takes every byte for a character. Appends to out. */
void latin1_to_utf8(struct slice text, struct buf *out);
