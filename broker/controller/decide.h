/* What a partition's leadership should be, given the facts. Pure.
 *
 * The members of the ISR, the eligible and the doubted are the partition's keepers: each was given
 * every committed record, and only the doubted may have lost some since. The last two lists are
 * kept only while the leader is alone or missing, as nothing is committed then.
 *
 * A JVM broker commits alone without a word, and does not declare an unclean start. So while one is
 * among the keepers there are no such lists, and the ISR alone counts, as it does in Kafka. */
#pragma once
#include "zk/topic_nodes.h"

struct leadership {
    int32_t leader; /* -1 for none. */
    int32_t leader_epoch;
    bool recovering;
    struct ids isr;      /* Never empty, so without a leader it may name a doubted replica. */
    struct ids eligible; /* Left the ISR when it fell to one member. */
    struct ids doubted;  /* Were in either list when they had an unclean start. */
};

struct log_end {
    int32_t broker_id;
    int32_t last_epoch; /* -1 for a log without batches. */
    int64_t end_offset;
};

/* Each list of ids is a part of the assignment's replicas. */
struct facts {
    struct assignment assignment;
    const struct leadership *current; /* NULL for a partition that never had a leader. */

    struct ids online;   /* Registered, with a working log directory. */
    struct ids stopping; /* In a controlled shutdown. */
    struct ids silent;   /* Online, but yet to answer this controller. */
    struct ids jvm;      /* Ran Apache Kafka when last seen. */
    /* What has happened since the last decision. */
    struct ids restarted;
    struct ids restarted_unclean;
    bool assignment_changed;

    /* Published under the current leader epoch, by replicas that are online. */
    const struct log_end *log_ends;
    size_t log_end_count;
    bool waited_for_log_ends;

    bool allow_unclean;
    bool want_preferred;
    bool omit_recovery; /* The protocol version has no mark for a recovering leader. */
};

enum verdict {
    VERDICT_KEEP,
    VERDICT_WRITE,
    VERDICT_POSTPONE, /* Until a silent broker answers or dies. The facts are not yet dealt with. */
};

/* How the leader was chosen. */
enum choice {
    CHOICE_SAME,
    CHOICE_FIRST,
    CHOICE_FROM_ISR,
    CHOICE_PREFERRED,
    CHOICE_ELIGIBLE,
    CHOICE_LONGEST_LOG,
    CHOICE_UNCLEAN,
    CHOICE_NOBODY,
};

struct decision {
    enum verdict verdict;
    enum choice choice;
    struct leadership next;
    struct assignment assignment; /* Without the replicas that a move no longer needs. */
    bool awaits_log_ends;         /* A short wait for more of them is all that holds it up. */
};

/* Lists in the result point into arena and into the facts. */
struct decision decide(const struct facts *facts, struct arena *arena);

/* The leadership after its leader has changed the ISR. */
struct leadership decide_on_proposal(const struct facts *facts, struct ids isr, bool recovering,
                                     struct arena *arena);
struct ids leadership_keepers(const struct leadership *leadership, struct arena *arena);

/* The assignment that moves a partition to target. Replicas that an earlier move was adding stay
 * until decide() can drop them, since one may be the leader by now. */
struct assignment assignment_towards(struct assignment from, struct ids target,
                                     struct arena *arena);
struct ids assignment_origin(struct assignment assignment, struct arena *arena);
struct ids assignment_target(struct assignment assignment, struct arena *arena);
bool assignment_moving(struct assignment assignment);
bool assignment_equal(struct assignment a, struct assignment b);
