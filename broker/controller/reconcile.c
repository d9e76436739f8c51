#include "controller/reconcile.h"

#include "controller/alter_partition.h"
#include "controller/brokers.h"
#include "controller/channel.h"
#include "controller/deletion.h"
#include "controller/explain.h"
#include "controller/log_ends.h"
#include "controller/partitions.h"
#include "controller/write_batch.h"

enum {
    PARTITIONS_PER_SLICE = 256,
    MAX_BATCHES_IN_FLIGHT = 8,
};

static void add_if(bool condition, struct ids *list, int32_t id, struct arena *arena)
{
    if (condition)
        *list = ids_with(arena, *list, id);
}

static struct facts gather(const struct partition_view *partition, struct arena *arena)
{
    const struct term *term = partition->topic->term;
    struct facts facts = {
        .assignment = partition->assignment,
        .current = partition->has_state ? &partition->leadership : NULL,
        .assignment_changed = partition->reassigned > partition->seen,
        .want_preferred = partition->want_preferred,
        .omit_recovery = !term->config->protocol->marks_recovery,
        .allow_unclean = partition->want_unclean ||
                         live_config_topic(term->options.live_config, partition->topic->name)
                             ->unclean_leader_election_enable,
    };
    IDS_EACH (id, partition->assignment.replicas) {
        const struct broker_view *broker = broker_find(term, *id);
        if (!broker)
            continue;
        bool online = replica_online(partition, *id);
        add_if(online, &facts.online, *id, arena);
        add_if(online && broker_stopping(broker), &facts.stopping, *id, arena);
        add_if(online && !broker->answered, &facts.silent, *id, arena);
        add_if(broker->is_jvm, &facts.jvm, *id, arena);
        add_if(online && broker->departed > partition->seen, &facts.restarted, *id, arena);
        add_if(broker->doubted > partition->seen, &facts.restarted_unclean, *id, arena);
    }
    log_ends_gather(partition, &facts, arena);
    return facts;
}

static void tell_replicas(struct partition_view *partition)
{
    struct term *term = partition->topic->term;
    const struct leadership *leadership = &partition->leadership;
    bool changed = partition->told_leader_epoch != leadership->leader_epoch;
    IDS_EACH (id, partition->assignment.replicas) {
        if (!replica_online(partition, *id))
            continue;
        struct broker_view *broker = broker_live(term, *id);
        bool stops = broker_stopping(broker) && leadership->leader != *id;
        if (changed || broker->orders_lost > partition->told)
            channel_queue(broker->channel, stops ? ORDER_STOP : ORDER_ROLES, partition);
    }
    partition->told = term->now;
    partition->told_leader_epoch = leadership->leader_epoch;
}

static void tell_everyone(struct partition_view *partition)
{
    IDS_EACH (id, partition->doomed) {
        if (replica_online(partition, *id))
            channel_queue(broker_live(partition->topic->term, *id)->channel, ORDER_DELETE,
                          partition);
    }
    bool due =
        partition->announcement_due || partition->announced_epoch != partition->partition_epoch;
    if (due && !partition->topic->unborn)
        channels_announce(partition);
    partition->announcement_due = false;
    partition->announced_epoch = partition->partition_epoch;
    partition_born(partition);
}

static void reconcile_deleted(struct partition_view *partition, struct write_batch *batch)
{
    proposals_refuse(partition, KAFKA_UNKNOWN_TOPIC_OR_PARTITION);
    tell_everyone(partition);
    if (deletion_replicas_gone(partition) && (partition->has_node || partition->has_eligible_node))
        write_batch_erase(batch, partition);
}

/* Brokers are told only here, when every fact has had its effect. A broker that has restarted
 * therefore never gets a role that was meant for its former self. */
static void settle(struct partition_view *partition, const struct facts *facts,
                   const struct decision *decision, struct write_batch *batch, struct arena *arena)
{
    partition->seen = partition->topic->term->now;
    partition->want_preferred = partition->want_unclean = false;
    log_ends_settle(partition, decision->awaits_log_ends);
    if (partition->has_state)
        tell_replicas(partition);
    tell_everyone(partition);

    struct decision proposed = {VERDICT_WRITE, CHOICE_SAME, .assignment = facts->assignment};
    if (proposals_next(partition, facts, &proposed.next, arena))
        write_batch_add(batch, partition, &proposed,
                        explain_proposal(partition, &proposed.next, arena));
}

static void reconcile(struct partition_view *partition, struct write_batch *batch,
                      struct arena *arena)
{
    struct facts facts = gather(partition, arena);
    struct decision decision = decide(&facts, arena);
    partition->postponed = decision.verdict == VERDICT_POSTPONE;
    /* What befell brokers before a partition's first state cannot concern it. */
    if (!partition->has_state)
        partition->seen = partition->topic->term->now;

    if (decision.verdict == VERDICT_WRITE)
        write_batch_add(batch, partition, &decision, explain_decision(&facts, &decision, arena));
    else if (decision.verdict == VERDICT_KEEP)
        settle(partition, &facts, &decision, batch, arena);
}

static bool can_go_on(const struct term *term)
{
    return !list_empty(&term->marked_partitions) && term->batches_in_flight < MAX_BATCHES_IN_FLIGHT;
}

bool reconcile_slice(struct term *term)
{
    if (!can_go_on(term))
        return false;
    struct write_batch *batch = write_batch_new(term);
    for (size_t i = 0; i < PARTITIONS_PER_SLICE && can_go_on(term) && !write_batch_full(batch);
         i++) {
        struct partition_view *partition =
            LIST_POP(&term->marked_partitions, struct partition_view, link);
        _Alignas(8) char first_block[2048];
        struct arena arena;
        arena_init(&arena, first_block, sizeof first_block);
        if (partition->topic->gone)
            proposals_refuse(partition, KAFKA_UNKNOWN_TOPIC_OR_PARTITION);
        else if (partition->topic->deleting)
            reconcile_deleted(partition, batch);
        else
            reconcile(partition, batch, &arena);
        arena_free(&arena);
    }
    write_batch_send(batch);
    return can_go_on(term);
}
