#include "net/outbox.h"

#include <errno.h>

enum {
    STAGING_BYTES = 128 * 1024,
    /* Copying a range this small costs less than the two sends that it saves. */
    COPIED_RANGE_BYTES = 32 * 1024,
};

/* The rest of one run of memory or of one file range. */
struct piece {
    const char *memory; /* NULL for a range. */
    struct shared_file *file;
    int64_t position;
    size_t len; /* 0 at the chain's end. */
};

static struct piece piece_at(const struct chain *chain, struct outbox_position at)
{
    size_t memory_end = chain->memory.len;
    if (at.splice < chain->splices.count) {
        const struct chain_splice *splice = &chain->splices.items[at.splice];
        if (splice->at == at.memory)
            return (struct piece){.file = splice->range.file,
                                  .position = splice->range.position + (int64_t)at.splice_bytes,
                                  .len = splice->range.len - at.splice_bytes};
        memory_end = splice->at;
    }
    return (struct piece){.memory = buf_slice(&chain->memory).data + at.memory,
                          .len = memory_end - at.memory};
}

static void advance(const struct chain *chain, struct outbox_position *at, size_t bytes)
{
    while (bytes) {
        struct piece piece = piece_at(chain, *at);
        size_t step = min_size(bytes, piece.len);
        bytes -= step;
        if (piece.memory) {
            at->memory += step;
        } else if (step < piece.len) {
            at->splice_bytes += step;
        } else {
            at->splice++;
            at->splice_bytes = 0;
        }
    }
}

static bool is_copied(struct piece piece, const struct stream *stream)
{
    return piece.len &&
           (piece.len <= COPIED_RANGE_BYTES || (!piece.memory && !stream_is_plain(stream)));
}

/* Joins the pieces that come next and must be copied, and sends them at once. */
static ssize_t send_joined(struct outbox *outbox, struct stream *stream)
{
    struct net_scratch *scratch = stream_scratch(stream);
    if (!scratch->staging)
        scratch->staging = xmalloc(STAGING_BYTES);

    struct outbox_position at = outbox->sent;
    struct piece piece = piece_at(&outbox->chain, at);
    size_t len = 0;
    ssize_t count = 0;
    while (is_copied(piece, stream) && len < STAGING_BYTES) {
        count = (ssize_t)min_size(piece.len, STAGING_BYTES - len);
        if (piece.memory)
            memcpy(scratch->staging + len, piece.memory, (size_t)count);
        else
            count = stream_read_file(stream,
                                     (struct file_range){piece.file, piece.position, (size_t)count},
                                     scratch->staging + len);
        if (count < 0)
            break;
        len += (size_t)count;
        advance(&outbox->chain, &at, (size_t)count);
        piece = piece_at(&outbox->chain, at);
    }
    if (count < 0 && (count != -EAGAIN || !len))
        return count;
    return stream_send(stream, scratch->staging, len, piece.len != 0);
}

static ssize_t send_some(struct outbox *outbox, struct stream *stream, struct piece piece)
{
    bool ranges_left = outbox->sent.splice < outbox->chain.splices.count;
    if (ranges_left && is_copied(piece, stream))
        return send_joined(outbox, stream);
    if (piece.memory)
        return stream_send(stream, piece.memory, piece.len, ranges_left);

    outbox->lent_pages = true;
    ssize_t sent = stream_send_file(stream, piece.file->fd, piece.position, piece.len);
    return sent ? sent : -EIO;
}

/* Any thread: it neither pins nor frees. */
static int send_all(struct outbox *outbox, struct stream *stream)
{
    for (struct piece piece; (piece = piece_at(&outbox->chain, outbox->sent)).len;) {
        ssize_t sent = send_some(outbox, stream, piece);
        if (sent < 0)
            return (int)sent;
        size_t memory_before = outbox->sent.memory;
        advance(&outbox->chain, &outbox->sent, (size_t)sent);
        outbox->moved_bytes += outbox->sent.memory - memory_before;
    }
    return 0;
}

struct flight {
    struct outbox *home;
    struct outbox outbox;
    int err;
};

static void fly(void *arg, struct stream *stream)
{
    struct flight *flight = arg;
    flight->err = send_all(&flight->outbox, stream);
}

static void land(void *arg)
{
    struct flight *flight = arg;
    struct outbox *home = flight->home;
    home->flight = NULL;
    home->flight_err = flight->err;
    home->lent_pages |= flight->outbox.lent_pages;
    home->moved_bytes += flight->outbox.moved_bytes;
    if (flight->err == -EAGAIN) {
        chain_move_to_end(&flight->outbox.chain, &home->chain);
        home->chain = flight->outbox.chain;
        home->sent = flight->outbox.sent;
    } else {
        chain_free(&flight->outbox.chain);
    }
    free(flight);
}

static void take_off(struct outbox *outbox, struct stream *stream)
{
    struct flight *flight = outbox->flight = NEW(struct flight);
    *flight =
        (struct flight){.home = outbox, .outbox = {.chain = outbox->chain, .sent = outbox->sent}};
    outbox->chain = (struct chain){0};
    outbox->sent = (struct outbox_position){0};
    stream_lend(stream, (struct stream_errand){SOCKET_WRITABLE, fly, land, flight});
}

int outbox_flush(struct outbox *outbox, struct stream *stream)
{
    size_t bytes = chain_len(&outbox->chain);
    int err = outbox->flight_err;
    outbox->flight_err = 0;
    if (err)
        return err;
    if (outbox->flight || (bytes && stream_is_lent(stream)))
        return -EAGAIN;
    if (bytes && stream_is_worth_lending(stream, SOCKET_WRITABLE, bytes)) {
        take_off(outbox, stream);
        return -EAGAIN;
    }
    err = send_all(outbox, stream);
    if (!err)
        outbox_free(outbox);
    return err;
}

size_t outbox_heap_bytes(const struct outbox *outbox)
{
    return chain_heap_bytes(&outbox->chain) +
           (outbox->flight ? chain_heap_bytes(&outbox->flight->outbox.chain) : 0);
}

bool outbox_depends_on_files(const struct outbox *outbox)
{
    return outbox->lent_pages || outbox->chain.splices.count ||
           (outbox->flight && outbox->flight->outbox.chain.splices.count);
}

void outbox_free(struct outbox *outbox)
{
    INVARIANT(!outbox->flight);
    chain_free(&outbox->chain);
    outbox->sent = (struct outbox_position){0};
    outbox->flight_err = 0;
}
