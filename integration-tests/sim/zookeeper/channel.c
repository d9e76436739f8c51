#include "integration-tests/sim/zookeeper/channel.h"

#include <errno.h>

#include "os/socket.h"

struct message *message_new(struct sim *sim, enum message_kind kind)
{
    struct message *message = ARENA_NEW(&sim->arena, struct message, 1);
    message->kind = kind;
    return message;
}

void watches_add(struct map *watches, struct sim *sim, struct path_watch added)
{
    struct path_watch *watch = map_get(watches, slice_from(added.path));
    if (!watch) {
        watch = ARENA_NEW(&sim->arena, struct path_watch, 1);
        watch->path = added.path;
        map_add(watches, slice_from(watch->path), watch);
    }
    watch->kinds |= added.kinds;
}

void watches_add_for(struct map *watches, struct sim *sim, const struct message *read)
{
    enum zk_read_kind kind = read->read.kind;
    if (read->kind != MESSAGE_READ || !read->read.watch || kind == ZK_SYNC)
        return;
    struct path_watch watch = {read->path, kind == ZK_CHILDREN ? WATCH_CHILDREN : WATCH_DATA};
    if (read->result.error == ZK_NO_NODE && kind == ZK_EXISTS)
        watch.kinds = WATCH_CREATION;
    else if (read->result.error)
        return;
    watches_add(watches, sim, watch);
}

bool watches_fire(struct map *watches, enum zk_change change, const char *path)
{
    static const unsigned fired_by[] = {
        [ZK_CREATED] = WATCH_DATA | WATCH_CREATION,
        [ZK_DELETED] = WATCH_DATA | WATCH_CREATION | WATCH_CHILDREN,
        [ZK_DATA_CHANGED] = WATCH_DATA | WATCH_CREATION,
        [ZK_CHILDREN_CHANGED] = WATCH_CHILDREN,
    };
    struct path_watch *watch = map_get(watches, slice_from(path));
    if (!watch || !(watch->kinds & fired_by[change]))
        return false;
    watch->kinds &= ~fired_by[change];
    return true;
}

static void flush(struct channel *channel)
{
    struct buf *unsent = &channel->unsent;
    ssize_t sent = socket_send(channel->socket, unsent->data, unsent->len, false);
    if (sent > 0) {
        unsent->len -= (size_t)sent;
        memmove(unsent->data, unsent->data + sent, unsent->len);
    }
    socket_want(channel->socket, SOCKET_READABLE | (unsent->len ? SOCKET_WRITABLE : 0U));
}

static void serve(void *arg, unsigned ready)
{
    struct channel *channel = arg;
    struct socket *socket = channel->socket;
    if (ready & SOCKET_WRITABLE)
        flush(channel);
    while (channel->socket == socket) {
        ssize_t got = socket_receive(socket, channel->partial + channel->partial_len,
                                     sizeof channel->partial - channel->partial_len);
        if (got == -EAGAIN)
            return;
        if (got <= 0) {
            channel_close(channel);
            channel->on_lost(channel->arg);
            return;
        }
        channel->partial_len += (size_t)got;
        if (channel->partial_len == sizeof channel->partial) {
            struct message *message;
            memcpy((void *)&message, channel->partial, sizeof channel->partial);
            channel->partial_len = 0;
            channel->on_message(channel->arg, message);
        }
    }
}

void channel_open(struct channel *channel, struct socket *socket)
{
    channel->socket = socket;
    channel->partial_len = 0;
    socket_on_ready(socket, serve, channel);
    socket_want(socket, SOCKET_READABLE);
}

void channel_send(struct channel *channel, struct message *message)
{
    buf_append(&channel->unsent, (const void *)&message, sizeof channel->partial);
    flush(channel);
}

void channel_close(struct channel *channel)
{
    if (channel->socket)
        socket_close(channel->socket);
    channel->socket = NULL;
    buf_free(&channel->unsent);
}
