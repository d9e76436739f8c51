#include "integration-tests/sim/cluster/audit.h"

#include <inttypes.h>

#include "broker.h"

struct audit {
    struct node *node;
    struct role_observer observer;
    bool observing;
    VEC(struct replica) replicas;
    struct buf batch;
};

struct replica *audit_replica(const struct node *node, const struct ledger *ledger)
{
    if (node->process)
        VEC_EACH (replica, &node->audit->replicas)
            if (replica->ledger == ledger)
                return replica;
    return NULL;
}

void audit_isr(const struct ledger *ledger)
{
    IDS_EACH (id, ledger->state.isr)
        if (ledger->held_by[*id] < ledger_end(ledger) && !ledger->cluster->nodes[*id].damaged)
            ledger_report_loss(ledger,
                               "broker%d is in the ISR with a log that ends at %" PRId64
                               ", but %" PRId64 " records are committed",
                               *id, ledger->held_by[*id], ledger_end(ledger));
}

static void audit_new_leader(const struct node *node, const struct replica *replica)
{
    struct ledger *ledger = replica->ledger;
    int32_t epoch = replica->leader_epoch;
    while (ledger_newest_epoch(ledger) < epoch)
        VEC_PUSH(&ledger->leaders, 0);
    int32_t *leader = &ledger->leaders.items[epoch];
    if (*leader && *leader != node->id)
        sim_fail(node->cluster->sim, "%s: both broker%d and broker%d lead in epoch %d",
                 ledger->name, *leader, node->id, epoch);
    *leader = node->id;

    if (epoch == ledger_newest_epoch(ledger) && replica->offsets->next < ledger_end(ledger))
        ledger_report_loss(ledger,
                           "%s leads in epoch %d with a log that ends at %" PRId64 ", but %" PRId64
                           " records are committed",
                           node->host->name, epoch, replica->offsets->next, ledger_end(ledger));
}

void audit_last_words(const struct node *node)
{
    VEC_EACH (replica, &node->audit->replicas)
        replica->ledger->held_by[node->id] = replica->offsets->end;
}

static void drop_replica(struct audit *audit, const struct role_change *change)
{
    for (size_t i = audit->replicas.count; i-- > 0;) {
        struct replica *replica = &audit->replicas.items[i];
        if (replica->log != change->log)
            continue;
        replica->ledger->held_by[audit->node->id] = replica->offsets->end;
        VEC_REMOVE(&audit->replicas, i, 1);
    }
}

static struct replica *find_or_add_replica(struct audit *audit, const struct role_change *change)
{
    struct node *node = audit->node;
    struct ledger *ledger =
        ledger_find_by_id(node->cluster, log_topic_id(change->log), change->index);
    if (!ledger)
        sim_fail(node->cluster->sim, "%s serves %s-%d under a topic id that never existed",
                 node->host->name, change->topic, change->index);
    struct replica *replica = audit_replica(node, ledger);
    if (replica)
        return replica;
    const struct log_offsets *offsets = log_offsets(change->log);
    VEC_PUSH(&audit->replicas, (struct replica){.ledger = ledger,
                                                .log = change->log,
                                                .leader_epoch = -1,
                                                .offsets = offsets,
                                                .audited = {.end = offsets->end}});
    return &audit->replicas.items[audit->replicas.count - 1];
}

static void role_changed(void *arg, const struct role_change *change)
{
    struct audit *audit = arg;
    struct node *node = audit->node;
    if (!node->process)
        return;
    if (change->role == ROLE_NONE) {
        drop_replica(audit, change);
        return;
    }
    struct replica *replica = find_or_add_replica(audit, change);
    sim_trace(node->cluster->sim, node->host->name,
              "%s %s in epoch %d, with offsets %" PRId64 " to %" PRId64 " and %" PRId64
              " committed",
              change->role == ROLE_LEADER ? "leads" : "follows", replica->ledger->name,
              change->leader_epoch, replica->offsets->start, replica->offsets->next,
              replica->offsets->high_watermark);
    if (change->leader_epoch < replica->leader_epoch)
        sim_fail(node->cluster->sim, "%s: %s goes back from epoch %d to %d", replica->ledger->name,
                 node->host->name, replica->leader_epoch, change->leader_epoch);
    if (replica->role != ROLE_LEADER)
        replica->audited.high_watermark = replica->offsets->high_watermark;
    replica->role = change->role;
    replica->leader_epoch = change->leader_epoch;
    if (change->role == ROLE_LEADER)
        audit_new_leader(node, replica);
}

