#include "net/inbox.h"

#include "wire/base/bytes.h"
#include "wire/frame.h"

enum {
    LANDING_BYTES = 256 * 1024,
    LANDING_LEAST_ROOM = 96 * 1024,
    /* A larger frame is received into memory of its own. */
    LARGE_FRAME_BYTES = 64 * 1024,
    /* Past this, memory follows the bytes that arrive rather than the size that was claimed. */
    TRUSTED_SIZE_BYTES = 4 * 1024 * 1024,
};

/* Copies what is held to an offset in blob, and takes over the caller's reference to that. */
static void move_to(struct inbox *inbox, struct blob *blob, size_t offset, bool is_private)
{
    size_t len = inbox_held(inbox);
    if (len)
        memcpy(blob->bytes + offset, inbox->blob->bytes + inbox->start, len);
    blob_unref(inbox->blob);
    inbox->blob = blob;
    inbox->start = offset;
    inbox->end = offset + len;
    inbox->is_private = is_private;
}

/* With the next frame's prefix, which spares that frame a probe. */
size_t inbox_frame_room(const struct inbox *inbox)
{
    return (size_t)load_i32(inbox->blob->bytes + inbox->start) + 2 * (size_t)FRAME_PREFIX_BYTES;
}

int16_t inbox_next_api_key(const struct inbox *inbox)
{
    return load_i16(inbox->blob->bytes + inbox->start + FRAME_PREFIX_BYTES);
}

void inbox_reserve(struct inbox *inbox, size_t capacity)
{
    INVARIANT(capacity > inbox_held(inbox));
    move_to(inbox, blob_new(capacity), 0, true);
}

ssize_t inbox_fill(struct inbox *inbox, struct stream *stream)
{
    ssize_t received =
        stream_receive(stream, inbox->blob->bytes + inbox->end, inbox->blob->size - inbox->end);
    if (received > 0)
        inbox->end += (size_t)received;
    return received;
}

static size_t trusted_room(const struct inbox *inbox)
{
    return min_size(inbox_frame_room(inbox), max_size(TRUSTED_SIZE_BYTES, inbox_held(inbox) * 4));
}

size_t inbox_next_growth(const struct inbox *inbox)
{
    int32_t size;
    if (!inbox_next_size(inbox, &size) || size <= LARGE_FRAME_BYTES)
        return LANDING_BYTES;
    return inbox_has_room(inbox) ? 0 : trusted_room(inbox);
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
    return inbox->expects_large ? INBOX_PROBE_BYTES : LANDING_BYTES - inbox->end;
}

ssize_t inbox_receive(struct inbox *inbox, struct net *net, struct stream *stream)
{
    int32_t size = 0;
    if (inbox_next_size(inbox, &size))
        inbox->expects_large = size > LARGE_FRAME_BYTES;
    if (size > LARGE_FRAME_BYTES) {
        if (!inbox_has_room(inbox))
            inbox_reserve(inbox, trusted_room(inbox));
        return inbox_fill(inbox, stream);
    }
    size_t room = prepare_landing(inbox, net);
    ssize_t received = stream_receive(stream, inbox->blob->bytes + inbox->end, room);
    if (received > 0)
        inbox->end += (size_t)received;
    net->landing_used = inbox->end;
    return received;
}

bool inbox_next_size(const struct inbox *inbox, int32_t *size)
{
    if (inbox_held(inbox) < FRAME_PREFIX_BYTES)
        return false;
    *size = load_i32(inbox->blob->bytes + inbox->start);
    return true;
}

bool inbox_peek(const struct inbox *inbox, struct frame *frame)
{
    int32_t size;
    if (!inbox_next_size(inbox, &size) || size < 0 ||
        inbox_held(inbox) - FRAME_PREFIX_BYTES < (size_t)size)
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
    if (!inbox_held(inbox))
        inbox_free(inbox);
    else if (!inbox->is_private || inbox->start > inbox_held(inbox))
        move_to(inbox, blob_new(inbox_held(inbox)), 0, true);
}

void inbox_free(struct inbox *inbox)
{
    blob_unref(inbox->blob);
    *inbox = (struct inbox){.expects_large = inbox->expects_large};
}
