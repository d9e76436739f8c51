#include "controller/partitions.h"

#include "controller/alter_partition.h"
#include "controller/brokers.h"
#include "controller/channel.h"
#include "controller/recall.h"
#include "controller/topics.h"
#include "zk/eligibility_nodes.h"
#include "zk/paths.h"

/* The view changes only once both znodes are in, so that no order shows half of a reading. */
struct reading {
    struct partition_view *partition;
    bool has_eligible_node;
    struct zk_eligible_node eligible;
    int64_t eligible_zxid;
};

struct partition_view *partition_next(const struct term *term, struct partition_cursor *cursor)
{
    while (!cursor->topic || cursor->index == cursor->topic->partitions.count) {
        cursor->topic = map_next(&term->topics, &cursor->topics);
        cursor->index = 0;
        if (!cursor->topic)
            return NULL;
    }
    return cursor->topic->partitions.items[cursor->index++];
}

struct partition_view *partition_of(const struct topic_view *topic, int32_t index)
{
    bool exists = topic && index >= 0 && (size_t)index < topic->partitions.count;
    return exists ? topic->partitions.items[index] : NULL;
}

struct partition_view *partition_find(const struct term *term, struct slice topic, int32_t index)
{
    const struct topic_view *view = topic_find(term, topic);
    return view && !view->deleting && !view->gone ? partition_of(view, index) : NULL;
}

bool replica_online(const struct partition_view *partition, int32_t broker_id)
{
    return broker_live(partition->topic->term, broker_id) &&
           !ids_contain(partition->failed, broker_id);
}

void partition_mark(struct partition_view *partition)
{
    struct term *term = partition->topic->term;
    if (!partition->busy && !list_linked(&partition->link))
        list_append(&term->marked_partitions, &partition->link);
    term_wake(term);
}

void partition_mark_urgent(struct partition_view *partition)
{
    struct term *term = partition->topic->term;
    if (!partition->busy && !partition->parked) {
        list_remove(&partition->link);
        list_append(term->marked_partitions.next, &partition->link);
    }
    term_wake(term);
}

void partitions_mark_leaderless(struct topic_view *topic)
{
    if (!topic)
        return;
    VEC_EACH (partition, &topic->partitions) {
        if ((*partition)->leadership.leader < 0)
            partition_mark(*partition);
    }
}

bool partition_at_rest(const struct partition_view *partition)
{
    return !partition->busy && (partition->parked || !list_linked(&partition->link)) &&
           channels_caught_up(partition);
}

void partition_hold(struct partition_view *partition)
{
    INVARIANT(!partition->busy);
    list_remove(&partition->link);
    partition->parked = false;
    partition->busy = true;
    partition->topic->busy_partitions++;
    partition->topic->term->busy_count++;
}

void partition_release(struct partition_view *partition)
{
    struct topic_view *topic = partition->topic;
    partition->busy = false;
    topic->term->busy_count--;
    if (--topic->busy_partitions == 0 && topic->gone)
        topic_mark(topic);
    partition_mark_urgent(partition);
}

void partition_born(struct partition_view *partition)
{
    struct topic_view *topic = partition->topic;
    if (partition->born)
        return;
    partition->born = true;
    if (--topic->unborn || !topic->term->active)
        return;
    VEC_EACH (sibling, &topic->partitions)
        channels_announce(*sibling);
}

void partition_park(struct partition_view *partition)
{
    struct term *term = partition->topic->term;
    list_remove(&partition->link);
    list_append(&term->parked_partitions, &partition->link);
    partition->parked = true;
    partition->want_preferred = partition->want_unclean = false;
    proposals_refuse(partition, KAFKA_UNKNOWN_SERVER_ERROR);
    partition_born(partition);
    if (!timer_running(&term->unpark))
        timer_start(&term->unpark, PARKED_MS);
}

void partitions_unpark(struct term *term)
{
    LIST_EACH (partition, &term->parked_partitions, struct partition_view, link)
        partition_reread(partition);
}

void partition_reassign(struct partition_view *partition, struct assignment assignment)
{
    struct term *term = partition->topic->term;
    struct arena arena = {0};
    struct ids holders = ids_union(&arena, partition->doomed, partition->assignment.replicas);
    partition->doomed = term_keep(term, ids_minus(&arena, holders, assignment.replicas));
    partition->assignment = term_keep_assignment(term, assignment);
    arena_free(&arena);
}

static void node_read(void *arg, const struct zk_result *result)
{
    struct partition_view *partition = arg;
    if (!zk_cut_short(result))
        partition->has_node = result->error != ZK_NO_NODE;
}

static void eligible_read(void *arg, const struct zk_result *result)
{
    struct reading *reading = arg;
    if (zk_cut_short(result) || result->error == ZK_NO_NODE)
        return;
    struct term *term = reading->partition->topic->term;
    reading->has_eligible_node = true;
    struct arena arena = {0};
    struct zk_eligible_node node;
    struct problem problem;
    if (!result->error && zk_eligible_node_decode(&arena, result->data, &node, &problem)) {
        reading->eligible.eligible = term_keep(term, node.eligible);
        reading->eligible.doubted = term_keep(term, node.doubted);
        reading->eligible_zxid = result->stat.mzxid;
    } else {
        term_note_bad_node(term, result->path,
                           result->error ? zk_error_text(result->error) : problem.text,
                           "only the ISR counts for that partition");
    }
    arena_free(&arena);
}

