#include "controller/recall.h"

#include "cluster/metadata.h"
#include "controller/partitions.h"

enum {
    /* One wrong version has all of them read. Long names also stay within a multi's size. */
    STATES_PER_MULTI = 500
};

struct memory {
    struct partition_view *partition;
    struct leadership leadership;
    int32_t controller_epoch;
    int32_t partition_epoch;
};

struct recall {
    struct term *term;
    VEC(struct memory) memories;
};

void recall_free(struct recall *recall)
{
    if (recall)
        VEC_FREE(&recall->memories);
    free(recall);
}

static void trust(const struct memory *memory)
{
    struct partition_view *partition = memory->partition;
    partition->has_state = true;
    partition->leadership = memory->leadership;
    partition->controller_epoch = memory->controller_epoch;
    partition->partition_epoch = partition->announced_epoch = memory->partition_epoch;
    partition_born(partition);
}

static void checked(void *arg, const struct zk_result *result)
{
    struct recall *recall = arg;
    if (!term_fenced(recall->term, result)) {
        VEC_EACH (memory, &recall->memories) {
            partition_release(memory->partition);
            if (result->error)
                partition_read_state(memory->partition);
            else
                trust(memory);
        }
    }
    recall_free(recall);
}

void recall_flush(struct term *term)
{
    struct recall *recall = term->recall;
    if (!recall)
        return;
    term->recall = NULL;
    struct arena arena = {0};
    struct zk_op *checks = ARENA_NEW(&arena, struct zk_op, recall->memories.count), *next = checks;
    VEC_EACH (memory, &recall->memories) {
        const struct partition_view *partition = memory->partition;
        *next++ = (struct zk_op){ZK_CHECK,
                                 zk_state_path(&arena, partition->topic->name, partition->index),
                                 .version = memory->partition_epoch};
    }
    term_write(term, checks, recall->memories.count, checked, recall);
    arena_free(&arena);
}

bool recall_partition(struct partition_view *partition)
{
    struct term *term = partition->topic->term;
    const struct metadata *metadata = term->options.metadata;
    const struct topic_metadata *topic = metadata_topic_by_id(metadata, partition->topic->id);
    const struct partition_metadata *heard =
        metadata_partition(metadata, partition->topic->name, partition->index);
    /* Brokers hear neither who is eligible nor of a recovery. Only a lone or missing leader has
     * such. */
    if (!topic || !slice_is(partition->topic->name, topic->name) || !heard || heard->leader < 0 ||
        heard->isr_count < 2 || heard->partition_epoch < 0)
        return false;

    if (!term->recall) {
        term->recall = NEW(struct recall);
        term->recall->term = term;
    }
    struct leadership leadership = {heard->leader, heard->leader_epoch,
                                    .isr = term_keep(term, ids_of(heard->isr, heard->isr_count))};
    VEC_PUSH(
        &term->recall->memories,
        (struct memory){partition, leadership, heard->controller_epoch, heard->partition_epoch});
    partition_hold(partition);
    if (term->recall->memories.count == STATES_PER_MULTI)
        recall_flush(term);
    return true;
}
