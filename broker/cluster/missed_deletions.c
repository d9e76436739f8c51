#include "cluster/missed_deletions.h"

#include "cluster/metadata.h"
#include "zk/paths.h"

struct missed_deletions {
    struct zk_scope *scope;
    struct metadata *metadata;
};

/* Only topics known before the listing was asked for can be missing from it for being deleted. */
struct comparison {
    struct metadata *metadata;
    VEC(struct uuid) known;
};

static void forget_unlisted(const struct comparison *comparison, const struct zk_result *result)
{
    struct map listed = {0};
    for (size_t i = 0; i < result->child_count; i++)
        map_add(&listed, slice_from(result->children[i]), &listed);
    VEC_EACH (id, &comparison->known) {
        const struct topic_metadata *topic = metadata_topic_by_id(comparison->metadata, *id);
        if (topic && !map_get(&listed, slice_from(topic->name)))
            metadata_forget_topic(comparison->metadata, slice_from(topic->name));
    }
    map_free(&listed);
}

static void topics_listed(void *arg, const struct zk_result *result)
{
    struct comparison *comparison = arg;
    if (!result->error)
        forget_unlisted(comparison, result);
    VEC_FREE(&comparison->known);
    free(comparison);
}

void missed_deletions_catch_up(struct missed_deletions *missed)
{
    if (!missed->metadata->topics.count)
        return;
    struct comparison *comparison = NEW(struct comparison);
    comparison->metadata = missed->metadata;
    MAP_EACH (topic, &missed->metadata->topics, struct topic_metadata)
        VEC_PUSH(&comparison->known, topic->id);
    zk_read(missed->scope, ZK_SYNC, ZK_TOPICS, false, NULL, NULL);
    zk_read(missed->scope, ZK_CHILDREN, ZK_TOPICS, false, topics_listed, comparison);
}

struct missed_deletions *missed_deletions_new(struct zk_client *zk, struct metadata *metadata)
{
    struct missed_deletions *missed = NEW(struct missed_deletions);
    *missed = (struct missed_deletions){zk_scope_open(zk, (struct zk_observer){0}), metadata};
    return missed;
}

void missed_deletions_free(struct missed_deletions *missed)
{
    if (missed)
        zk_scope_close(missed->scope);
    free(missed);
}
