#include "txn/state.h"

#include "wire/base/alloc.h"
#include "wire/batch.h"

/* The last epoch is kept for fencing. */
enum {
    LAST_GRANTED_EPOCH = INT16_MAX - 1
};

const struct txn_state txn_state_unused = {
    .producer_id = NO_PRODUCER_ID,
    .producer_epoch = NO_PRODUCER_EPOCH,
    .started_wall_ms = NO_TIMESTAMP,
    .previous_producer_id = NO_PRODUCER_ID,
    .previous_epoch = NO_PRODUCER_EPOCH,
};

const char *txn_phase_name(enum txn_phase phase)
{
    static const char *const names[TXN_PHASE_COUNT] = {
        "Empty", "Ongoing", "PrepareCommit", "PrepareAbort", "CompleteCommit", "CompleteAbort"};
    return names[phase];
}

static int compare_partitions(const void *a, const void *b)
{
    const struct txn_partition *left = a;
    const struct txn_partition *right = b;
    int by_topic = slice_compare(left->topic, right->topic);
    return by_topic ? by_topic : (left->index > right->index) - (left->index < right->index);
}

static bool contains(struct txn_partitions sorted, const struct txn_partition *partition)
{
    return sorted.count &&
           bsearch(partition, sorted.items, sorted.count, sizeof *partition, compare_partitions);
}

size_t txn_partitions_run(struct txn_partitions partitions, size_t first)
{
    size_t end = first + 1;
    while (end < partitions.count &&
           slice_equal(partitions.items[end].topic, partitions.items[first].topic))
        end++;
    return end - first;
}

int32_t *txn_partitions_indexes(struct txn_partitions partitions, struct arena *arena)
{
    int32_t *indexes = ARENA_NEW(arena, int32_t, partitions.count);
    for (size_t i = 0; i < partitions.count; i++)
        indexes[i] = partitions.items[i].index;
    return indexes;
}

/* Moves the names behind the items, each topic's once. */
static struct txn_partitions take_names_along(struct txn_partitions sorted)
{
    size_t name_bytes = 0;
    for (size_t i = 0; i < sorted.count; i += txn_partitions_run(sorted, i))
        name_bytes += sorted.items[i].topic.len;
    sorted.items = xrealloc(sorted.items, 1, sorted.count * sizeof *sorted.items + name_bytes);

    char *room = (char *)(sorted.items + sorted.count);
    for (size_t i = 0; i < sorted.count;) {
        struct slice name = sorted.items[i].topic;
        if (name.len)
            memcpy(room, name.data, name.len);
        for (size_t left = txn_partitions_run(sorted, i); left > 0; left--)
            sorted.items[i++].topic.data = room;
        room += name.len;
    }
    return sorted;
}

struct txn_partitions txn_partitions_union(struct txn_partitions a, struct txn_partitions b)
{
    size_t total = a.count + b.count;
    if (!total)
        return (struct txn_partitions){0};
    struct txn_partitions all = {xcalloc(total, sizeof *all.items), 1};
    for (size_t i = 0; i < total; i++)
        all.items[i] = i < a.count ? a.items[i] : b.items[i - a.count];
    qsort(all.items, total, sizeof *all.items, compare_partitions);
    for (size_t i = 1; i < total; i++)
        if (compare_partitions(&all.items[i], &all.items[all.count - 1]))
            all.items[all.count++] = all.items[i];
    return take_names_along(all);
}

static struct txn_step answer(enum kafka_error error)
{
    return (struct txn_step){.action = TXN_ANSWER, .error = error};
}

static struct txn_step store(struct txn_state next)
{
    return (struct txn_step){.action = TXN_STORE, .next = next};
}

/* A transaction's partitions stay with it until it is complete. */
static struct txn_state successor(const struct txn_state *state, enum txn_phase phase,
                                  struct txn_partitions added, int64_t wall_ms)
{
    struct txn_state next = *state;
    next.phase = phase;
    next.updated_wall_ms = wall_ms;
    next.partitions = (struct txn_partitions){0};
    if (phase == TXN_ONGOING || txn_is_prepared(&next))
        next.partitions = txn_partitions_union(state->partitions, added);
    return next;
}

static struct txn_state moved_to(const struct txn_state *state, enum txn_phase phase,
                                 int64_t wall_ms)
{
    return successor(state, phase, (struct txn_partitions){0}, wall_ms);
}

struct txn_state txn_fenced(const struct txn_state *state, int64_t wall_ms)
{
    struct txn_state next = moved_to(state, TXN_PREPARE_ABORT, wall_ms);
    if (next.producer_epoch < INT16_MAX)
        next.producer_epoch++;
    next.previous_epoch = NO_PRODUCER_EPOCH;
    return next;
}

struct txn_state txn_completed(const struct txn_state *state, int64_t wall_ms)
{
    return moved_to(state,
                    state->phase == TXN_PREPARE_COMMIT ? TXN_COMPLETE_COMMIT : TXN_COMPLETE_ABORT,
                    wall_ms);
}

