#include "config/ensemble.h"

#include <ctype.h>

#include "config/addresses.h"
#include "config/state.h"

static bool is_chroot(struct slice path)
{
    for (struct slice name; slice_split(&path, '/', &name);) {
        if (name.len == 0 || slice_is(name, ".") || slice_is(name, ".."))
            return false;
        for (size_t i = 0; i < name.len; i++) {
            /* A comma means that the chroot was repeated after each server. */
            if (!isgraph((unsigned char)name.data[i]) || name.data[i] == ',')
                return false;
        }
    }
    return true;
}

static bool print_servers(struct slice list, struct buf *out)
{
    for (struct slice rest = list_text_items(list), item; list_text_next(&rest, &item);) {
        struct address server;
        if (item.len == 0)
            continue;
        if (!address_parse(item, &server) || server.host.len == 0 || server.port == 0)
            return false;
        buf_printf(out,
                   memchr(server.host.data, ':', server.host.len) ? "%s[%.*s]:%d" : "%s%.*s:%d",
                   out->len ? "," : "", SLICE_ARGS(server.host),
                   server.port == NO_PORT ? ZOOKEEPER_PORT : server.port);
    }
    return out->len > 0;
}

bool ensemble_parse(const char *text, struct arena *arena, const char **servers,
                    const char **chroot)
{
    struct slice path = slice_from(text);
    struct slice list;
    struct buf printed = {0};
    bool valid = slice_split(&path, '/', &list) && print_servers(list, &printed) &&
                 (path.len == 0 || is_chroot(path));
    *servers = arena_copy(arena, buf_slice(&printed)).data;
    *chroot = path.len ? arena_printf(arena, "/%.*s", SLICE_ARGS(path)).data : "";
    buf_free(&printed);
    return valid;
}

bool config_read_zookeeper(struct broker_config *config, struct problem *problem)
{
    struct config_state *state = config->state;
    const char *text = config_text_of(state, "zookeeper.connect");
    return ensemble_parse(text, &state->arena, &config->zookeeper_servers,
                          &config->zookeeper_chroot) ||
           config_blame(state, "zookeeper.connect", problem,
                        "must be a list of host:port with at most one chroot at its end, such as "
                        "zk1:2181,zk2:2181/kafka, not '%s'",
                        text);
}
