#include "controller/explain.h"

#include <inttypes.h>

#include "wire/base/buf.h"

static const char *finish(struct buf *text, struct arena *arena)
{
    const char *copy = arena_copy(arena, buf_slice(text)).data;
    buf_free(text);
    return copy;
}

static void add_lists(struct buf *text, const struct leadership *from, const struct leadership *to,
                      struct arena *arena)
{
    buf_printf(text, "ISR %s", ids_text(arena, from->isr));
    if (!ids_same_members(from->isr, to->isr))
        buf_printf(text, " -> %s", ids_text(arena, to->isr));
    if (to->eligible.count)
        buf_printf(text, ", eligible %s", ids_text(arena, to->eligible));
    if (to->doubted.count)
        buf_printf(text, ", in doubt %s", ids_text(arena, to->doubted));
}

/* NULL if nothing has. */
static const char *what_befell(const struct facts *facts, const struct decision *decision,
                               int32_t id)
{
    bool in_isr = ids_contain(facts->current->isr, id);
    if (ids_contain(facts->restarted_unclean, id))
        return "restarted and may have lost writes";
    if (ids_contain(facts->jvm, id) &&
        (facts->current->eligible.count || facts->current->doubted.count))
        return "runs Apache Kafka, so only the ISR counts";
    if (!in_isr)
        return NULL;
    if (!ids_contain(decision->assignment.replicas, id))
        return "is no longer a replica";
    if (!ids_contain(facts->online, id))
        return "is offline";
    if (ids_contain(facts->stopping, id))
        return "is shutting down";
    return ids_contain(facts->restarted, id) ? "registered anew" : NULL;
}

static void add_comparison(struct buf *text, const struct facts *facts, int32_t winner)
{
    buf_printf(text, "; broker %d has the longest log of those in doubt (", winner);
    for (size_t i = 0; i < facts->log_end_count; i++) {
        const struct log_end *log = &facts->log_ends[i];
        buf_printf(text, "%s%d ends at offset %" PRId64 " in epoch %d", i ? ", " : "",
                   log->broker_id, log->end_offset, log->last_epoch);
    }
    buf_printf(text, ")");
}

static void add_wait(struct buf *text, const struct facts *facts, const struct leadership *next,
                     struct arena *arena)
{
    struct ids absent = ids_minus(arena, leadership_keepers(next, arena),
                                  ids_minus(arena, facts->online, facts->stopping));
    if (ids_common(arena, next->doubted, facts->online).count >= 2)
        buf_printf(text, "; waiting to compare the logs of those in doubt");
    else
        buf_printf(text,
                   "; waiting for one of brokers %s to return; set unclean.leader.election.enable "
                   "to elect another replica, at the risk of losing records",
                   ids_text(arena, absent));
}

static void add_choice(struct buf *text, const struct facts *facts, const struct decision *decision,
                       struct arena *arena)
{
    int32_t leader = decision->next.leader;
    if (decision->choice == CHOICE_FROM_ISR)
        buf_printf(text, "; broker %d is in sync", leader);
    else if (decision->choice == CHOICE_PREFERRED)
        buf_printf(text, "; broker %d is the preferred leader", leader);
    else if (decision->choice == CHOICE_ELIGIBLE)
        buf_printf(text, "; broker %d was eligible, as nothing was committed after it left the ISR",
                   leader);
    else if (decision->choice == CHOICE_LONGEST_LOG)
        add_comparison(text, facts, leader);
    else if (decision->choice == CHOICE_UNCLEAN)
        buf_printf(text, "; unclean election: broker %d may lack committed records", leader);
    else if (decision->choice == CHOICE_NOBODY)
        add_wait(text, facts, &decision->next, arena);
}

static const char *leader_text(int32_t leader, struct arena *arena)
{
    return leader < 0 ? "none" : arena_printf(arena, "%d", leader).data;
}

const char *explain_decision(const struct facts *facts, const struct decision *decision,
                             struct arena *arena)
{
    const struct leadership *from = facts->current, *to = &decision->next;
    if (!from)
        return NULL;
    struct buf text = {0};
    buf_printf(&text, "leader %s", leader_text(from->leader, arena));
    if (to->leader != from->leader)
        buf_printf(&text, " -> %s", leader_text(to->leader, arena));
    buf_printf(&text, " in epoch %d, ", to->leader_epoch);
    add_lists(&text, from, to, arena);

    struct ids keepers = leadership_keepers(from, arena);
    IDS_EACH (id, keepers) {
        const char *event = what_befell(facts, decision, *id);
        if (event)
            buf_printf(&text, "; broker %d %s", *id, event);
    }
    struct assignment assignment = decision->assignment;
    if (facts->assignment_changed || !assignment_equal(assignment, facts->assignment))
        buf_printf(&text, "; %s %s",
                   assignment_moving(assignment) ? "moving to replicas" : "the replicas are now",
                   ids_text(arena, assignment_target(assignment, arena)));
    add_choice(&text, facts, decision, arena);
    return finish(&text, arena);
}

const char *explain_proposal(const struct partition_view *partition, const struct leadership *next,
                             struct arena *arena)
{
    const struct leadership *from = &partition->leadership;
    struct ids joined = ids_minus(arena, next->isr, from->isr);
    struct ids left = ids_minus(arena, from->isr, next->isr);
    struct buf text = {0};
    add_lists(&text, from, next, arena);
    if (joined.count)
        buf_printf(&text, "; leader %d says that %s caught up", from->leader,
                   ids_text(arena, joined));
    if (left.count)
        buf_printf(&text, "; leader %d says that %s fell behind", from->leader,
                   ids_text(arena, left));
    if (from->recovering && !next->recovering)
        buf_printf(&text, "; the leader has recovered");
    return finish(&text, arena);
}
