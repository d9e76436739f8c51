#include "controller/topics.h"

#include "config/topic_name.h"
#include "controller/calls.h"
#include "controller/deletion.h"
#include "controller/partitions.h"
#include "os/note.h"
#include "wire/base/plural.h"
#include "zk/configs.h"
#include "zk/paths.h"

enum {
    TOPICS_PER_SLICE = 128,
    /* A reconnect sets all watches again in one request, which has a limit. */
    WATCHES_MAX_BYTES = ZK_REQUEST_MAX_BYTES / 2,
};

struct topic_view *topic_find(const struct term *term, struct slice name)
{
    return map_get(&term->topics, name);
}

struct topic_view *topic_find_by_id(const struct term *term, struct uuid id)
{
    return map_get(&term->topics_by_id, SLICE_OF(id));
}

void topic_mark(struct topic_view *topic)
{
    if (!topic->busy && !list_linked(&topic->link))
        list_append(&topic->term->marked_topics, &topic->link);
    term_wake(topic->term);
}

void topic_reread(struct topic_view *topic)
{
    if (!topic)
        return;
    topic->stale = true;
    topic_mark(topic);
}

void topic_edited(struct topic_view *topic)
{
    topic->edited = true;
    topic_mark(topic);
}

static void hold(struct topic_view *topic)
{
    INVARIANT(!topic->busy);
    list_remove(&topic->link);
    topic->busy = true;
    topic->term->busy_count++;
}

static void release(struct topic_view *topic)
{
    topic->busy = false;
    topic->term->busy_count--;
    topic_mark(topic);
}

static size_t watch_bytes(const struct topic_view *topic)
{
    return sizeof(int32_t) + strlen(topic->term->config->zookeeper_chroot) + sizeof ZK_TOPICS +
           topic->name.len;
}

/* The watch serves only those who edit a topic's znode themselves. */
static void watch_if_there_is_room(struct topic_view *topic)
{
    struct term *term = topic->term;
    topic->watched = term->watch_bytes + watch_bytes(topic) <= WATCHES_MAX_BYTES;
    if (topic->watched) {
        term->watch_bytes += watch_bytes(topic);
    } else if (!term->watches_ran_out) {
        term->watches_ran_out = true;
        note_warn(term->os, "there are too many topics to watch all their znodes; add partitions "
                            "with CreatePartitions, as an edit in ZooKeeper may go unnoticed");
    }
}

static void topic_free(struct topic_view *topic)
{
    struct term *term = topic->term;
    VEC_EACH (partition, &topic->partitions)
        partition_forget(*partition);
    map_remove(&term->topics, topic->name);
    term->watch_bytes -= topic->watched ? watch_bytes(topic) : 0;
    if (!uuid_is_zero(topic->id))
        map_remove(&term->topics_by_id, SLICE_OF(topic->id));
    list_remove(&topic->link);
    list_remove(&topic->deleting_link);
    VEC_FREE(&topic->partitions);
    VEC_FREE(&topic->growth);
    VEC_FREE(&topic->partition_nodes);
    free((char *)topic->name.data);
    free(topic);
}

void topics_free(struct term *term)
{
    MAP_EACH (topic, &term->topics, struct topic_view)
        topic_free(topic);
    map_free(&term->topics);
    map_free(&term->topics_by_id);
}

/* Gives up what requests asked for. A move that has ended must still be recorded. */
static void park(struct topic_view *topic, enum zk_error error)
{
    struct term *term = topic->term;
    if (topic->refusals == REFUSALS_BEFORE_PARKING)
        note_error(term->os, "cannot change the znodes of topic %s: %s", topic->name.data,
                   zk_error_text(error));
    calls_refuse_topic(term, topic->name, error);
    topic->delete_wanted = false;
    topic->growth.count = 0;
    VEC_EACH (partition, &topic->partitions) {
        if ((*partition)->wanted.replicas.count)
            (*partition)->wanted = (*partition)->assignment;
    }
    list_remove(&topic->link);
    list_append(&term->parked_topics, &topic->link);
    if (!timer_running(&term->unpark))
        timer_start(&term->unpark, PARKED_MS);
}

void topics_unpark(struct term *term)
{
    list_splice(&term->marked_topics, &term->parked_topics);
    term_wake(term);
}

static void written(void *arg, const struct zk_result *result)
{
    struct topic_view *topic = arg;
    if (term_fenced(topic->term, result))
        return;
    topic->stale = true;
    release(topic);
    if (result->error == ZK_CONNECTION_LOST)
        zk_read(topic->term->scope, ZK_SYNC, ZK_TOPICS, false, NULL, NULL);
    else if (!result->error)
        topic->refusals = 0;
    else if ((topic->refusals += topic->refusals <= REFUSALS_BEFORE_PARKING) >=
             REFUSALS_BEFORE_PARKING)
        park(topic, result->error);
}

