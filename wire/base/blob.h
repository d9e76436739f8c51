/* Bytes with several owners, such as a received frame whose batches wait to be written.
 * References are taken and dropped by one thread at a time. */
#pragma once
#include "wire/base/alloc.h"

struct blob {
    size_t references;
    size_t size;
    char bytes[];
};

/* One reference; the bytes are not zeroed. */
static inline struct blob *blob_new(size_t size)
{
    struct blob *blob = xmalloc(sizeof *blob + size);
    blob->references = 1;
    blob->size = size;
    return blob;
}

static inline struct blob *blob_ref(struct blob *blob)
{
    blob->references++;
    return blob;
}

/* Accepts NULL. */
void blob_unref(struct blob *blob);
