/* The transactions in a log: those that hold readers back, and those that were aborted. All zeroes
 * is an empty table. One thread at a time. */
#pragma once
#include "log/io.h"
#include "log/producers.h"

struct abort_entry {
    int64_t producer_id;
    int64_t first_offset;
    int64_t marker_offset;
    int64_t stable_offset; /* No transaction that starts below it ends later. */
};

struct aborts {
    VEC(struct abort_entry) entries; /* By marker. */
};

struct ended_transaction {
    int64_t first_offset;
    int64_t marker_offset;
};

struct transactions {
    VEC(struct log_transaction) open; /* By first offset. */
    /* Whose marker is not committed. Both columns rise: the others could hold nobody back. */
    VEC(struct ended_transaction) ended;
    struct aborts aborts;
};

/* Takes over the open transactions of a snapshot. */
void transactions_resume(struct transactions *transactions, const struct producers *producers);
/* Takes note, in both tables, of a batch that has a producer id and its offsets. */
void transactions_record(struct transactions *transactions, struct producers *producers,
                         const struct batch_header *header, struct slice batch);
/* The last stable offset. Forgets the ended transactions that no longer matter to it. */
int64_t transactions_stable_offset(struct transactions *transactions, int64_t high_watermark);
void transactions_free(struct transactions *transactions);

/* A view of those whose markers lie in a range of offsets. */
struct abort_range {
    const struct abort_entry *entries;
    size_t count;
};

struct abort_range aborts_between(const struct aborts *aborts, int64_t offset, int64_t end_offset);
/* Puts others in their place. */
void aborts_replace(struct aborts *aborts, int64_t offset, int64_t end_offset,
                    struct abort_range others);
/* Gives the chunk those that may have records from offset to its end. */
void aborts_collect(const struct aborts *aborts, int64_t offset, struct log_chunk *chunk);

/* These two on a worker. The first writes a segment's .txnindex as part of the next commit. The
 * second adds its entries below end_offset, and returns false if it is damaged. */
void aborts_write(struct io *io, const char *path, struct abort_range range);
bool aborts_read(struct io *io, const char *path, int64_t base, int64_t next_base,
                 int64_t end_offset, struct aborts *aborts);
