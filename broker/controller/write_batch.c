#include "controller/write_batch.h"

#include "controller/calls.h"
#include "controller/partitions.h"
#include "controller/topics.h"
#include "os/note.h"
#include "zk/eligibility_nodes.h"
#include "zk/paths.h"

struct change {
    struct partition_view *partition;
    bool erases;
    struct decision decision;
    const char *note;
    size_t end_op; /* Just past its last op, counting the fence. */
};

struct write_batch {
    struct term *term;
    tick decided;
    VEC(struct change) changes;
    VEC(struct zk_op) ops;
    size_t bytes;
    struct arena arena;
};

struct write_batch *write_batch_new(struct term *term)
{
    struct write_batch *batch = NEW(struct write_batch);
    batch->term = term;
    batch->decided = term->now;
    return batch;
}

static void batch_free(struct write_batch *batch)
{
    VEC_FREE(&batch->changes);
    VEC_FREE(&batch->ops);
    arena_free(&batch->arena);
    free(batch);
}

bool write_batch_full(const struct write_batch *batch)
{
    return batch->bytes >= ZK_MULTI_MAX_BYTES / 2;
}

static void add_op(struct write_batch *batch, enum zk_op_kind kind, const char *path,
                   struct slice data, int32_t version)
{
    struct zk_op op = {kind, path, data, .version = version};
    batch->bytes += zk_op_bytes(batch->term->scope, &op);
    VEC_PUSH(&batch->ops, op);
}

static void add_change(struct write_batch *batch, struct change change)
{
    change.end_op = batch->ops.count + 1;
    VEC_PUSH(&batch->changes, change);
    partition_hold(change.partition);
}

static bool needs_eligible_node(const struct leadership *leadership)
{
    return leadership->eligible.count || leadership->doubted.count;
}

/* If the leader has deleted the node, the op fails, and so does a decision that relied on it. */
static void write_eligible_node(struct write_batch *batch, const struct partition_view *partition,
                                const struct leadership *next)
{
    if (!partition->has_eligible_node && !needs_eligible_node(next))
        return;
    const char *path = zk_eligible_path(&batch->arena, partition->topic->name, partition->index);
    struct zk_eligible_node node = {next->eligible, next->doubted};
    if (needs_eligible_node(next))
        add_op(batch, partition->has_eligible_node ? ZK_SET : ZK_CREATE, path,
               zk_eligible_node_encode(&batch->arena, &node), ZK_ANY_VERSION);
    else
        add_op(batch, ZK_DELETE, path, SLICE_NULL, ZK_ANY_VERSION);
}

void write_batch_add(struct write_batch *batch, struct partition_view *partition,
                     const struct decision *decision, const char *note)
{
    struct term *term = batch->term;
    struct arena *arena = &batch->arena;
    struct slice topic = partition->topic->name;
    struct change change = {partition, .decision = *decision,
                            .note = arena_copy(arena, slice_from(note)).data};
    struct leadership *next = &change.decision.next;
    next->isr = term_keep(term, next->isr);
    next->eligible = term_keep(term, next->eligible);
    next->doubted = term_keep(term, next->doubted);
    change.decision.assignment = term_keep_assignment(term, decision->assignment);

    if (!partition->has_node)
        add_op(batch, ZK_CREATE, zk_partition_path(arena, topic, partition->index), SLICE_NULL, 0);
    struct zk_state_node state = {next->leader, next->leader_epoch, term->options.epoch,
                                  next->recovering, next->isr};
    add_op(batch, partition->has_state ? ZK_SET : ZK_CREATE,
           zk_state_path(arena, topic, partition->index), zk_state_node_encode(arena, &state),
           partition->partition_epoch);
    write_eligible_node(batch, partition, next);
    add_change(batch, change);
}

void write_batch_erase(struct write_batch *batch, struct partition_view *partition)
{
    struct arena *arena = &batch->arena;
    struct slice topic = partition->topic->name;
    write_eligible_node(batch, partition, &(struct leadership){0});
    if (partition->has_state || partition->unreadable)
        add_op(batch, ZK_DELETE, zk_state_path(arena, topic, partition->index), SLICE_NULL,
               ZK_ANY_VERSION);
    if (partition->has_node)
        add_op(batch, ZK_DELETE, zk_partition_path(arena, topic, partition->index), SLICE_NULL,
               ZK_ANY_VERSION);
    add_change(batch, (struct change){partition, .erases = true});
}