static bool adopt_state(const struct reading *reading, const struct zk_result *result,
                        struct problem *problem)
{
    struct partition_view *partition = reading->partition;
    struct term *term = partition->topic->term;
    if (result->error)
        return problem_set(problem, "%s", zk_error_text(result->error));
    struct arena arena = {0};
    struct zk_state_node node;
    bool valid = zk_state_node_decode(&arena, result->data, &node, problem);
    if (valid) {
        partition->leadership = (struct leadership){node.leader, node.leader_epoch, node.recovering,
                                                    .isr = term_keep(term, node.isr)};
        if (reading->eligible_zxid == result->stat.mzxid &&
            reading->eligible_zxid > term->options.ours_since_zxid) {
            partition->leadership.eligible = reading->eligible.eligible;
            partition->leadership.doubted = reading->eligible.doubted;
        }
        partition->controller_epoch = node.controller_epoch;
        partition->partition_epoch = result->stat.version;
        partition->has_state = true;
        if (!term->active)
            partition->announced_epoch = partition->partition_epoch;
    }
    arena_free(&arena);
    return valid;
}

static void finish_reading(const struct reading *reading, const struct zk_result *result)
{
    struct partition_view *partition = reading->partition;
    bool was_unreadable = partition->unreadable;
    struct problem problem;
    partition->has_eligible_node = reading->has_eligible_node;
    partition->unreadable = result->error != ZK_NO_NODE && !adopt_state(reading, result, &problem);
    /* Starting again from epoch 0, with every replica in the ISR, could lose records. */
    if (result->error == ZK_NO_NODE && partition->has_state && !partition->topic->deleting)
        partition->unreadable = !problem_set(&problem, "it has been deleted");
    else if (result->error == ZK_NO_NODE)
        partition->has_state = false;

    partition_release(partition);
    if (partition->unreadable && !was_unreadable)
        term_note_bad_node(partition->topic->term, result->path, problem.text,
                           "that partition cannot change until it is repaired");
    if (partition->unreadable && !partition->topic->deleting)
        partition_park(partition);
    else if (partition->has_state && !partition->topic->term->active)
        partition_born(partition);
}

static void state_read(void *arg, const struct zk_result *result)
{
    if (!zk_cut_short(result))
        finish_reading(arg, result);
    free(arg);
}

static void read_state(struct reading *reading, struct arena *arena)
{
    struct partition_view *partition = reading->partition;
    partition_hold(partition);
    zk_read(partition->topic->term->scope, ZK_GET,
            zk_state_path(arena, partition->topic->name, partition->index), false, state_read,
            reading);
}

void partition_read_state(struct partition_view *partition)
{
    struct reading *reading = NEW(struct reading);
    reading->partition = partition;
    struct arena arena = {0};
    read_state(reading, &arena);
    arena_free(&arena);
}

void partition_reread(struct partition_view *partition)
{
    struct reading *reading = NEW(struct reading);
    reading->partition = partition;
    struct topic_view *topic = partition->topic;
    struct arena arena = {0};
    zk_read(topic->term->scope, ZK_EXISTS, zk_partition_path(&arena, topic->name, partition->index),
            false, node_read, partition);
    zk_read(topic->term->scope, ZK_GET, zk_eligible_path(&arena, topic->name, partition->index),
            false, eligible_read, reading);
    read_state(reading, &arena);
    arena_free(&arena);
}

static void load(struct partition_view *partition)
{
    struct term *term = partition->topic->term;
    struct arena arena = {0};
    const char *eligible_name =
        zk_eligible_path(&arena, partition->topic->name, partition->index) + sizeof ZK_ELIGIBLE;
    if (term->active || map_get(&term->eligible_nodes, slice_from(eligible_name)))
        partition_reread(partition);
    else if (!recall_partition(partition))
        partition_read_state(partition);
    arena_free(&arena);
}

void partition_add(struct topic_view *topic, struct assignment assignment, bool has_node)
{
    struct term *term = topic->term;
    struct partition_view *partition = NEW(struct partition_view);
    *partition = (struct partition_view){
        .topic = topic,
        .index = (int32_t)topic->partitions.count,
        .key = ++term->partitions_made,
        .assignment = term_keep_assignment(term, assignment),
        /* The last controller may have stored a move and died before the replicas heard of it. */
        .reassigned = assignment_moving(assignment) ? term->now : 0,
        .has_node = has_node,
        .leadership = {.leader = -1, .leader_epoch = -1},
        .partition_epoch = -1,
        .told_leader_epoch = -1,
        .announced_epoch = -1,
    };
    if (topic->deleting)
        partition->doomed = partition->assignment.replicas;
    list_init(&partition->proposals);
    VEC_PUSH(&topic->partitions, partition);
    topic->unborn++;
    if (has_node)
        load(partition);
    else
        partition_mark(partition);
}

void partition_forget(struct partition_view *partition)
{
    proposals_refuse(partition, KAFKA_NOT_CONTROLLER);
    channels_forget(partition);
    list_remove(&partition->link);
    VEC_FREE(&partition->log_ends);
    free(partition);
}
