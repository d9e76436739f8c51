/* What a run counts. A search in which any but the exemptions stays at zero has failed to test
 * something. */
#pragma once

#define TALLIES(X)                                                          \
    X(FAULT, "faults")                                                      \
    X(LEADER_CHANGE, "leader changes")                                      \
    X(ACKNOWLEDGED, "acknowledged writes")                                  \
    X(READ, "records read")                                                 \
    X(END_POLLED, "end offsets polled")                                     \
    X(END_WITHHELD, "end offsets withheld by a new leader")                 \
    X(CONTROLLER_CHANGE, "controller changes")                              \
    X(ISR_SHRUNK, "ISRs shrunk")                                            \
    X(ISR_GROWN, "ISRs grown")                                              \
    X(TRUNCATION, "truncations")                                            \
    X(ELIGIBLE_ELECTION, "elections of an eligible replica")                \
    X(LOG_COMPARISON, "elections by comparing logs")                        \
    X(UNCLEAN_ELECTION, "unclean elections")                                \
    X(SUSPICION, "dead brokers unregistered by a peer")                     \
    X(WRONG_SUSPICION, "live brokers unregistered by a peer")               \
    X(QUICK_RESTART, "restarts within the old session")                     \
    X(CLEAN_STOP, "controlled shutdowns")                                   \
    X(DISK_STOP, "stops on a disk error")                                   \
    X(DISK_FULL, "writes refused for want of space")                        \
    X(DAMAGE_REPAIRED, "damaged replicas back in every ISR")                \
    X(LOST_ZOOKEEPER_REPLY, "lost ZooKeeper replies")                       \
    X(RETRY_RECOGNISED, "retries of a stored batch")                        \
    X(START_MOVED, "log starts moved")                                      \
    X(COMPACTED, "records seen to be compacted away")                       \
    X(TOMBSTONE_KEPT, "tombstones seen to outlast a compaction")            \
    X(REASSIGNMENT, "reassignments ended")                                  \
    X(LOG_MOVE, "logs moved between directories")                           \
    X(PARTITION_ADDED, "partitions added")                                  \
    X(TOPIC_DELETION, "topics deleted")                                     \
    X(OFFSET_COMMIT, "group offsets committed")                             \
    X(OFFSET_RESUMED, "group offsets resumed from")                         \
    X(COMMIT, "transactions committed")                                     \
    X(ABORT, "transactions aborted")                                        \
    X(ABORTED_SKIPPED, "aborted batches skipped by readers")                \
    X(LATE_PRODUCE, "exempt: late writes that joined the next transaction") \
    X(LATE_END, "exempt: transactions torn by a late EndTxn")

enum tally {
#define TALLY_CONSTANT(name, label) TALLY_##name,
    TALLIES(TALLY_CONSTANT)
#undef TALLY_CONSTANT
    TALLY_KINDS,
    TALLY_FIRST_EXEMPTION = TALLY_LATE_PRODUCE
};
