#include "replica/reader.h"

#include "replica/leading.h"

struct read_view read_view_of_error(enum kafka_error error)
{
    return (struct read_view){.error = error,
                              .high_watermark = -1,
                              .last_stable = -1,
                              .start_offset = -1,
                              .diverging = {-1, -1},
                              .preferred_replica = NO_BROKER};
}

/* Without a rack selector nobody is ever sent to a follower, so a consumer that comes to one has
 * old metadata, and is better told so. */
static bool may_read_follower(const struct partition *partition, const struct reader *reader)
{
    return reader->replica_id == DEBUGGING_REPLICA_ID ||
           (reader->can_be_redirected &&
            partition->replicas->parts.config->rack_aware_replica_selector);
}

static enum kafka_error check_access(const struct partition *partition, const struct reader *reader,
                                     const struct read_position *position)
{
    enum kafka_error error = partition_check_epoch(partition, position->current_leader_epoch);
    if (error)
        return error;
    if (partition->role != ROLE_LEADER)
        return may_read_follower(partition, reader) ? KAFKA_NONE : KAFKA_NOT_LEADER_OR_FOLLOWER;
    if (reader_is_follower(reader) && !leader_follower(&partition->leader, reader->replica_id))
        return position->current_leader_epoch == -1 ? KAFKA_NOT_LEADER_OR_FOLLOWER
                                                    : KAFKA_UNKNOWN_LEADER_EPOCH;
    return KAFKA_NONE;
}

static enum kafka_error check_position(const struct partition *partition,
                                       const struct read_position *position,
                                       struct epoch_end *diverging)
{
    if (position->offset < partition->offsets->start)
        return KAFKA_OFFSET_OUT_OF_RANGE;
    if (position->last_fetched_epoch >= 0) {
        struct epoch_end end = log_epoch_end(partition->log, position->last_fetched_epoch);
        if (end.epoch < 0 || end.end_offset < 0)
            return KAFKA_OFFSET_OUT_OF_RANGE;
        if (end.epoch < position->last_fetched_epoch || end.end_offset < position->offset) {
            *diverging = end;
            return KAFKA_NONE;
        }
    }
    if (position->offset <= partition->offsets->next)
        return KAFKA_NONE;
    return partition_may_be_deposed(partition) ? KAFKA_NOT_LEADER_OR_FOLLOWER
                                               : KAFKA_OFFSET_OUT_OF_RANGE;
}

static bool is_in_rack(const struct partition *partition, int32_t broker_id,
                       const struct reader *reader)
{
    const struct metadata *metadata = partition->replicas->parts.metadata;
    const struct live_broker *broker = metadata_broker(metadata, broker_id);
    return broker && broker->rack && slice_is(reader->rack, broker->rack) &&
           metadata_address(metadata, broker_id, reader->listener);
}

/* The in-sync follower in the consumer's rack that is furthest on, unless the leader is there. */
static int32_t choose_replica(const struct partition *partition, const struct reader *reader,
                              int64_t offset)
{
    const struct replicas *replicas = partition->replicas;
    if (!reader->can_be_redirected || !reader->rack.len ||
        !replicas->parts.config->rack_aware_replica_selector ||
        is_in_rack(partition, replicas->broker_id, reader))
        return NO_BROKER;

    const struct follower *best = NULL;
    for (int32_t i = 0; i < partition->leader.follower_count; i++) {
        const struct follower *follower = &partition->leader.followers[i];
        if (follower_in_isr(follower) && follower->start_offset <= offset &&
            offset <= follower->end_offset && is_in_rack(partition, follower->id, reader) &&
            (!best || follower->end_offset > best->end_offset))
            best = follower;
    }
    return best ? best->id : NO_BROKER;
}

static bool is_throttled_replica(const struct partition *partition)
{
    return throttled_replicas_contain(
        &partition->topic->config->leader_replication_throttled_replicas, partition->key.index,
        partition->replicas->broker_id);
}

static bool is_over_rate(struct replicas *replicas)
{
    return throttle_delay_ms(&replicas->leader_throttle,
                             replicas->parts.config->leader_replication_throttled_rate,
                             replicas->os->now_ms) > 0;
}

void partition_count_consumed(struct partition *partition, size_t bytes)
{
    partition->topic->consumed_bytes += (int64_t)bytes;
}

void partition_count_replicated(struct partition *partition, size_t bytes)
{
    struct replicas *replicas = partition->replicas;
    partition->topic->replicated_bytes += (int64_t)bytes;
    if (is_throttled_replica(partition))
        throttle_count(&replicas->leader_throttle, bytes,
                       replicas->parts.config->leader_replication_throttled_rate,
                       replicas->os->now_ms);
}

static void serve_follower(struct partition *partition, const struct reader *reader,
                           const struct read_position *position, bool just_asked,
                           struct read_view *view)
{
    struct follower *follower = leader_follower(&partition->leader, reader->replica_id);
    if (just_asked)
        leading_on_fetch(partition, follower,
                         (struct follower_report){.end_offset = position->offset,
                                                  .start_offset = position->start_offset,
                                                  .broker_epoch = reader->broker_epoch});
    view->outside_isr = follower->state == FOLLOWER_OUTSIDE;
    /* Holding back a member would hold back every acks=all write. */
    if (follower->state != FOLLOWER_OUTSIDE || !is_throttled_replica(partition) ||
        !is_over_rate(partition->replicas))
        view->limit_offset = partition->offsets->end;
}

struct read_view partition_view(struct partition *partition, const struct reader *reader,
                                const struct read_position *position, bool just_asked)
{
    struct read_view view = read_view_of_error(check_access(partition, reader, position));
    if (!view.error)
        view.error = check_position(partition, position, &view.diverging);
    if (view.error)
        return view;

    if (view.diverging.epoch >= 0) {
        view.limit_offset = 0;
    } else if (reader_is_follower(reader)) {
        serve_follower(partition, reader, position, just_asked, &view);
    } else if (reader_sees_uncommitted(reader)) {
        view.limit_offset = partition->offsets->end;
    } else {
        view.preferred_replica = choose_replica(partition, reader, position->offset);
        if (view.preferred_replica == NO_BROKER)
            view.limit_offset = reader->reads_committed ? partition->offsets->last_stable
                                                        : partition->offsets->high_watermark;
    }
    view.high_watermark = partition->offsets->high_watermark;
    view.last_stable = partition->offsets->last_stable;
    view.start_offset = partition->offsets->start;
    return view;
}
