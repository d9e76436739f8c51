#include "controller/decide.h"

/* The keepers sorted by how far they can be trusted, once the news is taken in. */
struct field {
    struct ids members; /* Of the ISR, and not in doubt. */
    struct ids eligible;
    struct ids doubted;
    struct ids ready;  /* Replicas that could take the lead now. */
    struct ids steady; /* Members that stay in the ISR, in the assignment's order. */
};

struct ids assignment_origin(struct assignment assignment, struct arena *arena)
{
    return ids_minus(arena, assignment.replicas, assignment.adding);
}

struct ids assignment_target(struct assignment assignment, struct arena *arena)
{
    return ids_minus(arena, assignment.replicas, assignment.removing);
}

bool assignment_moving(struct assignment assignment)
{
    return assignment.adding.count || assignment.removing.count;
}

bool assignment_equal(struct assignment a, struct assignment b)
{
    return ids_equal(a.replicas, b.replicas) && ids_equal(a.adding, b.adding) &&
           ids_equal(a.removing, b.removing);
}

struct assignment assignment_towards(struct assignment from, struct ids target, struct arena *arena)
{
    struct ids replicas = ids_union(arena, target, from.replicas);
    return (struct assignment){replicas, ids_minus(arena, replicas, assignment_origin(from, arena)),
                               ids_minus(arena, replicas, target)};
}

struct ids leadership_keepers(const struct leadership *leadership, struct arena *arena)
{
    return ids_union(arena, ids_union(arena, leadership->isr, leadership->eligible),
                     leadership->doubted);
}

static struct leadership leadership_with_isr(const struct leadership *current, struct ids isr,
                                             bool recovering, struct arena *arena)
{
    struct leadership next = {current->leader, current->leader_epoch, recovering, .isr = isr};
    if (isr.count == 1) {
        next.eligible = ids_minus(arena, ids_union(arena, current->eligible, current->isr), isr);
        next.doubted = ids_minus(arena, current->doubted, isr);
    }
    return next;
}

static struct field survey(const struct facts *facts, struct ids replicas, struct arena *arena)
{
    const struct leadership *current = facts->current;
    struct ids keepers = ids_common(arena, replicas, leadership_keepers(current, arena));
    struct field field = {0};
    /* Doubting the only keeper would leave nothing to compare it with. */
    if (keepers.count > 1)
        field.doubted = ids_common(arena, keepers,
                                   ids_union(arena, current->doubted, facts->restarted_unclean));
    struct ids trusted = ids_minus(arena, keepers, field.doubted);
    field.members = ids_common(arena, trusted, current->isr);
    field.eligible = ids_minus(arena, trusted, field.members);
    field.ready = ids_common(arena, replicas, ids_minus(arena, facts->online, facts->stopping));

    struct ids ready_members = ids_common(arena, field.members, field.ready);
    field.steady = ids_minus(arena, ready_members, facts->restarted);
    if (!field.steady.count)
        field.steady = ready_members;
    return field;
}

/* A move ends when its whole target is in sync. What a cancelled or redirected move was adding
 * goes as soon as another can lead, unless it keeps the only other copy of what is committed. */
static struct assignment advance_move(const struct facts *facts, struct arena *arena)
{
    struct assignment from = facts->assignment;
    if (!assignment_moving(from))
        return from;
    struct ids steady = survey(facts, from.replicas, arena).steady;
    struct ids target = assignment_target(from, arena);
    if (ids_cover(steady, target))
        return (struct assignment){.replicas = target};
    struct ids needless = ids_common(arena, from.adding, from.removing);
    size_t staying = ids_minus(arena, steady, needless).count;
    if (!staying)
        return from;
    if (staying == 1)
        needless = ids_minus(arena, needless, leadership_keepers(facts->current, arena));
    return (struct assignment){ids_minus(arena, from.replicas, needless),
                               ids_minus(arena, from.adding, needless),
                               ids_minus(arena, from.removing, needless)};
}

/* A later epoch wins, and then a longer log. A log that retention has emptied has no epoch, but
 * everything before its end was committed, so its length alone speaks for it. */
static const struct log_end *best_log(const struct facts *facts, struct ids among, size_t *compared)
{
    const struct log_end *best = NULL, *best_empty = NULL;
    IDS_EACH (id, among) {
        for (size_t i = 0; i < facts->log_end_count; i++) {
            const struct log_end *log = &facts->log_ends[i];
            if (log->broker_id != *id)
                continue;
            ++*compared;
            const struct log_end **rival = log->last_epoch < 0 ? &best_empty : &best;
            if (!*rival || log->last_epoch > (*rival)->last_epoch ||
                (log->last_epoch == (*rival)->last_epoch && log->end_offset > (*rival)->end_offset))
                *rival = log;
        }
    }
    return !best || (best_empty && best_empty->end_offset > best->end_offset) ? best_empty : best;
}

static void choose(struct decision *decision, int32_t leader, enum choice choice)
{
    decision->next.leader = leader;
    decision->choice = choice;
}

/* Any two logs include a whole one, as long as only one replica has lost writes. */
static void choose_among_doubted(const struct facts *facts, const struct field *field,
                                 struct decision *decision, struct arena *arena)
{
    struct ids present = ids_common(arena, field->doubted, field->ready);
    size_t keepers = field->members.count + field->eligible.count + field->doubted.count;
    size_t compared = 0;
    const struct log_end *best = best_log(facts, present, &compared);
    bool patience_over = facts->waited_for_log_ends || facts->allow_unclean;