void topic_write_ops(struct topic_view *topic, const struct zk_op *ops, size_t count)
{
    hold(topic);
    term_write(topic->term, ops, count, written, topic);
}

static void write_node(struct topic_view *topic, const struct zk_topic_node *node,
                       struct arena *arena)
{
    struct zk_op op = {ZK_SET, zk_topic_path(arena, topic->name), zk_topic_node_encode(arena, node),
                       .version = topic->version};
    topic_write_ops(topic, &op, 1);
}

static void write_edits(struct topic_view *topic)
{
    struct arena arena = {0};
    struct zk_topic_node node = {.id = topic->id};
    node.partitions =
        ARENA_NEW(&arena, struct assignment, topic->partitions.count + topic->growth.count);
    VEC_EACH (each, &topic->partitions) {
        const struct partition_view *partition = *each;
        node.partitions[node.partition_count++] =
            partition->wanted.replicas.count ? partition->wanted : partition->assignment;
    }
    VEC_EACH (assignment, &topic->growth)
        node.partitions[node.partition_count++] = *assignment;
    write_node(topic, &node, &arena);
    arena_free(&arena);
}

/* Returns whether the znode still lacks what is wanted. */
static bool adopt_assignment(struct partition_view *partition, struct assignment stored)
{
    struct term *term = partition->topic->term;
    if (!partition->wanted.replicas.count) {
        if (!assignment_equal(stored, partition->assignment))
            note_warn(term->os,
                      "%s-%d: its replicas were edited in ZooKeeper, which only the next "
                      "controller heeds; use a reassignment instead",
                      partition->topic->name.data, partition->index);
        return false;
    }
    if (!assignment_equal(stored, partition->wanted))
        return true;
    partition->wanted = (struct assignment){0};
    if (!assignment_equal(stored, partition->assignment) && !partition->topic->deleting) {
        partition_reassign(partition, stored);
        partition->reassigned = ++term->now;
        partition_mark(partition);
    }
    return false;
}

static void add_partitions(struct topic_view *topic, const struct zk_topic_node *node,
                           struct arena *arena)
{
    size_t known = topic->partitions.count, added = node->partition_count - known;
    if (!added)
        return;
    bool *has_node = ARENA_NEW(arena, bool, node->partition_count);
    VEC_EACH (index, &topic->partition_nodes) {
        if ((size_t)*index < node->partition_count)
            has_node[*index] = true;
    }
    for (size_t i = known; i < node->partition_count; i++)
        partition_add(topic, node->partitions[i], has_node[i]);
    VEC_REMOVE(&topic->growth, 0, min_size(added, topic->growth.count));
    if (topic->term->active)
        note_info(topic->term->os, "topic %s, with id %s, has %zu new partition%s",
                  topic->name.data, uuid_format(topic->id).text, added, plural(added));
}

static bool adopt(struct topic_view *topic, const struct zk_topic_node *node, struct arena *arena,
                  struct problem *problem)
{
    struct term *term = topic->term;
    if (uuid_is_zero(topic->id)) {
        const struct topic_view *other = topic_find_by_id(term, node->id);
        if (other)
            return problem_set(problem, "its \"topic_id\" is that of topic %s", other->name.data);
        topic->id = node->id;
        map_add(&term->topics_by_id, SLICE_OF(topic->id), topic);
        if (term->active)
            live_config_refresh(term->options.live_config, &topic->name, 1, NULL, NULL);
    }
    if (node->partition_count < topic->partitions.count)
        return problem_set(problem, "it has lost some of its %zu partitions",
                           topic->partitions.count);
    topic->edited = false;
    for (size_t i = 0; i < topic->partitions.count; i++)
        topic->edited |= adopt_assignment(topic->partitions.items[i], node->partitions[i]);
    add_partitions(topic, node, arena);
    topic->edited |= topic->growth.count > 0;
    return true;
}

/* A script may have written no more than the assignment. */
static bool take_node(struct topic_view *topic, struct slice json, struct arena *arena,
                      struct problem *problem)
{
    struct zk_topic_node node;
    if (!zk_topic_node_decode(arena, json, &node, problem))
        return false;
    if (uuid_is_zero(node.id)) {
        node.id = uuid_is_zero(topic->id) ? os_random_uuid(topic->term->os) : topic->id;
        write_node(topic, &node, arena);
    } else if (!uuid_is_zero(topic->id) && !uuid_equal(topic->id, node.id)) {
        topic->gone = true;
    } else if (!topic->has_partitions_node && !topic->deleting) {
        struct zk_op op = {ZK_CREATE, .path = zk_partitions_path(arena, topic->name)};
        topic_write_ops(topic, &op, 1);
    } else {
        return adopt(topic, &node, arena, problem);
    }
    return true;
}

