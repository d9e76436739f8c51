/* Cuts what a socket receives into size-prefixed frames. All zeroes is an empty inbox. */
#pragma once
#include "net/stream.h"

/* Without its size prefix. Whoever keeps it takes a reference to owner. */
struct frame {
    struct blob *owner;
    char *data;
    size_t len;
};

/* Enough to learn the size of a frame that will be moved if it is large. */
enum {
    INBOX_PROBE_BYTES = 2048
};

struct inbox {
    struct blob *blob; /* Holds what is received and not yet taken, from start to end. */
    size_t start;
    size_t end;
    bool is_private; /* Not the shared landing buffer. */
    bool expects_large;
    enum {
        INBOX_AT_REST,
        INBOX_FILLING, /* An I/O thread has the room behind end, and the outcome. */
        INBOX_FILLED,
    } phase;
    ssize_t outcome; /* Of the last receive. */
};

/* Receives once. The inbox must hold no whole frame, and the size of a partial one must have been
 * checked. Returns the bytes received, 0 if the peer has closed, or a negative errno. */
ssize_t inbox_receive(struct inbox *inbox, struct net *net, struct stream *stream);

/* An I/O thread may go on with a receive that gave -EAGAIN. The stream is then reported readable,
 * and this gives what the receive would have, once. */
static inline bool inbox_take_outcome(struct inbox *inbox, ssize_t *outcome)
{
    if (inbox->phase != INBOX_FILLED)
        return false;
    inbox->phase = INBOX_AT_REST;
    *outcome = inbox->outcome;
    return true;
}

/* The most that inbox_receive() would add to inbox_own_bytes(). */
size_t inbox_next_growth(const struct inbox *inbox);

/* In place of inbox_receive(), for a caller that decides what memory the inbox gets. */
void inbox_reserve(struct inbox *inbox, size_t capacity);
ssize_t inbox_fill(struct inbox *inbox, struct stream *stream);

/* The capacity that all of the next frame takes, and its API key. Its first bytes must be here. */
size_t inbox_frame_room(const struct inbox *inbox);
int16_t inbox_next_api_key(const struct inbox *inbox);

static inline size_t inbox_held(const struct inbox *inbox)
{
    return inbox->end - inbox->start;
}

static inline size_t inbox_own_bytes(const struct inbox *inbox)
{
    return inbox->is_private ? inbox->blob->size : 0;
}

static inline bool inbox_has_room(const struct inbox *inbox)
{
    return inbox->end < inbox_own_bytes(inbox);
}

/* The size that the next frame claims, once its prefix is here. */
bool inbox_next_size(const struct inbox *inbox, int32_t *size);

/* The next frame, if all of it is here. It lasts until inbox_drop() or inbox_park(). */
bool inbox_peek(const struct inbox *inbox, struct frame *frame);
void inbox_drop(struct inbox *inbox, struct frame frame);

/* Call before returning to the loop: what is left must not pin the shared buffer. */
void inbox_park(struct inbox *inbox);

/* Once its stream is closed. */
void inbox_free(struct inbox *inbox);
