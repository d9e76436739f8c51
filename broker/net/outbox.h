/* Sends a chain, over as many turns as the socket needs. All zeroes is an empty outbox. */
#pragma once
#include "net/stream.h"
#include "wire/base/chain.h"

struct outbox_position {
    size_t memory;       /* Bytes of the chain's memory that are behind it. */
    size_t splice;       /* Whole splices likewise. */
    size_t splice_bytes; /* Bytes of the next splice likewise. */
};

struct outbox {
    struct chain chain; /* May grow at any time. */
    struct outbox_position sent;
    struct flight *flight; /* What came before the chain, while an I/O thread sends it. */
    int flight_err;        /* What the next flush is to return. */
    bool lent_pages;       /* The socket was given a file's pages, and may still hold them. */
    size_t moved_bytes;    /* Of memory, since its owner last cleared this. */
};

/* Returns 0 once all is sent and released, -EAGAIN, or why the connection must close. An I/O thread
 * may go on after -EAGAIN; either way, call it again when the stream is writable. */
int outbox_flush(struct outbox *outbox, struct stream *stream);

size_t outbox_heap_bytes(const struct outbox *outbox);

/* Whether a change to a file could still alter what the peer receives. */
bool outbox_depends_on_files(const struct outbox *outbox);

/* Once its stream is closed. */
void outbox_free(struct outbox *outbox);
