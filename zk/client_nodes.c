#include "zk/client_nodes.h"

#include <ctype.h>

#include "wire/base/alloc.h"
#include "wire/base/buf.h"
#include "zk/configs.h"

static void append_name(struct buf *path, const char *parent, struct slice name)
{
    buf_printf(path, "%s/%s", parent, name.len ? "" : ZK_DEFAULT_ENTITY);
    for (size_t i = 0; i < name.len; i++) {
        unsigned char byte = (unsigned char)name.data[i];
        if (isalnum(byte) || byte == '-' || byte == '.' || byte == '_')
            buf_append(path, &byte, 1);
        else
            buf_printf(path, "%%%02X", byte);
    }
}

const char *zk_client_config_path(struct arena *arena, struct client_entity entity)
{
    INVARIANT(entity.user.data || entity.client_id.data);
    struct buf path = {0};
    if (entity.user.data)
        append_name(&path, ZK_USER_CONFIGS, entity.user);
    if (entity.client_id.data)
        append_name(&path, entity.user.data ? ZK_CLIENTS_OF_USER : ZK_CLIENT_CONFIGS,
                    entity.client_id);
    const char *kept = arena_copy(arena, buf_slice(&path)).data;
    buf_free(&path);
    return kept;
}

static struct slice decode_name(struct arena *arena, struct slice encoded)
{
    if (slice_is(encoded, ZK_DEFAULT_ENTITY))
        return SLICE("");
    char *name = arena_alloc(arena, encoded.len + 1, 1);
    size_t len = 0;
    for (size_t i = 0; i < encoded.len; i++) {
        char byte = encoded.data[i];
        if (byte == '%' && i + 2 < encoded.len) {
            byte = (char)strtol((char[]){encoded.data[i + 1], encoded.data[i + 2], '\0'}, NULL, 16);
            i += 2;
        }
        name[len++] = byte;
    }
    return (struct slice){name, len};
}

/* Takes PARENT/NAME off *rest. Null if that is not what it starts with. */
static struct slice take_name(struct arena *arena, struct slice *rest, struct slice parent)
{
    if (!slice_starts_with(*rest, parent))
        return SLICE_NULL;
    struct slice name = slice_skip(*rest, parent.len);
    const char *slash = memchr(name.data, '/', name.len);
    if (slash)
        name.len = (size_t)(slash - name.data);
    *rest = slice_skip(*rest, parent.len + name.len);
    return decode_name(arena, name);
}

bool zk_client_config_entity(struct arena *arena, const char *path, struct client_entity *entity)
{
    struct slice rest = slice_from(path);
    entity->user = take_name(arena, &rest, SLICE(ZK_USER_CONFIGS "/"));
    entity->client_id =
        take_name(arena, &rest,
                  entity->user.data ? SLICE(ZK_CLIENTS_OF_USER "/") : SLICE(ZK_CLIENT_CONFIGS "/"));
    return (entity->user.data || entity->client_id.data) &&
           strcmp(zk_client_config_path(arena, *entity), path) == 0;
}