    if (compared >= 2 && (compared == keepers || patience_over)) {
        choose(decision, best->broker_id, CHOICE_LONGEST_LOG);
    } else if (present.count >= 2 && !facts->waited_for_log_ends) {
        decision->awaits_log_ends = true;
    } else if (facts->allow_unclean && field->ready.count) {
        choose(decision, ids_first(present.count ? present : field->ready), CHOICE_UNCLEAN);
    }
}

static void choose_leader(const struct facts *facts, const struct field *field,
                          struct decision *decision, struct arena *arena)
{
    int32_t leader = facts->current->leader, preferred = ids_first(decision->assignment.replicas);
    struct ids eligible = ids_common(arena, field->eligible, field->ready);
    /* A stopping leader without a successor leads to the end. */
    bool holds_on = !field->steady.count && ids_contain(field->members, leader) &&
                    ids_contain(facts->online, leader);

    choose(decision, -1, CHOICE_NOBODY);
    if (facts->want_preferred && leader != preferred && ids_contain(field->steady, preferred))
        choose(decision, preferred, CHOICE_PREFERRED);
    else if (holds_on || ids_contain(field->steady, leader))
        choose(decision, leader, CHOICE_SAME);
    else if (field->steady.count)
        choose(decision, ids_first(field->steady), CHOICE_FROM_ISR);
    else if (eligible.count)
        choose(decision, ids_first(eligible), CHOICE_ELIGIBLE);
    else
        choose_among_doubted(facts, field, decision, arena);
}

static void fill_lists(const struct facts *facts, const struct field *field,
                       struct decision *decision, struct arena *arena)
{
    const struct leadership *current = facts->current;
    struct leadership *next = &decision->next;
    struct leadership trusted = {.leader = next->leader,
                                 .leader_epoch = next->leader_epoch,
                                 .recovering = current->recovering,
                                 .isr = ids_common(arena, current->isr, field->members),
                                 .eligible = field->eligible,
                                 .doubted = field->doubted};
    struct ids alone = ids_with(arena, (struct ids){0}, next->leader);
    if (decision->choice == CHOICE_NOBODY) {
        *next = trusted;
        if (!next->isr.count)
            next->isr = current->isr;
    } else if (decision->choice == CHOICE_UNCLEAN) {
        next->isr = alone;
        next->recovering = !facts->omit_recovery;
    } else {
        struct ids isr =
            field->steady.count ? ids_common(arena, current->isr, field->steady) : alone;
        *next = leadership_with_isr(&trusted, isr, current->recovering && isr.count == 1, arena);
    }
}

static struct decision decide_first(const struct facts *facts, struct arena *arena)
{
    struct ids ready = ids_minus(arena, facts->online, facts->stopping);
    struct decision decision = {.choice = CHOICE_NOBODY, .assignment = facts->assignment};
    if (ready.count) {
        decision.verdict = VERDICT_WRITE;
        decision.next.isr = ready;
        choose(&decision, ids_first(ready), CHOICE_FIRST);
    }
    return decision;
}

static bool same_leadership(const struct leadership *a, const struct leadership *b)
{
    return a->leader == b->leader && ids_same_members(a->isr, b->isr) &&
           ids_same_members(a->eligible, b->eligible) && ids_same_members(a->doubted, b->doubted);
}

static struct decision decide_next(const struct facts *facts, struct arena *arena)
{
    const struct leadership *current = facts->current;
    struct decision decision = {.assignment = advance_move(facts, arena),
                                .next.leader_epoch = current->leader_epoch + 1};
    struct field field = survey(facts, decision.assignment.replicas, arena);
    choose_leader(facts, &field, &decision, arena);
    fill_lists(facts, &field, &decision, arena);

    /* After a kill of the whole cluster the others' registrations linger. Handing the partition to
     * them would strike off a keeper whose log may yet be needed for the comparison. */
    bool forgets_doubted = field.doubted.count && decision.next.isr.count > 1;
    if (forgets_doubted && ids_contain(facts->silent, decision.next.leader))
        decision.verdict = VERDICT_POSTPONE;
    else if (!same_leadership(current, &decision.next) || facts->assignment_changed ||
             !assignment_equal(decision.assignment, facts->assignment) ||
             ids_contain(facts->restarted, current->leader) ||
             ids_contain(facts->restarted_unclean, current->leader))
        decision.verdict = VERDICT_WRITE;
    return decision;
}

static bool has_jvm_keeper(const struct facts *facts, struct arena *arena)
{
    return facts->jvm.count &&
           ids_common(arena, facts->jvm, leadership_keepers(facts->current, arena)).count;
}

static struct leadership without_lists(struct leadership leadership)
{
    leadership.eligible = leadership.doubted = (struct ids){0};
    return leadership;
}

/* An unclean start counts as any other. */
static struct decision decide_by_isr_alone(const struct facts *facts, struct arena *arena)
{
    struct leadership current = without_lists(*facts->current);
    struct facts plain = *facts;
    plain.current = &current;
    plain.restarted = ids_union(arena, facts->restarted, facts->restarted_unclean);
    plain.restarted_unclean = (struct ids){0};

    struct decision decision = decide_next(&plain, arena);
    decision.next = without_lists(decision.next);
    if (!same_leadership(facts->current, &decision.next))
        decision.verdict = VERDICT_WRITE;
    return decision;
}

struct decision decide(const struct facts *facts, struct arena *arena)
{
    if (!facts->current)
        return decide_first(facts, arena);
    return has_jvm_keeper(facts, arena) ? decide_by_isr_alone(facts, arena)
                                        : decide_next(facts, arena);
}

struct leadership decide_on_proposal(const struct facts *facts, struct ids isr, bool recovering,
                                     struct arena *arena)
{
    struct leadership next = leadership_with_isr(facts->current, isr, recovering, arena);
    return has_jvm_keeper(facts, arena) ? without_lists(next) : next;
}
