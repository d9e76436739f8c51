#include "net/inbox.h"

#include <errno.h>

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

static ssize_t receive_now(struct inbox *inbox, struct stream *stream, size_t room)
{
    inbox->outcome = stream_receive(stream, inbox->blob->bytes + inbox->end, room);
    inbox->end += (size_t)max_i64(inbox->outcome, 0);
    return inbox->outcome;
}

/* TLS gives a few records at a time. An end or a failure that follows them will show again. */
static void fill_on_thread(void *arg, struct stream *stream)
{
    struct inbox *inbox = arg;
    size_t end = inbox->end;
    ssize_t count;
    do {
        count = stream_receive(stream, inbox->blob->bytes + end, inbox->blob->size - end);
        end += (size_t)max_i64(count, 0);
    } while (count > 0 && end < inbox->blob->size && !stream_is_plain(stream));
    inbox->outcome = end > inbox->end ? (ssize_t)(end - inbox->end) : count;
}

static void filled(void *arg)
{
    struct inbox *inbox = arg;
    inbox->end += (size_t)max_i64(inbox->outcome, 0);
    inbox->phase = INBOX_FILLED;
}

ssize_t inbox_fill(struct inbox *inbox, struct stream *stream)
{
    size_t room = inbox->blob->size - inbox->end;
    if (!stream_is_worth_lending(stream, SOCKET_READABLE, room))
        return receive_now(inbox, stream, room);
    inbox->phase = INBOX_FILLING;
    stream_lend(stream, (struct stream_errand){SOCKET_READABLE, fill_on_thread, filled, inbox});
    return -EAGAIN;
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
    /* Where smaller frames pour in, an I/O thread takes them, and needs memory of its own. */
    size_t lately = (size_t)max_i64(inbox->outcome, 0);
    if (!inbox->expects_large && stream_is_worth_lending(stream, SOCKET_READABLE, lately)) {
        inbox_reserve(inbox, min_size(inbox_held(inbox) + 2 * lately, LANDING_BYTES));
        return inbox_fill(inbox, stream);
    }
    ssize_t received = receive_now(inbox, stream, prepare_landing(inbox, net));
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
    if (inbox->phase == INBOX_FILLING)
        return;
    if (!inbox_held(inbox))
        inbox_free(inbox);
    else if (!inbox->is_private || inbox->start > inbox_held(inbox))
        move_to(inbox, blob_new(inbox_held(inbox)), 0, true);
}

void inbox_free(struct inbox *inbox)
{
    blob_unref(inbox->blob);
    *inbox = (struct inbox){.expects_large = inbox->expects_large, .outcome = inbox->outcome};
}