static void node_read(void *arg, const struct zk_result *result)
{
    struct topic_view *topic = arg;
    if (zk_cut_short(result))
        return;
    release(topic);
    topic->version = result->stat.version;
    topic->gone = result->error == ZK_NO_NODE;
    if (topic->has_marker && !topic->gone)
        deletion_begin(topic);

    struct arena arena = {0};
    struct problem problem;
    problem_set(&problem, "%s", zk_error_text(result->error));
    if (!topic->gone && (result->error || !take_node(topic, result->data, &arena, &problem)))
        term_note_bad_node(topic->term, result->path, problem.text,
                           topic->partitions.count
                               ? "the topic keeps its known replicas"
                               : "the topic is unavailable until it is repaired");
    arena_free(&arena);
    VEC_FREE(&topic->partition_nodes);
}

static void partition_nodes_listed(void *arg, const struct zk_result *result)
{
    struct topic_view *topic = arg;
    if (zk_cut_short(result))
        return;
    topic->has_partitions_node = result->error != ZK_NO_NODE;
    for (size_t i = 0; !result->error && i < result->child_count; i++) {
        int32_t index;
        if (slice_to_i32(slice_from(result->children[i]), &index) && index >= 0)
            VEC_PUSH(&topic->partition_nodes, index);
    }
}

static void presence_read(void *arg, const struct zk_result *result)
{
    *(bool *)arg = !result->error;
}

static void read_nodes(struct topic_view *topic)
{
    struct zk_scope *scope = topic->term->scope;
    struct arena arena = {0};
    hold(topic);
    topic->stale = false;
    if (topic->deleting || topic->delete_wanted) {
        zk_read(scope, ZK_EXISTS, deletion_marker_path(&arena, topic->name), false, presence_read,
                &topic->has_marker);
        zk_read(scope, ZK_EXISTS, zk_topic_config_path(&arena, topic->name), false, presence_read,
                &topic->has_settings);
    }
    zk_read(scope, ZK_CHILDREN, zk_partitions_path(&arena, topic->name), false,
            partition_nodes_listed, topic);
    zk_read(scope, ZK_GET, zk_topic_path(&arena, topic->name), topic->watched, node_read, topic);
    arena_free(&arena);
}

/* A znode that vanishes is no order to delete data, so the brokers are not told. */
static void forget(struct topic_view *topic)
{
    struct term *term = topic->term;
    if (topic->deleting)
        note_info(term->os, "topic %s is deleted", topic->name.data);
    else
        note_warn(term->os, "the znode of topic %s was removed or replaced; its replicas are kept",
                  topic->name.data);
    topic_free(topic);
    /* Another may have taken its name. */
    topics_list(term);
}

static void work_on(struct topic_view *topic)
{
    if (topic->gone) {
        if (!topic->busy_partitions)
            forget(topic);
    } else if (topic->stale) {
        read_nodes(topic);
    } else if (topic->deleting || topic->delete_wanted) {
        deletion_work_on(topic);
    } else if (topic->edited) {
        write_edits(topic);
    }
}

bool topics_work(struct term *term)
{
    for (size_t i = 0; i < TOPICS_PER_SLICE && !list_empty(&term->marked_topics); i++)
        work_on(LIST_POP(&term->marked_topics, struct topic_view, link));
    return !list_empty(&term->marked_topics);
}

static void listed(void *arg, const struct zk_result *result)
{
    struct term *term = arg;
    if (!term_listed(term, result))
        return;
    term->listing_topics = false;
    for (size_t i = 0; i < result->child_count; i++) {
        struct slice name = slice_from(result->children[i]);
        struct problem problem;
        if (topic_find(term, name))
            continue;
        if (!topic_name_check(name, &problem)) {
            term_note_bad_node(term, result->path, problem.text, "that child is ignored");
            continue;
        }
        struct topic_view *topic = NEW(struct topic_view);
        *topic = (struct topic_view){.term = term, .name = {slice_dup(name), name.len}};
        map_add(&term->topics, topic->name, topic);
        watch_if_there_is_room(topic);
        topic_reread(topic);
    }
}

/* One listing at a time will do: what it misses fires the watch that it sets. */
void topics_list(struct term *term)
{
    if (term->listing_topics)
        return;
    term->listing_topics = true;
    zk_read(term->scope, ZK_CHILDREN, ZK_TOPICS, true, listed, term);
}