static bool repeats_last_init(const struct txn_state *state, const struct txn_command *command)
{
    bool id_was_replaced = command->producer_epoch >= LAST_GRANTED_EPOCH;
    return state->previous_epoch != NO_PRODUCER_EPOCH &&
           command->producer_epoch == state->previous_epoch &&
           command->producer_id ==
               (id_was_replaced ? state->previous_producer_id : state->producer_id);
}

static struct txn_step init(const struct txn_state *state, const struct txn_command *command,
                            int64_t wall_ms)
{
    bool is_unused = state->producer_id == NO_PRODUCER_ID;
    bool is_newcomer = command->producer_id == NO_PRODUCER_ID;
    bool is_holder = command->producer_id == state->producer_id &&
                     command->producer_epoch == state->producer_epoch;
    bool is_repeat = repeats_last_init(state, command) && state->phase != TXN_ONGOING;
    if (!is_unused && !is_newcomer && !is_holder && !is_repeat)
        return answer(KAFKA_PRODUCER_FENCED);
    if (state->phase == TXN_ONGOING)
        return (struct txn_step){.action = TXN_STORE,
                                 .error = KAFKA_CONCURRENT_TRANSACTIONS,
                                 .next = txn_fenced(state, wall_ms)};

    bool needs_id = is_unused || (state->producer_epoch >= LAST_GRANTED_EPOCH && !is_repeat);
    if (needs_id && command->fresh_producer_id == NO_PRODUCER_ID)
        return (struct txn_step){.action = TXN_NEED_PRODUCER_ID};

    struct txn_state next = moved_to(state, TXN_EMPTY, wall_ms);
    next.timeout_ms = command->timeout_ms;
    next.started_wall_ms = NO_TIMESTAMP;
    if (is_repeat)
        return store(next);
    next.previous_producer_id = state->producer_id;
    next.previous_epoch = (int16_t)(is_newcomer ? NO_PRODUCER_EPOCH : state->producer_epoch);
    next.producer_id = needs_id ? command->fresh_producer_id : state->producer_id;
    next.producer_epoch = (int16_t)(needs_id ? 0 : state->producer_epoch + 1);
    return store(next);
}

static struct txn_step add(const struct txn_state *state, const struct txn_command *command,
                           int64_t wall_ms)
{
    bool is_news = state->phase != TXN_ONGOING;
    for (size_t i = 0; i < command->partitions.count && !is_news; i++)
        is_news = !contains(state->partitions, &command->partitions.items[i]);
    if (!is_news)
        return answer(KAFKA_NONE);

    struct txn_state next = successor(state, TXN_ONGOING, command->partitions, wall_ms);
    if (state->phase != TXN_ONGOING)
        next.started_wall_ms = wall_ms;
    return store(next);
}

static struct txn_step end(const struct txn_state *state, const struct txn_command *command,
                           int64_t wall_ms)
{
    enum txn_phase prepared = command->commits ? TXN_PREPARE_COMMIT : TXN_PREPARE_ABORT;
    enum txn_phase complete = command->commits ? TXN_COMPLETE_COMMIT : TXN_COMPLETE_ABORT;
    if (state->phase == TXN_ONGOING)
        return store(moved_to(state, prepared, wall_ms));
    return answer(state->phase == prepared || state->phase == complete ? KAFKA_NONE
                                                                       : KAFKA_INVALID_TXN_STATE);
}

static enum kafka_error check_producer(const struct txn_state *state, int64_t producer_id,
                                       int16_t producer_epoch)
{
    if (state->producer_id == NO_PRODUCER_ID || producer_id != state->producer_id)
        return KAFKA_INVALID_PRODUCER_ID_MAPPING;
    return producer_epoch == state->producer_epoch ? KAFKA_NONE : KAFKA_PRODUCER_FENCED;
}

struct txn_step txn_step(const struct txn_state *state, bool is_changing,
                         const struct txn_command *command, int64_t wall_ms)
{
    if (command->kind != TXN_INIT) {
        enum kafka_error error =
            check_producer(state, command->producer_id, command->producer_epoch);
        if (error)
            return answer(error);
    }
    /* A repeated EndTxn is judged at once. If it waited, it could end the next transaction. */
    if (txn_is_prepared(state) ? command->kind != TXN_END : is_changing)
        return (struct txn_step){.action = TXN_WAIT};

    if (command->kind == TXN_INIT)
        return init(state, command, wall_ms);
    return command->kind == TXN_ADD ? add(state, command, wall_ms) : end(state, command, wall_ms);
}

enum kafka_error txn_verify(const struct txn_state *state, int64_t producer_id,
                            int16_t producer_epoch, struct txn_partition partition)
{
    enum kafka_error error = check_producer(state, producer_id, producer_epoch);
    if (error)
        return error;
    if (txn_is_prepared(state))
        return KAFKA_CONCURRENT_TRANSACTIONS;
    return contains(state->partitions, &partition) ? KAFKA_NONE : KAFKA_TRANSACTION_ABORTABLE;
}
