/* A simulated file's bytes, twice over: as the page cache has them, and as the disk does. */
#pragma once
#include "integration-tests/sim/world/sim.h"

/* Smaller than a kernel's, so that small files tear too. */
enum {
    PAGE_BYTES = 1024
};

/* Shared with the sockets that it was sent to, which see later writes to it. */
struct page {
    int references;
    char bytes[PAGE_BYTES];
};

/* Accepts NULL. */
void page_unref(struct page *page);

struct page_slot {
    struct page *cached; /* NULL while cold, or all zeroes. */
    struct page *stored; /* NULL for all zeroes. */
    bool dirty;
};

/* All zeroes is an empty file. */
struct contents {
    VEC(struct page_slot) slots;
    int64_t size;
    int64_t stored_size;
    int64_t lowest_size; /* Since the last sync. What is stored beyond it was truncated away. */
};

/* What becomes of all that was not synced when a host goes down. */
enum loss {
    LOSE_NOTHING,    /* Only the process died: the page cache stays, and stays unsynced. */
    LOSE_EVERYTHING, /* Files and folders are as last synced. */
    LOSE_FILE_DATA,  /* Names were written, as by a journal, and files are as last synced. */
    LOSE_TAILS,      /* Each file keeps some prefix of its writes; names, of their changes. */
    LOSE_AT_RANDOM,  /* Any page may be old, new or torn, and any change of a name undone. */
    LOSS_KINDS
};

/* The range must lie within the file. */
void contents_read(struct contents *contents, void *into, size_t len, int64_t position);
/* Likewise, but leaves cold pages cold. */
void contents_peek(const struct contents *contents, void *into, size_t len, int64_t position);
bool contents_are_cached(const struct contents *contents, size_t len, int64_t position);
/* The cached page that holds position, which is read in if cold. */
struct page *contents_page(struct contents *contents, int64_t position);

void contents_write(struct contents *contents, const void *from, size_t len, int64_t position);
void contents_resize(struct contents *contents, int64_t size);

void contents_sync(struct contents *contents);
/* As Linux does when writeback fails: the pages count as clean, but never reach the disk. */
void contents_fail_sync(struct contents *contents);
void contents_drop_clean_pages(struct contents *contents);
void contents_lose_power(struct contents *contents, struct sim *sim, enum loss loss);
void contents_free(struct contents *contents);