static void verify_to_high_watermark(struct node *node, struct replica *replica)
{
    struct buf *batch = &node->audit->batch;
    const struct inode *folder = segments_folder(node, replica->ledger);
    int64_t limit = replica->offsets->high_watermark;
    replica->verified = max_i64(replica->verified, replica->offsets->start);
    struct batch_header header;
    while (folder && replica->verified < limit &&
           segments_read(folder, &replica->cursor, replica->verified, batch, &header))
        ledger_witness_batch(replica->ledger, node->host->name, buf_slice(batch),
                             &replica->verified, limit);
    ledger_witness_gap(replica->ledger, node->host->name, &replica->verified, limit);
}

void audit_whole_log(struct node *node, struct replica *replica)
{
    replica->verified = 0;
    replica->cursor = (struct segment_cursor){0};
    verify_to_high_watermark(node, replica);
}

static void audit_start(const struct node *node, const struct replica *replica)
{
    struct ledger *ledger = replica->ledger;
    int64_t start = replica->offsets->start;
    if (start <= ledger->highest_start)
        return;
    node->cluster->tallies[TALLY_START_MOVED]++;
    ledger->highest_start = start;
    if (start > ledger->deletable_below && !ledger->topic->expiring && !ledger->topic->compacted)
        ledger_report_loss(ledger, "%s has deleted the records below %" PRId64 " unasked",
                           node->host->name, start);
}

static void audit_truncation(const struct node *node, struct replica *replica)
{
    int64_t end = replica->offsets->end;
    node->cluster->tallies[TALLY_TRUNCATION]++;
    sim_trace(node->cluster->sim, node->host->name, "%s now ends at %" PRId64 ", not %" PRId64,
              replica->ledger->name, end, replica->audited.end);
    /* A leader that knows its epochs only from a compacted log has an outsider cut more than
     * needed. */
    if (end < replica->verified && !replica->ledger->topic->compacted)
        ledger_report_loss(replica->ledger,
                           "%s cuts its log to %" PRId64 ", although it knew %" PRId64
                           " records to be committed",
                           node->host->name, end, replica->verified);
    replica->verified = min_i64(replica->verified, end);
    audit_isr(replica->ledger);
}

static void audit_offsets(struct node *node, struct replica *replica)
{
    struct ledger *ledger = replica->ledger;
    const struct log_offsets *now = replica->offsets;
    ledger->held_by[node->id] = now->end;
    if (now->start > now->high_watermark || now->high_watermark > now->end || now->end > now->next)
        sim_fail(node->cluster->sim, "%s: the offsets of %s are out of order", ledger->name,
                 node->host->name);
    if (replica->role == ROLE_LEADER && now->high_watermark < replica->audited.high_watermark)
        ledger_report_loss(ledger, "the leader %s lowers its high watermark to %" PRId64,
                           node->host->name, now->high_watermark);
    audit_start(node, replica);
    if (now->end < replica->audited.end)
        audit_truncation(node, replica);
    if (replica->generation != log_generation(replica->log))
        replica->cursor = (struct segment_cursor){0};
    replica->generation = log_generation(replica->log);
    if (now->high_watermark > replica->verified) {
        verify_to_high_watermark(node, replica);
        audit_isr(ledger);
    }
    replica->audited = *now;
}

void audit_turn(void *arg)
{
    struct node *node = arg;
    struct audit *audit = node->audit;
    if (!audit->observing && node->broker->replicas) {
        audit->observing = true;
        replicas_observe(node->broker->replicas, &audit->observer);
    }
    VEC_EACH (replica, &audit->replicas)
        if (memcmp(replica->offsets, &replica->audited, sizeof replica->audited) != 0)
            audit_offsets(node, replica);
}

struct audit *audit_new(struct node *node)
{
    struct audit *audit = ARENA_NEW(&node->cluster->sim->arena, struct audit, 1);
    audit->node = node;
    audit->observer = (struct role_observer){role_changed, .arg = audit};
    return audit;
}
