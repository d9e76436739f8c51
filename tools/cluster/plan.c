#include "tools/cluster/plan.h"

enum {
    ANY_LEVEL = 0
};

struct draft {
    struct move move;
    int32_t *replicas; /* Behind move.to. */
};

struct planner {
    const struct picture *picture;
    struct draft *drafts;
    size_t count;
    struct draft **turns; /* Each topic's first partition, then each one's second, and so on. */
    size_t *loads;        /* Of each of the picture's brokers. */
    size_t unused_load;   /* Stands in for that of a broker that is down. */
};

static size_t *load_of(struct planner *planner, int32_t id)
{
    const struct seen_broker *broker = picture_broker(planner->picture, id);
    if (broker)
        return &planner->loads[broker - planner->picture->brokers.items];
    planner->unused_load = 0;
    return &planner->unused_load;
}

static int compare_turns(const void *left, const void *right)
{
    const struct draft *a = *(struct draft *const *)left, *b = *(struct draft *const *)right;
    if (a->move.index != b->move.index)
        return a->move.index < b->move.index ? -1 : 1;
    return (a > b) - (a < b);
}

static void add_draft(struct planner *planner, const struct seen_topic *topic, size_t index,
                      struct arena *arena)
{
    struct ids from = topic->partitions.items[index].assignment.replicas;
    int32_t *replicas = ARENA_NEW(arena, int32_t, from.count);
    for (size_t i = 0; i < from.count; i++) {
        replicas[i] = from.items[i];
        ++*load_of(planner, replicas[i]);
    }
    struct draft *draft = planner->turns[planner->count] = &planner->drafts[planner->count];
    *draft = (struct draft){{topic, (int32_t)index, from, {replicas, from.count}}, replicas};
    planner->count++;
}

static struct planner planner_for(const struct picture *picture, struct arena *arena)
{
    size_t total = 0;
    MAP_EACH (topic, &picture->topics, struct seen_topic)
        total += topic->partitions.count;
    struct planner planner = {.picture = picture,
                              .drafts = ARENA_NEW(arena, struct draft, total),
                              .turns = ARENA_NEW(arena, struct draft *, total),
                              .loads = ARENA_NEW(arena, size_t, picture->brokers.count)};
    for (struct seen_topic **topic = picture_topics(picture, arena); *topic; topic++) {
        for (size_t i = 0; i < (*topic)->partitions.count; i++)
            add_draft(&planner, *topic, i, arena);
    }
    qsort(planner.turns, total, sizeof *planner.turns, compare_turns);
    return planner;
}

/* Whether a replica other than the one at position is in the broker's rack. */
static bool shares_rack(const struct planner *planner, const struct draft *draft, size_t position,
                        const struct seen_broker *broker)
{
    for (size_t i = 0; broker && broker->rack && i < draft->move.to.count; i++) {
        const struct seen_broker *other = picture_broker(planner->picture, draft->replicas[i]);
        if (i != position && other && other->rack && strcmp(other->rack, broker->rack) == 0)
            return true;
    }
    return false;
}

/* The least loaded broker that could take the replica at position, or NULL. */
static const struct seen_broker *best_taker(struct planner *planner, const struct draft *draft,
                                            size_t position, bool own_rack)
{
    const struct seen_broker *best = NULL;
    VEC_EACH (broker, &planner->picture->brokers) {
        if (ids_contain(draft->move.to, broker->id) ||
            (own_rack && shares_rack(planner, draft, position, broker)))
            continue;
        if (!best || *load_of(planner, broker->id) < *load_of(planner, best->id))
            best = broker;
    }
    return best;
}

static void hand_over(struct planner *planner, struct draft *draft, size_t position, int32_t taker)
{
    --*load_of(planner, draft->replicas[position]);
    ++*load_of(planner, taker);
    draft->replicas[position] = taker;
}

