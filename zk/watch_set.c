#include "zk/watch_set.h"

#include "wire/base/alloc.h"

enum {
    ON_NODE = 1,
    ON_CHILDREN = 2,
};

struct watched_path {
    unsigned kinds;
    char path[];
};

static void set_kinds(struct watch_set *set, struct watched_path *watched, unsigned kinds)
{
    size_t each = sizeof(int32_t) + strlen(watched->path);
    set->wire_bytes -= each * (size_t)__builtin_popcount(watched->kinds);
    set->wire_bytes += each * (size_t)__builtin_popcount(kinds);
    watched->kinds = kinds;
}

void watch_set_add(struct watch_set *set, enum zk_read_kind kind, const char *path,
                   enum zk_error error)
{
    if (kind == ZK_SYNC || (error && !(kind == ZK_EXISTS && error == ZK_NO_NODE)))
        return;
    struct watched_path *watched = map_get(&set->by_path, slice_from(path));
    if (!watched) {
        size_t size = strlen(path) + 1;
        watched = xcalloc(1, sizeof *watched + size);
        memcpy(watched->path, path, size);
        map_add(&set->by_path, slice_from(watched->path), watched);
    }
    set_kinds(set, watched, watched->kinds | (kind == ZK_CHILDREN ? ON_CHILDREN : ON_NODE));
}

bool watch_set_fire(struct watch_set *set, enum zk_change change, const char *path)
{
    unsigned fired = change == ZK_DELETED            ? ON_NODE | ON_CHILDREN
                     : change == ZK_CHILDREN_CHANGED ? ON_CHILDREN
                                                     : ON_NODE;
    struct watched_path *watched = map_get(&set->by_path, slice_from(path));
    if (!watched || !(watched->kinds & fired))
        return false;
    set_kinds(set, watched, watched->kinds & ~fired);
    if (!watched->kinds)
        free(map_remove(&set->by_path, slice_from(path)));
    return true;
}

void watch_set_clear(struct watch_set *set)
{
    MAP_EACH (watched, &set->by_path, struct watched_path)
        free(watched);
    map_free(&set->by_path);
    set->wire_bytes = 0;
}
