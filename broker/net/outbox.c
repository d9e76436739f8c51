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
static ssize_t send_joined(struct outbox *outbox, struct net *net, struct stream *stream)
{
    if (!net->staging)
        net->staging = xmalloc(STAGING_BYTES);

    struct outbox_position at = outbox->sent;
    struct piece piece = piece_at(&outbox->chain, at);
    size_t len = 0;
    ssize_t count = 0;
    while (is_copied(piece, stream) && len < STAGING_BYTES) {
        count = (ssize_t)min_size(piece.len, STAGING_BYTES - len);
        if (piece.memory)
            memcpy(net->staging + len, piece.memory, (size_t)count);
        else
            count = stream_read_file(stream,
                                     (struct file_range){piece.file, piece.position, (size_t)count},
                                     net->staging + len);
        if (count < 0)
            break;
        len += (size_t)count;
        advance(&outbox->chain, &at, (size_t)count);
        piece = piece_at(&outbox->chain, at);
    }
    if (count < 0 && (count != -EAGAIN || !len))
        return count;
    return stream_send(stream, net->staging, len, piece.len != 0);
}

static ssize_t send_some(struct outbox *outbox, struct net *net, struct stream *stream,
                         struct piece piece)
{
    bool ranges_left = outbox->sent.splice < outbox->chain.splices.count;
    if (ranges_left && is_copied(piece, stream))
        return send_joined(outbox, net, stream);
    if (piece.memory)
        return stream_send(stream, piece.memory, piece.len, ranges_left);

    outbox->lent_pages = true;
    ssize_t sent = stream_send_file(stream, piece.file->fd, piece.position, piece.len);
    return sent ? sent : -EIO;
}

int outbox_flush(struct outbox *outbox, struct net *net, struct stream *stream)
{
    for (struct piece piece; (piece = piece_at(&outbox->chain, outbox->sent)).len;) {
        ssize_t sent = send_some(outbox, net, stream, piece);
        if (sent < 0)
            return (int)sent;
        advance(&outbox->chain, &outbox->sent, (size_t)sent);
    }
    outbox_free(outbox);
    return 0;
}

void outbox_free(struct outbox *outbox)
{
    chain_free(&outbox->chain);
    outbox->sent = (struct outbox_position){0};
}
