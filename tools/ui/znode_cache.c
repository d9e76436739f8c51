#include "tools/ui/znode_cache.h"

#include <inttypes.h>

#include "tools/cli/output.h"
#include "tools/cluster/keeper.h"
#include "zk/configs.h"

enum {
    MOST_ENTRIES = 256
};

struct entry {
    char *path;
    json_t *last;
    json_t *next; /* NULL unless it is being read. */
};

/* The page asks for no password, so it shows only the trees that are known to hold none. */
static bool is_public(const char *path)
{
    static const char *const trees[] = {
        "/admin", "/brokers", "/cluster",       "/consumers", "/controller",    "/feature",
        "/isr_",  "/latest_", "/log_dir_event", "/odradek",   ZK_TOPIC_CONFIGS, ZK_CONFIG_CHANGES,
    };
    for (size_t i = 0; i < COUNT_OF(trees); i++) {
        if (slice_starts_with(slice_from(path), slice_from(trees[i])))
            return true;
    }
    return false;
}

static void data_read(void *arg, const struct zk_result *result)
{
    struct entry *entry = arg;
    uint64_t owner = (uint64_t)result->stat.ephemeral_owner;
    bool hidden = result->data.len > 0 && !is_public(entry->path);
    json_object_update_new(
        entry->next,
        json_pack("{s:o, s:i, s:o, s:o}", "error",
                  json_text(result->error ? zk_error_text(result->error) : NULL), "version",
                  result->stat.version, "ephemeral_owner",
                  owner ? json_sprintf("0x%" PRIx64, owner) : json_null(), "data",
                  zk_json_text(hidden ? SLICE("It may hold secrets: see odradek zk get.")
                                      : result->data)));
}

static void children_read(void *arg, const struct zk_result *result)
{
    struct entry *entry = arg;
    struct arena arena = {0};
    const char **names = children_in_order(result, &arena);
    json_t *children = json_array();
    for (size_t i = 0; i < result->child_count; i++)
        json_array_append_new(children, json_text(names[i]));
    arena_free(&arena);
    json_object_set_new(entry->next, "children", children);
    json_decref(entry->last);
    entry->last = entry->next;
    entry->next = NULL;
}

static void drop_idle_entries(struct znode_cache *cache)
{
    MAP_EACH (entry, &cache->entries, struct entry) {
        if (entry->next)
            continue;
        map_remove(&cache->entries, slice_from(entry->path));
        json_decref(entry->last);
        free(entry->path);
        free(entry);
    }
}

json_t *znode_cache_get(struct znode_cache *cache, const char *path)
{
    struct entry *entry = map_get(&cache->entries, slice_from(path));
    if (!entry && cache->entries.count >= MOST_ENTRIES)
        drop_idle_entries(cache);
    if (!entry && cache->entries.count >= MOST_ENTRIES)
        return json_null();
    if (!entry) {
        entry = NEW(struct entry);
        *entry = (struct entry){xstrdup(path), .last = json_null()};
        map_add(&cache->entries, slice_from(entry->path), entry);
    }
    if (!entry->next) {
        entry->next = json_object();
        zk_read(cache->scope, ZK_GET, path, false, data_read, entry);
        zk_read(cache->scope, ZK_CHILDREN, path, false, children_read, entry);
    }
    return json_incref(entry->last);
}

void znode_cache_free(struct znode_cache *cache)
{
    zk_scope_close(cache->scope);
    drop_idle_entries(cache);
    map_free(&cache->entries);
}
