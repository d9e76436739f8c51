#include "controller/deletion.h"

#include "controller/channel.h"
#include "controller/partitions.h"
#include "controller/topics.h"
#include "os/note.h"
#include "zk/configs.h"
#include "zk/paths.h"

const char *deletion_marker_path(struct arena *arena, struct slice topic)
{
    return arena_printf(arena, ZK_DELETE_TOPICS "/%.*s", SLICE_ARGS(topic)).data;
}

void deletion_begin(struct topic_view *topic)
{
    struct term *term = topic->term;
    if (topic->deleting)
        return;
    note_info(term->os, "deleting topic %s", topic->name.data);
    topic->deleting = true;
    topic->delete_wanted = false;
    list_append(&term->deleting_topics, &topic->deleting_link);
    struct arena arena = {0};
    VEC_EACH (each, &topic->partitions) {
        struct partition_view *partition = *each;
        partition->doomed =
            term_keep(term, ids_union(&arena, partition->doomed, partition->assignment.replicas));
        partition->announcement_due = true;
        partition_mark(partition);
    }
    arena_free(&arena);
}

bool deletion_replicas_gone(const struct partition_view *partition)
{
    IDS_EACH (id, partition->assignment.replicas) {
        if (ids_contain(partition->doomed, *id))
            return false;
    }
    return true;
}

static bool erased(const struct partition_view *partition)
{
    return !partition->busy && !partition->has_node && !partition->announcement_due &&
           deletion_replicas_gone(partition) && channels_flushed(partition);
}

static bool ripe(const struct topic_view *topic)
{
    VEC_EACH (partition, &topic->partitions) {
        if (!erased(*partition))
            return false;
    }
    return topic->term->active && !topic->unborn;
}

bool deletion_stalled(const struct topic_view *topic)
{
    if (!topic->deleting || topic->unborn)
        return false;
    VEC_EACH (partition, &topic->partitions) {
        if (!partition_at_rest(*partition))
            return false;
    }
    return !ripe(topic);
}

void deletion_work_on(struct topic_view *topic)
{
    struct arena arena = {0};
    struct zk_op marker = {ZK_CREATE, .path = deletion_marker_path(&arena, topic->name)};
    if (!topic->deleting) {
        topic_write_ops(topic, &marker, 1);
    } else if (ripe(topic)) {
        const char *paths[] = {
            topic->has_partitions_node ? zk_partitions_path(&arena, topic->name) : NULL,
            zk_topic_path(&arena, topic->name),
            topic->has_settings ? zk_topic_config_path(&arena, topic->name) : NULL,
            topic->has_marker ? marker.path : NULL,
        };
        struct zk_op ops[COUNT_OF(paths)];
        size_t count = 0;
        for (size_t i = 0; i < COUNT_OF(paths); i++) {
            if (paths[i])
                ops[count++] = (struct zk_op){ZK_DELETE, paths[i], .version = ZK_ANY_VERSION};
        }
        topic_write_ops(topic, ops, count);
    }
    arena_free(&arena);
}

void deletion_review(struct term *term)
{
    LIST_EACH (topic, &term->deleting_topics, struct topic_view, deleting_link) {
        if (!topic->busy && !topic->gone && !list_linked(&topic->link) && ripe(topic))
            topic_mark(topic);
    }
}

/* A marker that stayed would delete the next topic of its name. */
static void marker_dropped(void *arg, const struct zk_result *result)
{
    if (result->error == ZK_CONNECTION_LOST)
        deletion_list_markers(arg);
}

static void drop_marker(struct term *term, struct slice topic, const char *reason)
{
    note_warn(term->os, "not deleting topic %.*s: %s", SLICE_ARGS(topic), reason);
    struct arena arena = {0};
    struct zk_op op = {ZK_DELETE, deletion_marker_path(&arena, topic), .version = ZK_ANY_VERSION};
    term_write(term, &op, 1, marker_dropped, term);
    arena_free(&arena);
}

static void markers_listed(void *arg, const struct zk_result *result)
{
    struct term *term = arg;
    if (!term_listed(term, result))
        return;
    for (size_t i = 0; i < result->child_count; i++) {
        struct slice name = slice_from(result->children[i]);
        struct topic_view *topic = topic_find(term, name);
        if (!topic) {
            drop_marker(term, name, "there is no such topic");
        } else if (!term->config->delete_topic_enable) {
            drop_marker(term, name, "delete.topic.enable is false");
        } else if (!topic->deleting) {
            deletion_begin(topic);
            topic_reread(topic);
        }
    }
    term->listed = true;
    term_wake(term);
}

void deletion_list_markers(struct term *term)
{
    zk_read(term->scope, ZK_CHILDREN, ZK_DELETE_TOPICS, true, markers_listed, term);
}
