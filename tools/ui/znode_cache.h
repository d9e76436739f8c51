/* Znodes for the page, which is answered at once: with the last reading, while the next begins. */
#pragma once
#include <jansson.h>

#include "wire/base/map.h"
#include "zk/client.h"

struct znode_cache {
    struct zk_scope *scope;
    struct map entries;
};

/* A new reference: JSON's null before the first reading. The path must be valid. */
json_t *znode_cache_get(struct znode_cache *cache, const char *path);

/* Also closes its scope. */
void znode_cache_free(struct znode_cache *cache);
