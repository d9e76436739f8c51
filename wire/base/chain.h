/* Bytes to send: memory, with ranges of files spliced in. State thread only. */
#pragma once
#include "wire/base/buf.h"
#include "wire/base/vec.h"

/* An open file that stays open, even once deleted, while anyone holds a pin on it. */
struct shared_file {
    int fd;
    uint32_t pins;
    void (*on_unpinned)(struct shared_file *file); /* Runs when the last pin goes. */
};

struct file_range {
    struct shared_file *file; /* NULL for no bytes. */
    int64_t position;
    size_t len;
};

static inline void shared_file_pin(struct shared_file *file)
{
    file->pins++;
}

/* Accepts NULL. */
static inline void shared_file_unpin(struct shared_file *file)
{
    if (file && --file->pins == 0)
        file->on_unpinned(file);
}

struct chain_splice {
    size_t at; /* How many bytes of memory precede the range. */
    struct file_range range;
};

/* All zeroes is an empty chain. Add memory through the buf. */
struct chain {
    struct buf memory;
    VEC(struct chain_splice) splices;
    size_t file_bytes;
};

static inline size_t chain_len(const struct chain *chain)
{
    return chain->memory.len + chain->file_bytes;
}

static inline size_t chain_heap_bytes(const struct chain *chain)
{
    return chain->memory.capacity + chain->splices.count * sizeof(struct chain_splice);
}

/* Takes a pin of its own. */
void chain_add_range(struct chain *chain, struct file_range range);

/* Leaves from empty. Its pins go along. */
void chain_move_to_end(struct chain *to, struct chain *from);

/* Drops the pins. Leaves it empty and usable. */
void chain_free(struct chain *chain);
