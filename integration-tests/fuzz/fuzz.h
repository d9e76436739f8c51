/* Each file under targets/ adds one libFuzzer target to odradek-fuzz, which runs the one that
 * --target=NAME picks. A target fails by a sanitizer's report, a leak or a broken INVARIANT. */
#pragma once
#include "wire/base/buf.h"
#include "wire/base/list.h"

struct fuzz_target {
    const char *name;
    void (*run)(struct slice input);
    /* Optional, for inputs that changes of bytes alone would seldom leave readable. */
    void (*mutate)(struct buf *input);
    struct list link;
};

void fuzz_target_add(struct fuzz_target *target);

#define FUZZ_TARGET(...)                                      \
    __attribute__((constructor)) static void add_target(void) \
    {                                                         \
        static struct fuzz_target target = {__VA_ARGS__};     \
        fuzz_target_add(&target);                             \
    }

/* Lets the sanitizer see each byte that a parser says it has found. */
void fuzz_touch(struct slice bytes);

/* For mutators. */

size_t fuzz_below(size_t limit);

static inline bool fuzz_one_in(size_t count)
{
    return fuzz_below(count) == 0;
}

#define FUZZ_PICK(array) ((array)[fuzz_below(COUNT_OF(array))])

/* One of libFuzzer's own changes. */
void fuzz_mutate_bytes(struct buf *bytes);
