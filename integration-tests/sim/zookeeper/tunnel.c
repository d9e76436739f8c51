#include "integration-tests/sim/zookeeper/tunnel.h"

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

static void flush(struct tunnel *tunnel)
{
    struct buf *unsent = &tunnel->unsent;
    ssize_t sent = socket_send(tunnel->socket, unsent->data, unsent->len, false);
    if (sent > 0) {
        unsent->len -= (size_t)sent;
        memmove(unsent->data, unsent->data + sent, unsent->len);
    }
    socket_want(tunnel->socket, SOCKET_READABLE | (unsent->len ? SOCKET_WRITABLE : 0U));
}

static void serve(void *arg, unsigned ready)
{
    struct tunnel *tunnel = arg;
    struct socket *socket = tunnel->socket;
    if (ready & SOCKET_WRITABLE)
        flush(tunnel);
    while (tunnel->socket == socket) {
        ssize_t got = socket_receive(socket, tunnel->partial + tunnel->partial_len,
                                     sizeof tunnel->partial - tunnel->partial_len);
        if (got == -EAGAIN)
            return;
        if (got <= 0) {
            tunnel_close(tunnel);
            tunnel->on_lost(tunnel->arg);
            return;
        }
        tunnel->partial_len += (size_t)got;
        if (tunnel->partial_len == sizeof tunnel->partial) {
            struct message *message;
            memcpy((void *)&message, tunnel->partial, sizeof tunnel->partial);
            tunnel->partial_len = 0;
            tunnel->on_message(tunnel->arg, message);
        }
    }
}

void tunnel_open(struct tunnel *tunnel, struct socket *socket)
{
    tunnel->socket = socket;
    tunnel->partial_len = 0;
    socket_on_ready(socket, serve, tunnel);
    socket_want(socket, SOCKET_READABLE);
}

void tunnel_send(struct tunnel *tunnel, struct message *message)
{
    buf_append(&tunnel->unsent, (const void *)&message, sizeof tunnel->partial);
    flush(tunnel);
}

void tunnel_close(struct tunnel *tunnel)
{
    if (tunnel->socket)
        socket_close(tunnel->socket);
    tunnel->socket = NULL;
    buf_free(&tunnel->unsent);
}
