/* OffsetCommit. The response mirrors the request, and a partition still without an error in it is
 * one to be stored. */
#include "group/commit_offsets.h"

#include "cluster/metadata.h"
#include "group/capacity.h"
#include "group/java_text.h"
#include "group/journal.h"
#include "group/members.h"
#include "group/rebalance.h"
#include "group/zk_offsets.h"

enum {
    BROKERS_RETENTION = -1
};

static bool is_too_long(const struct groups *groups, struct slice metadata)
{
    int64_t limit = groups->config->offset_metadata_max_bytes;
    return (int64_t)metadata.len > limit && (int64_t)java_length(metadata) > limit;
}

static void mirror_request(const struct groups *groups, struct group_call *call)
{
    const struct offset_commit_request *in = call->request;
    struct offset_commit_response *out = call->response;
    struct offset_commit_response_topic *answered =
        WIRE_ARRAY(call->arena, out, topics, offset_commit_response_topic, in->topics_count);
    WIRE_EACH (topic, in, topics) {
        bool is_denied = !asker_may(call->asker, ACL_READ, ACL_TOPIC, topic->name);
        answered->name = topic->name;
        struct offset_commit_response_partition *result =
            WIRE_ARRAY(call->arena, answered, partitions, offset_commit_response_partition,
                       topic->partitions_count);
        WIRE_EACH (partition, topic, partitions) {
            result->partition_index = partition->partition_index;
            if (is_denied)
                result->error_code = KAFKA_TOPIC_AUTHORIZATION_FAILED;
            else if (!metadata_partition(groups->metadata, topic->name, partition->partition_index))
                result->error_code = KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
            else if (is_too_long(groups, partition->committed_metadata))
                result->error_code = KAFKA_OFFSET_METADATA_TOO_LARGE;
            result++;
        }
        answered++;
    }
}

/* As in Kafka, a refusal of the sender outranks long metadata, and a failed write does not. */
static void finish(struct group_call *call, enum kafka_error error, bool sender_refused)
{
    struct offset_commit_response *out = call->response;
    WIRE_EACH (topic, out, topics)
        WIRE_EACH (result, topic, partitions)
            if (!result->error_code ||
                (sender_refused && result->error_code == KAFKA_OFFSET_METADATA_TOO_LARGE))
                result->error_code = error;
    call->done(call);
}

static void on_written(void *arg, enum kafka_error error)
{
    finish(arg, error == KAFKA_MESSAGE_TOO_LARGE ? KAFKA_INVALID_COMMIT_OFFSET_SIZE : error, false);
}

static struct offset_commit_value value_of(const struct offset_commit_request *in,
                                           const struct offset_commit_request_partition *partition,
                                           int64_t wall_ms)
{
    bool is_dated = partition->commit_timestamp != NO_TIMESTAMP;
    return (struct offset_commit_value){
        .offset = partition->committed_offset,
        .leader_epoch = partition->committed_leader_epoch,
        .metadata = partition->committed_metadata,
        .commit_timestamp = is_dated ? partition->commit_timestamp : wall_ms,
        .expire_timestamp = in->retention_time_ms == BROKERS_RETENTION
                                ? NO_TIMESTAMP
                                : add_saturating(wall_ms, in->retention_time_ms),
    };
}

static struct write *begin_write(struct group *group,
                                 const struct txn_offset_commit_request *transaction)
{
    struct write *write = write_begin(group);
    if (transaction)
        write_in_transaction(write, transaction->producer_id, transaction->producer_epoch);
    return write;
}

static void store(struct group *group, struct group_call *call,
                  const struct txn_offset_commit_request *transaction)
{
    const struct offset_commit_request *in = call->request;
    const struct offset_commit_response *out = call->response;
    struct write *write = NULL;
    for (int32_t t = 0; t < in->topics_count; t++) {
        const struct offset_commit_request_topic *topic = &in->topics[t];
        for (int32_t p = 0; p < topic->partitions_count; p++) {
            if (out->topics[t].partitions[p].error_code)
                continue;
            struct offset_commit_value value =
                value_of(in, &topic->partitions[p], group->shard->owner->os->wall_ms);
            write = write ? write : begin_write(group, transaction);
            write_offset(write, topic->name, topic->partitions[p].partition_index, &value);
        }
    }
    enum kafka_error error = write ? write_submit(write, on_written, call) : KAFKA_NONE;
    if (!write || error)
        on_written(call, error);
}

void commit_offsets(struct groups *groups, struct group_call *call,
                    const struct txn_offset_commit_request *transaction, enum kafka_error refusal)
{
    const struct offset_commit_request *in = call->request;
    mirror_request(groups, call);
    struct shard *shard = refusal ? NULL : shard_for(groups, in->group_id, &refusal);
    if (shard && !transaction && in->generation_id_or_member_epoch >= 0 &&
        !group_find(shard, in->group_id))
        refusal = KAFKA_ILLEGAL_GENERATION;
    if (refusal) {
        finish(call, refusal, true);
        return;
    }

    struct group *group = group_reserve(shard, in->group_id);
    refusal = transaction ? rebalance_admit_transaction(&group->roster, in)
                          : members_admit_commit(group, in);
    if (!refusal && !capacity_admits_commit(group, call, transaction != NULL))
        refusal = KAFKA_POLICY_VIOLATION;
    if (refusal)
        finish(call, refusal, true);
    else
        store(group, call, transaction);
    group_release(group);
}

void groups_commit_offsets(struct groups *groups, struct group_call *call)
{
    if (call->version > 0) {
        commit_offsets(groups, call, NULL, KAFKA_NONE);
        return;
    }
    mirror_request(groups, call);
    zk_offsets_commit(groups->zk, call);
}