static struct plan finish(const struct planner *planner, struct arena *arena)
{
    struct plan plan = {.moves = ARENA_NEW(arena, struct move, planner->count)};
    for (const struct draft *draft = planner->drafts; draft < planner->drafts + planner->count;
         draft++) {
        if (ids_equal(draft->move.from, draft->move.to))
            continue;
        plan.moves[plan.count++] = draft->move;
        plan.copies += ids_minus(arena, draft->move.to, draft->move.from).count;
    }
    return plan;
}

bool plan_drain(const struct picture *picture, int32_t broker_id, struct arena *arena,
                struct plan *plan, struct problem *problem)
{
    struct planner planner = planner_for(picture, arena);
    for (size_t turn = 0; turn < planner.count; turn++) {
        struct draft *draft = planner.turns[turn];
        for (size_t i = 0; i < draft->move.to.count; i++) {
            if (draft->replicas[i] != broker_id)
                continue;
            const struct seen_broker *taker = best_taker(&planner, draft, i, true);
            if (!taker && !(taker = best_taker(&planner, draft, i, false)))
                return problem_set(
                    problem, "%s-%d is on every other live broker already. Add a broker first.",
                    draft->move.topic->name, draft->move.index);
            hand_over(&planner, draft, i, taker->id);
        }
    }
    *plan = finish(&planner, arena);
    return true;
}

/* Moves at most one replica: from a broker above the level to one below it or, with ANY_LEVEL, to
 * whichever it leaves no worse off than the giver. */
static bool relieve(struct planner *planner, struct draft *draft, size_t level)
{
    for (size_t i = draft->move.to.count; i-- > 0;) {
        size_t load = *load_of(planner, draft->replicas[i]);
        if (load <= level)
            continue;
        const struct seen_broker *giver = picture_broker(planner->picture, draft->replicas[i]);
        const struct seen_broker *taker =
            best_taker(planner, draft, i, !shares_rack(planner, draft, i, giver));
        if (taker && *load_of(planner, taker->id) < (level == ANY_LEVEL ? load - 1 : level)) {
            hand_over(planner, draft, i, taker->id);
            return true;
        }
    }
    return false;
}

/* Here the loads count preferred leaders. A new order copies nothing. */
static bool pass_leadership(struct planner *planner, struct draft *draft, UNUSED size_t level)
{
    int32_t *replicas = draft->replicas;
    size_t best = 0;
    for (size_t i = 1; i < draft->move.to.count; i++) {
        if (picture_broker(planner->picture, replicas[i]) &&
            *load_of(planner, replicas[i]) < *load_of(planner, replicas[best]))
            best = i;
    }
    if (best == 0 || *load_of(planner, replicas[best]) + 1 >= *load_of(planner, replicas[0]))
        return false;
    int32_t former = replicas[0];
    hand_over(planner, draft, 0, replicas[best]);
    replicas[best] = former;
    return true;
}

static void repeat(struct planner *planner, bool (*step)(struct planner *, struct draft *, size_t),
                   size_t level)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t turn = 0; turn < planner->count; turn++)
            changed |= step(planner, planner->turns[turn], level);
    }
}

struct plan plan_rebalance(const struct picture *picture, struct arena *arena)
{
    struct planner planner = planner_for(picture, arena);
    size_t brokers = picture->brokers.count, total = 0;
    if (brokers == 0)
        return (struct plan){0};
    for (size_t i = 0; i < brokers; i++)
        total += planner.loads[i];
    repeat(&planner, relieve, (total + brokers - 1) / brokers);
    repeat(&planner, relieve, total / brokers);
    repeat(&planner, relieve, ANY_LEVEL); /* Where racks put the average out of reach. */

    memset(planner.loads, 0, brokers * sizeof *planner.loads);
    for (size_t i = 0; i < planner.count; i++) {
        if (planner.drafts[i].move.to.count > 0)
            ++*load_of(&planner, planner.drafts[i].replicas[0]);
    }
    repeat(&planner, pass_leadership, ANY_LEVEL);
    return finish(&planner, arena);
}
