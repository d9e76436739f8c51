#include "controller/admin_nodes.h"

#include "controller/brokers.h"
#include "controller/elections.h"
#include "controller/partitions.h"
#include "controller/reassignment.h"
#include "os/note.h"
#include "zk/controller_nodes.h"
#include "zk/paths.h"

struct task_node {
    struct term *term;
    const char *path;
    bool reassigns;
    bool open;   /* It was understood, and is yet to be pruned or deleted. */
    bool pruned; /* By us, so that its next version holds nothing new. */
    struct zk_stat stat;
    struct zk_admin_list list;
    struct arena list_memory;
};

struct admin_nodes {
    struct task_node reassignments;
    struct task_node elections;
};

static void start_entry(struct task_node *node, const struct zk_admin_entry *entry)
{
    struct term *term = node->term;
    struct problem problem;
    if (!node->reassigns)
        prefer_leader(partition_find(term, entry->topic, entry->index));
    else if (reassignment_start(term, entry->topic, entry->index, entry->replicas, &problem))
        note_warn(term->os, "%s-%d: refusing the reassignment in %s: %s", entry->topic.data,
                  entry->index, node->path, problem.text);
}

static void task_node_read(void *arg, const struct zk_result *result)
{
    struct task_node *node = arg;
    if (zk_cut_short(result))
        return;
    bool own_version = node->pruned && result->stat.czxid == node->stat.czxid &&
                       result->stat.version == node->stat.version + 1;
    node->pruned = node->open = false;
    if (result->error == ZK_NO_NODE)
        return;
    arena_free(&node->list_memory);
    node->stat = result->stat;
    struct problem problem;
    node->open = !result->error && zk_admin_list_decode(&node->list_memory, result->data,
                                                        node->reassigns, &node->list, &problem);
    if (!node->open)
        term_note_bad_node(node->term, node->path,
                           result->error ? zk_error_text(result->error) : problem.text,
                           "it is ignored; repair or delete it");
    for (size_t i = 0; node->open && !own_version && i < node->list.count; i++)
        start_entry(node, &node->list.entries[i]);
    term_wake(node->term);
}

static void read_task_node(struct task_node *node)
{
    node->open = false;
    zk_read(node->term->scope, ZK_EXISTS, node->path, true, NULL, NULL);
    zk_read(node->term->scope, ZK_GET, node->path, false, task_node_read, node);
}

/* A write that is applied, or that loses to another, fires the watch. */
static void task_node_written(void *arg, const struct zk_result *result)
{
    struct task_node *node = arg;
    if (term_fenced(node->term, result))
        return;
    node->pruned = !result->error;
    if (result->error == ZK_CONNECTION_LOST)
        read_task_node(node);
    else if (result->error == ZK_NO_AUTH)
        term_note_bad_node(node->term, node->path, zk_error_text(result->error),
                           "delete it yourself");
}

static bool still_moving(const struct term *term, const struct zk_admin_entry *entry,
                         struct arena *arena)
{
    const struct partition_view *partition = partition_find(term, entry->topic, entry->index);
    return partition &&
           (partition->wanted.replicas.count || assignment_moving(partition->assignment)) &&
           ids_equal(assignment_target(reassignment_latest(partition), arena), entry->replicas);
}

static void review(struct task_node *node)
{
    if (!node->open)
        return;
    struct arena arena = {0};
    struct zk_admin_list left = {ARENA_NEW(&arena, struct zk_admin_entry, node->list.count), 0};
    for (size_t i = 0; node->reassigns && i < node->list.count; i++) {
        if (still_moving(node->term, &node->list.entries[i], &arena))
            left.entries[left.count++] = node->list.entries[i];
    }
    if (!left.count || left.count < node->list.count) {
        struct zk_op op = {ZK_DELETE, node->path, .version = node->stat.version};
        if (left.count) {
            op.kind = ZK_SET;
            op.data = zk_reassignments_encode(&arena, left);
        }
        node->open = false;
        term_write(node->term, &op, 1, task_node_written, node);
    }
    arena_free(&arena);
}

void admin_nodes_review(struct term *term)
{
    review(&term->admin_nodes->reassignments);
    review(&term->admin_nodes->elections);
}

/* The replies to its roles tell which of the broker's replicas are lost. */
static void dir_event_read(void *arg, const struct zk_result *result)
{
    struct term *term = arg;
    if (result->error)
        return;
    int32_t id = -1;
    struct problem problem;
    if (!zk_log_dir_event_decode(result->data, &id, &problem))
        term_note_bad_node(term, result->path, problem.text, "it is ignored");
    struct broker_view *broker = broker_live(term, id);
    if (broker) {
        note_warn(term->os, "broker %d reports that a log directory has failed", id);
        broker->orders_lost = ++term->now;
        broker_mark_partitions(term, broker);
    }
    term_write(term, &(struct zk_op){ZK_DELETE, result->path, .version = ZK_ANY_VERSION}, 1, NULL,
               NULL);
}

static void dir_events_listed(void *arg, const struct zk_result *result)
{
    struct term *term = arg;
    if (!term_listed(term, result))
        return;
    struct arena arena = {0};
    for (size_t i = 0; i < result->child_count; i++)
        zk_read(term->scope, ZK_GET,
                arena_printf(&arena, ZK_LOG_DIR_EVENTS "/%s", result->children[i]).data, false,
                dir_event_read, term);
    arena_free(&arena);
}

void admin_nodes_changed(struct term *term, const char *path)
{
    if (strcmp(path, ZK_REASSIGN_PARTITIONS) == 0)
        read_task_node(&term->admin_nodes->reassignments);
    else if (strcmp(path, ZK_PREFERRED_ELECTION) == 0)
        read_task_node(&term->admin_nodes->elections);
    else
        zk_read(term->scope, ZK_CHILDREN, ZK_LOG_DIR_EVENTS, true, dir_events_listed, term);
}

void admin_nodes_start(struct term *term)
{
    term->admin_nodes = NEW(struct admin_nodes);
    *term->admin_nodes = (struct admin_nodes){
        .reassignments = {term, ZK_REASSIGN_PARTITIONS, .reassigns = true},
        .elections = {term, ZK_PREFERRED_ELECTION, .reassigns = false},
    };
    admin_nodes_changed(term, ZK_REASSIGN_PARTITIONS);
    admin_nodes_changed(term, ZK_PREFERRED_ELECTION);
    admin_nodes_changed(term, ZK_LOG_DIR_EVENTS);
}

void admin_nodes_free(struct admin_nodes *nodes)
{
    if (!nodes)
        return;
    arena_free(&nodes->reassignments.list_memory);
    arena_free(&nodes->elections.list_memory);
    free(nodes);
}
