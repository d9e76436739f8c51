/* What one fetch may see of one partition. State thread only. */
#pragma once
#include "replica/partition.h"
#include "wire/readers.h"

enum {
    ISOLATION_READ_COMMITTED = 1
};

struct reader {
    int32_t replica_id; /* A follower's broker id, or one of the above. */
    int64_t broker_epoch;
    bool reads_committed;   /* A consumer that must not see an open transaction. */
    bool can_be_redirected; /* A consumer that understands being sent to a follower. */
    struct slice rack;
    const char *listener;
};

static inline bool reader_is_follower(const struct reader *reader)
{
    return reader->replica_id >= 0;
}

static inline bool reader_sees_uncommitted(const struct reader *reader)
{
    return reader_is_follower(reader) || reader->replica_id == DEBUGGING_REPLICA_ID;
}

struct read_position {
    int64_t offset;
    int64_t start_offset;
    int32_t current_leader_epoch;
    int32_t last_fetched_epoch;
};

struct read_view {
    enum kafka_error error;
    int64_t high_watermark;
    int64_t last_stable;
    int64_t start_offset;
    int64_t limit_offset;       /* Records below it may be sent; none if it is 0. */
    struct epoch_end diverging; /* -1 and -1 unless the reader must truncate. */
    int32_t preferred_replica;  /* -1 unless the consumer should go there. */
    bool outside_isr;           /* A follower whose every fetch matters, news or not. */
};

struct read_view read_view_of_error(enum kafka_error error);

/* just_asked says that the request has this moment arrived, so that a follower's position is news
 * of its progress. */
struct read_view partition_view(struct partition *partition, const struct reader *reader,
                                const struct read_position *position, bool just_asked);

/* Counts what was sent to a follower against leader.replication.throttled.rate. */
void partition_count_replicated(struct partition *partition, size_t bytes);
void partition_count_consumed(struct partition *partition, size_t bytes);
