/* A borrowed run of bytes, passed by value. A NULL data is Kafka's null, which is not empty. */
#pragma once
#include <string.h>

#include "wire/base/util.h"

struct slice {
    const char *data;
    size_t len;
};

#define SLICE(literal) ((struct slice){"" literal, sizeof(literal) - 1})
#define SLICE_NULL ((struct slice){NULL, 0})
/* The bytes of a variable, as a map key. */
#define SLICE_OF(variable) ((struct slice){(const char *)&(variable), sizeof(variable)})
/* The arguments of "%.*s". */
#define SLICE_ARGS(slice) (int)(slice).len, (slice).data ? (slice).data : ""

/* NULL gives the null slice. */
static inline struct slice slice_from(const char *text)
{
    return (struct slice){text, text ? strlen(text) : 0};
}

/* Compares bytes only, so null equals empty. */
static inline bool slice_equal(struct slice a, struct slice b)
{
    return a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len) == 0);
}

static inline bool slice_is(struct slice a, const char *text)
{
    return slice_equal(a, slice_from(text));
}

static inline struct slice slice_skip(struct slice s, size_t count)
{
    INVARIANT(count <= s.len);
    return count ? (struct slice){s.data + count, s.len - count} : s;
}

static inline bool slice_starts_with(struct slice s, struct slice prefix)
{
    return s.len >= prefix.len && slice_equal((struct slice){s.data, prefix.len}, prefix);
}

int slice_compare(struct slice a, struct slice b);

/* A NUL-terminated copy for free(), or NULL for the null slice. */
char *slice_dup(struct slice s);

/* Without ASCII white space at either end. */
struct slice slice_trim(struct slice s);

/* Takes the text up to the next separator off *rest. Returns false once *rest is used up. */
bool slice_split(struct slice *rest, char separator, struct slice *part);

/* Reads all of s as a decimal number with an optional sign. */
bool slice_to_i64(struct slice s, int64_t *value);
bool slice_to_i32(struct slice s, int32_t *value);