/* The brokers act on the smaller assignment at once. Until the topic's znode has it too, that one
 * names more replicas than are needed, which is safe. */
static void drop_replicas(struct partition_view *partition, struct assignment assignment)
{
    partition_reassign(partition, assignment);
    if (!partition->wanted.replicas.count)
        partition->wanted = partition->assignment;
    topic_edited(partition->topic);
}

static void apply_state(const struct write_batch *batch, const struct change *change)
{
    struct term *term = batch->term;
    struct partition_view *partition = change->partition;
    const struct decision *decision = &change->decision;
    if (!partition->has_state)
        partition->created = batch->decided;
    else if (decision->next.leader >= 0 && decision->next.leader != partition->leadership.leader)
        term->options.counts->elections++;
    term->options.counts->unclean_elections += decision->choice == CHOICE_UNCLEAN;
    partition->partition_epoch = partition->has_state ? partition->partition_epoch + 1 : 0;
    partition->has_node = partition->has_state = true;
    partition->has_eligible_node = needs_eligible_node(&decision->next);
    partition->leadership = decision->next;
    partition->controller_epoch = term->options.epoch;
    partition->seen = batch->decided;
    partition->log_ends_deadline_ms = 0;
    if (partition->reassigned <= batch->decided && !partition->topic->deleting &&
        !assignment_equal(decision->assignment, partition->assignment))
        drop_replicas(partition, decision->assignment);

    bool alarming = decision->choice == CHOICE_NOBODY || decision->choice == CHOICE_UNCLEAN;
    if (change->note)
        NOTE_AT(term->os, alarming ? NOTE_WARN : NOTE_INFO, "%s-%d: %s",
                partition->topic->name.data, partition->index, change->note);
}

static void apply(const struct write_batch *batch, const struct change *change)
{
    struct partition_view *partition = change->partition;
    if (change->erases)
        partition->has_node = partition->has_state = partition->has_eligible_node =
            partition->unreadable = false;
    else
        apply_state(batch, change);
    partition->refusals = 0;
    partition_release(partition);
}

static bool refused_too_often(struct partition_view *partition, const struct zk_op *op,
                              enum zk_error error)
{
    struct term *term = partition->topic->term;
    if (partition->refusals <= REFUSALS_BEFORE_PARKING &&
        ++partition->refusals == REFUSALS_BEFORE_PARKING)
        term_note_bad_node(term, op->path, zk_error_text(error),
                           "that partition cannot change until it can be written");
    if (partition->refusals < REFUSALS_BEFORE_PARKING)
        return false;
    calls_refuse_topic(term, partition->topic->name, error);
    return true;
}

/* All are read again, not only the culprit, since one surprise seldom comes alone. */
static void recover(const struct write_batch *batch, const struct zk_result *result)
{
    bool unknown = result->error == ZK_CONNECTION_LOST;
    if (unknown)
        zk_read(batch->term->scope, ZK_SYNC, ZK_TOPICS, false, NULL, NULL);
    size_t failed_op = max_size(result->failed_op, 1), first_op = 1;
    VEC_EACH (change, &batch->changes) {
        struct partition_view *partition = change->partition;
        bool culprit = !unknown && first_op <= failed_op && failed_op < change->end_op;
        first_op = change->end_op;
        partition_release(partition);
        if (culprit &&
            refused_too_often(partition, &batch->ops.items[failed_op - 1], result->error))
            partition_park(partition);
        else
            partition_reread(partition);
    }
}

static void written(void *arg, const struct zk_result *result)
{
    struct write_batch *batch = arg;
    if (!term_fenced(batch->term, result)) {
        batch->term->batches_in_flight--;
        if (result->error) {
            recover(batch, result);
        } else {
            VEC_EACH (change, &batch->changes)
                apply(batch, change);
        }
    }
    batch_free(batch);
}

void write_batch_send(struct write_batch *batch)
{
    if (!batch->changes.count) {
        batch_free(batch);
        return;
    }
    batch->term->batches_in_flight++;
    term_write(batch->term, batch->ops.items, batch->ops.count, written, batch);
}
