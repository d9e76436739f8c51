/* Cuts what a socket receives into size-prefixed frames. All zeroes is an empty inbox. */
#pragma once
#include "net/stream.h"

/* Without its size prefix. Whoever keeps it takes a reference to owner. */
struct frame {
    struct blob *owner;
    char *data;
    size_t len;
};

struct inbox {
    struct blob *blob; /* Holds what is received and not yet taken, from start to end. */
    size_t start;
    size_t end;
    bool is_private; /* Not the shared landing buffer. */
    bool expects_large;
};

/* Receives once. The inbox must hold no whole frame, and the size of a partial one must have been
 * checked. Returns the bytes received, 0 if the peer has closed, or a negative errno. */
ssize_t inbox_receive(struct inbox *inbox, struct net *net, struct stream *stream);

/* The size that the next frame claims, once its prefix is here. */
bool inbox_next_size(const struct inbox *inbox, int32_t *size);

/* The next frame, if all of it is here. It lasts until inbox_drop() or inbox_park(). */
bool inbox_peek(const struct inbox *inbox, struct frame *frame);
void inbox_drop(struct inbox *inbox, struct frame frame);

/* Call before returning to the loop: what is left must not pin the shared buffer. */
void inbox_park(struct inbox *inbox);

void inbox_free(struct inbox *inbox);
