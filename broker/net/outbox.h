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
    bool lent_pages; /* The socket was given a file's pages, and may still hold them. */
};

/* Returns 0 once all is sent and released, -EAGAIN, or why the connection must close. */
int outbox_flush(struct outbox *outbox, struct net *net, struct stream *stream);

static inline size_t outbox_unsent_memory(const struct outbox *outbox)
{
    return outbox->chain.memory.len - outbox->sent.memory;
}

/* Whether a change to a file could still alter what the peer receives. */
static inline bool outbox_depends_on_files(const struct outbox *outbox)
{
    return outbox->lent_pages || outbox->chain.splices.count;
}

void outbox_free(struct outbox *outbox);
