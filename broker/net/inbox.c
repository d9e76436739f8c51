#include "net/inbox.h"

#include "wire/base/bytes.h"
#include "wire/frame.h"

enum {
    LANDING_BYTES = 256 * 1024,
    LANDING_LEAST_ROOM = 96 * 1024,
    /* A larger frame is received into memory of its own. */
    LARGE_FRAME_BYTES = 64 * 1024,
    /* Enough to learn the size of a frame that will be moved if it is large. */
    PROBE_BYTES = 2048,
    /* Past this, memory follows the bytes that arrive rather than the size that was claimed. */
    TRUSTED_SIZE_BYTES = 4 * 1024 * 1024,
};

static size_t held(const struct inbox *inbox)
{
    return inbox->end - inbox->start;
}

/* Copies what is held to an offset in blob, and takes over the caller's reference to that. */
static void move_to(struct inbox *inbox, struct blob *blob, size_t offset, bool is_private)
{
    size_t len = held(inbox);
    if (len)
        memcpy(blob->bytes + offset, inbox->blob->bytes + inbox->start, len);
    blob_unref(inbox->blob);
    inbox->blob = blob;
    inbox->start = offset;
    inbox->end = offset + len;
    inbox->is_private = is_private;
}

static size_t prepare_private(struct inbox *inbox, size_t frame_bytes)
{
    if (!inbox->is_private || inbox->end == inbox->blob->size) {
        /* With the next frame's prefix, which spares that frame a probe. */
        size_t wanted = frame_bytes + FRAME_PREFIX_BYTES;
        size_t earned = max_size(TRUSTED_SIZE_BYTES, held(inbox) * 4);
        move_to(inbox, blob_new(min_size(wanted, earned)), 0, true);
    }
    return inbox->blob->size - inbox->end;
}

static size_t prepare_landing(struct inbox *inbox, struct net *net)
{
    if (!net->landing || net->landing->references == 1)
        net->landing_used = 0;
    if (!net->landing || LANDING_BYTES - net->landing_used < LANDING_LEAST_ROOM) {
        blob_unref(net->landing);
        net->landing = blob_new(LANDING_BYTES);
        net->landing_used = 0;
    }
    move_to(inbox, blob_ref(net->landing), net->landing_used, false);
    return inbox->expects_large ? PROBE_BYTES : LANDING_BYTES - inbox->end;
}

ssize_t inbox_receive(struct inbox *inbox, struct net *net, struct stream *stream)
{
    int32_t size = 0;
    if (inbox_next_size(inbox, &size))
        inbox->expects_large = size > LARGE_FRAME_BYTES;
    size_t room = size > LARGE_FRAME_BYTES
                      ? prepare_private(inbox, FRAME_PREFIX_BYTES + (size_t)size)
                      : prepare_landing(inbox, net);

    ssize_t received = stream_receive(stream, inbox->blob->bytes + inbox->end, room);
    if (received > 0)
        inbox->end += (size_t)received;
    if (!inbox->is_private)
        net->landing_used = inbox->end;
    return received;
}

bool inbox_next_size(const struct inbox *inbox, int32_t *size)
{
    if (held(inbox) < FRAME_PREFIX_BYTES)
        return false;
    *size = load_i32(inbox->blob->bytes + inbox->start);
    return true;
}

bool inbox_peek(const struct inbox *inbox, struct frame *frame)
{
    int32_t size;
    if (!inbox_next_size(inbox, &size) || size < 0 ||
        held(inbox) - FRAME_PREFIX_BYTES < (size_t)size)
        return false;
    *frame = (struct frame){.owner = inbox->blob,
                            .data = inbox->blob->bytes + inbox->start + FRAME_PREFIX_BYTES,
                            .len = (size_t)size};
    return true;
}

void inbox_drop(struct inbox *inbox, struct frame frame)
{
    inbox->start += FRAME_PREFIX_BYTES + frame.len;
    inbox->expects_large = frame.len > LARGE_FRAME_BYTES;
}

void inbox_park(struct inbox *inbox)
{
    if (!held(inbox))
        inbox_free(inbox);
    else if (!inbox->is_private || inbox->start > held(inbox))
        move_to(inbox, blob_new(held(inbox)), 0, true);
}

void inbox_free(struct inbox *inbox)
{
    blob_unref(inbox->blob);
    *inbox = (struct inbox){.expects_large = inbox->expects_large};
}
