/* What libFuzzer calls. */
#include <check.h>
#include <stdio.h>
#include <stdlib.h>

#include "integration-tests/fuzz/fuzz.h"
#include "wire/base/map.h"

#define TARGET_OPTION "--target="

enum {
    GROWTH_BYTES = 256 /* In one mutation. */
};

/* NOLINTBEGIN(readability-identifier-naming): libFuzzer chose these names. */
int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
/* NOLINTEND(readability-identifier-naming) */

static struct list targets = {&targets, &targets};
static const struct fuzz_target *chosen;
static uint64_t random_state;

void fuzz_target_add(struct fuzz_target *target)
{
    list_append(&targets, &target->link);
}

void fuzz_touch(struct slice bytes)
{
    free(slice_dup(bytes));
}

size_t fuzz_below(size_t limit)
{
    random_state++;
    return hash_bytes(SLICE_OF(random_state), 0) % limit;
}

void fuzz_mutate_bytes(struct buf *bytes)
{
    buf_reserve(bytes, GROWTH_BYTES);
    bytes->len = LLVMFuzzerMutate((uint8_t *)bytes->data, bytes->len, bytes->len + GROWTH_BYTES);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    for (int i = 1; i < *argc; i++)
        LIST_EACH (target, &targets, struct fuzz_target, link)
            if (slice_starts_with(slice_from((*argv)[i]), SLICE(TARGET_OPTION)) &&
                strcmp((*argv)[i] + strlen(TARGET_OPTION), target->name) == 0)
                chosen = target;
    if (chosen)
        return 0;
    fprintf(stderr, "Give " TARGET_OPTION "NAME, with one of:");
    LIST_EACH (target, &targets, struct fuzz_target, link)
        fprintf(stderr, " %s", target->name);
    fprintf(stderr, "\n");
    exit(2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    chosen->run((struct slice){(const char *)data, size});
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    if (!chosen->mutate)
        return LLVMFuzzerMutate(data, size, max_size);
    random_state = (uint64_t)seed << 32;
    struct buf input = {0};
    buf_append(&input, data, size);
    chosen->mutate(&input);
    size = min_size(input.len, max_size);
    memcpy(data, buf_slice(&input).data, size);
    buf_free(&input);
    return size;
}

/* The unit tests' helpers report through these two of Check's, whose own need its runner. */

void _mark_point(UNUSED const char *file, UNUSED int line) /* NOLINT: Check's name. */
{
}

void _ck_assert_failed(const char *file, int line, const char *expr, /* NOLINT: Check's name. */
                       UNUSED const char *msg, ...)
{
    invariant_failed(expr, file, line);
}
